"""Read the cells of a comparison, each with its winner and a confidence interval."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, select

from resweep.results import Best, Cell, Estimate, Summary
from resweep.store.candidates import best_of
from resweep.store.comparisons import COMPARISON, members
from resweep.store.database import Database
from resweep.store.datasets import named_datasets
from resweep.store.errors import MissingError
from resweep.store.records import AnyRow
from resweep.store.summary import find_sweep
from resweep.store.sweeps import describe_sweep
from resweep.store.tables import datasets, trials
from resweep_core.errors import InputError
from resweep_core.search.scoring import summaries

_LEVEL = 0.95


def read_cells(database: Database, sweep_id: str, metric: str | None = None) -> list[Cell]:
    """Return the cells, with estimates of the metric or else of the objective.

    A sweep without `compare` has none. Raises InputError for an unknown metric.
    """
    with database.read() as connection:
        sweep = find_sweep(connection, sweep_id)
        if sweep.status != COMPARISON:
            return []
        rows = members(connection, sweep)
        known = dict.fromkeys(name for row in rows for name in row.summary["metrics"])
        if metric and metric not in known:
            raise InputError(f"{metric!r} is not one of {', '.join(known)}", "metric")
        names, metric = _file_names(connection, sweep), metric or sweep.summary["objective"]
        return [_cell(connection, row, metric, names) for row in rows]


def _file_names(connection: Connection, sweep: AnyRow) -> dict[str, str]:
    """Return the name of each compared dataset by its id, unless two share a name."""
    query = select(datasets.c.id, datasets.c.name)
    compared = query.where(datasets.c.id.in_(set(named_datasets(sweep.spec["compare"]))))
    names = {id: name for id, name in connection.execute(compared) if name}
    return names if len(set(names.values())) == len(names) else {}


def _labelled(value: Any, names: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _labelled(each, names) for key, each in value.items()}
    return names.get(value, value) if isinstance(value, str) else value


def _cell(connection: Connection, row: AnyRow, metric: str, names: Mapping[str, str]) -> Cell:
    best = None
    with suppress(MissingError):
        best = best_of(connection, row)
    note = row.error or (row.verdict or {}).get("note")
    has_ended = best and row.status == "succeeded"
    return Cell(
        id=row.id,
        params=row.cell_params,
        labels=_labelled(row.cell_params, names),
        status=row.status,
        best=best,
        estimate=_estimate(connection, row, best, metric) if best and has_ended else None,
        note=" ".join(filter(None, [note, *describe_sweep(connection, row).warnings])) or None,
    )


def _estimate(connection: Connection, row: AnyRow, best: Best, metric: str) -> Estimate | None:
    """Use the winner's test trials, or else those of its confirmation, or else of the search."""
    found = best.test or _confirmed(connection, row, best) or best.candidate.metrics
    if (summary := found.get(metric)) is None or summary.mean is None:
        return None
    low = high = None
    if summary.sd is not None:
        from scipy.special import stdtrit

        margin = stdtrit(summary.n - 1, (1 + _LEVEL) / 2) * summary.sd / math.sqrt(summary.n)
        low, high = summary.mean - float(margin), summary.mean + float(margin)
    phase = "final" if best.test else "search" if found is best.candidate.metrics else "confirm"
    at_cap = found.get("valid_to_end") if metric == "valid_time" else None
    return Estimate(
        metric=metric,
        phase=phase,
        mean=summary.mean,
        low=low,
        high=high,
        n=summary.n,
        is_lower_bound=bool(at_cap and at_cap.mean),
    )


def _confirmed(connection: Connection, row: AnyRow, best: Best) -> dict[str, Summary]:
    query = select(trials.c.metrics).where(
        trials.c.sweep_id == row.id,
        trials.c.candidate == best.candidate.id,
        trials.c.phase == "confirm",
        trials.c.trial >= row.summary["seeds"],
    )
    found = summaries(connection.scalars(query.order_by(trials.c.trial)).all())
    return {
        name: Summary.model_validate(each, from_attributes=True) for name, each in found.items()
    }
