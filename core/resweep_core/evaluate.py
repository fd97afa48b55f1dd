"""One trial in this process, with no service."""

from collections.abc import Mapping
from typing import Any

from resweep_core.errors import DivergenceError, InputError
from resweep_core.execution.requests import TrialRequest
from resweep_core.execution.slices import Work, run_slice
from resweep_core.io.options import FileOptions
from resweep_core.io.table import Tables
from resweep_core.search.parsing import parse_experiment


def evaluate(experiment: Mapping[str, Any], seed: int = 0) -> dict[str, float]:
    """Train fully and score on validation data: the same as trial 0 of a sweep with that seed.

    Metrics that do not apply are left out. Raises InputError for a bad experiment, and
    DivergenceError if the trial diverges.
    """
    document, tables = _with_file_read(experiment)
    parsed = parse_experiment(document)
    request = TrialRequest(candidate=0, trial=0, stop=parsed.plan(tables).steps)
    outcome = run_slice(seed, [Work(request, parsed)], tables)[0].outcome
    assert outcome, "with no time limit, a slice runs to its end"
    if outcome.reason is not None:
        raise (DivergenceError if outcome.status == "diverged" else InputError)(outcome.reason)
    return {name: value for name, value in outcome.metrics.items() if value is not None}


def _with_file_read(experiment: Mapping[str, Any]) -> tuple[Mapping[str, Any], Tables]:
    data = experiment.get("data")
    if not isinstance(data, Mapping) or data.get("file") is None:
        return experiment, {}
    from resweep_core.io.reading import read_data

    table = read_data(data["file"], FileOptions.among(data))
    return {**experiment, "data": {**data, "file": None, "dataset": table.id}}, {table.id: table}
