"""Evaluating one trial in this process, with no service."""

from collections.abc import Mapping
from typing import Any

from resweep_core.errors import DivergenceError, InputError
from resweep_core.execution.requests import TrialRequest
from resweep_core.execution.slices import Work, run_slice
from resweep_core.io.options import FileOptions
from resweep_core.io.table import Table
from resweep_core.search.parsing import parse_experiment


def evaluate(experiment: Mapping[str, Any], seed: int = 0) -> dict[str, float]:
    """Train fully and score on validation data: the same as trial 0 of a sweep with that seed.

    Metrics that do not apply are left out. Raises InputError for a bad experiment, and
    DivergenceError if the trial diverges.
    """
    tables: dict[str, Table] = {}
    parsed = parse_experiment(_with_files_read(experiment, tables))
    request = TrialRequest(candidate=0, trial=0, stop=parsed.plan(tables).steps)
    outcome = run_slice(seed, [Work(request, parsed)], tables)[0].outcome
    assert outcome, "with no time limit, a slice runs to its end"
    if outcome.reason is not None:
        raise (DivergenceError if outcome.status == "diverged" else InputError)(outcome.reason)
    return {name: value for name, value in outcome.metrics.items() if value is not None}


def _with_files_read(section: Mapping[str, Any], tables: dict[str, Table]) -> dict[str, Any]:
    """Read each `file` into the tables, and name it as a `dataset`."""
    if section.get("file") is None:
        return {
            name: _with_files_read(value, tables) if isinstance(value, Mapping) else value
            for name, value in section.items()
        }
    from resweep_core.io.reading import read_data

    table = read_data(section["file"], FileOptions.among(section))
    tables[table.id] = table
    return {**section, "file": None, "dataset": table.id}
