"""The summary of a sweep's search, stored at submission so that reading a sweep stays cheap."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import Connection, select

from resweep.store.errors import MissingError
from resweep.store.records import AnyRow
from resweep.store.tables import sweeps

_RESULT_NAME = re.compile(
    r"id|round|status|stage|score|reason|stage_\d+_score|(metrics|params)\..*"
)


class SweepSummary(BaseModel):
    kind: str
    objective: str
    direction: Literal["min", "max"]
    has_winner: bool
    metrics: dict[str, Literal["min", "max"]]
    axes: dict[str, dict[str, Any]]
    seeds: int
    rounds: int
    stages: int
    sizes: list[float] = []
    requirements: list[tuple[str, str, str]] = []
    """The group, the name and the plugin of each entry that it uses and that is not built in."""
    widened_for: int | None = None
    """The CPUs of the cluster for which its rounds were made wider than the default, if any."""


def value_type(axis: Mapping[str, Any]) -> Literal["number", "text", "flag", "mixed"]:
    """Return the type of a swept field's values, ignoring nulls. Sections count as mixed."""
    types = {type(value) for value in axis.get("values", ()) if value is not None}
    if types <= {int, float}:
        return "number"
    if "low" in axis:
        return "mixed"
    return "text" if types == {str} else "flag" if types == {bool} else "mixed"


def parameter_name(path: str, metrics: Iterable[str]) -> str:
    """Return a parameter's name in tables and queries: its path, unless that names a result."""
    statistic = re.fullmatch(r"(.+)_(mean|median|sd|n)", path)
    is_taken = _RESULT_NAME.fullmatch(path) or (statistic and statistic[1] in metrics)
    return f"params.{path}" if is_taken else path


def find_sweep(connection: Connection, sweep_id: str, *, lock: bool = False) -> AnyRow:
    """Return the sweep's row. Raises MissingError."""
    query = select(sweeps).where(sweeps.c.id == sweep_id)
    query = query.with_for_update() if lock else query
    # PostgreSQL refuses a NUL character, and no id holds one.
    if "\0" in sweep_id or (row := connection.execute(query).first()) is None:
        raise MissingError(f"there is no sweep {sweep_id!r}")
    return row


def steps_without_discard(row: AnyRow) -> int:
    """Return how many steps a sweep would have trained had it discarded no candidate."""
    # The search counts none of the stage in which a candidate was lost, though some of it ran.
    has_lost = row.candidate_counts.keys() & {"failed", "diverged"}
    # An extension counts none of an old candidate, though it may train more of its seeds.
    least = row.train_steps if has_lost or row.extension else 0
    return int(max(row.train_steps_without_discard, least))
