"""Store trials, and keep the results of their earlier stages, which an extension needs."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, select

from resweep.store.bulk import put_rows
from resweep.store.database import upsert
from resweep.store.tables import superseded_trials, trials

_KEYS_PER_QUERY = 5000
_NAMES = superseded_trials.c.keys()
_STORED = select(*(trials.c[name] for name in _NAMES)).where(
    trials.c.sweep_id == bindparam("sweep"),
    trials.c.candidate.in_(bindparam("ids", expanding=True)),
)


def put_trials(connection: Connection, sweep_id: str, rows: Sequence[dict[str, Any]]) -> None:
    """Store the rows, which are in the order of their stages. Each trial keeps its last one."""
    latest: dict[tuple[int, int, str], dict[str, Any]] = {}
    superseded, going_on = [], set()
    for row in rows:
        key = row["candidate"], row["trial"], row["phase"]
        if before := latest.get(key):
            superseded.append({name: before[name] for name in _NAMES})
        elif row["phase"] == "search" and row["stage"] > 1:
            going_on.add(row["candidate"])
        latest[key] = row
    for some in chunks(going_on):
        copy = upsert(connection, superseded_trials).from_select(_NAMES, _STORED)
        connection.execute(copy.on_conflict_do_nothing(), {"sweep": sweep_id, "ids": some})
    put_rows(connection, superseded_trials, superseded)
    put_rows(connection, trials, list(latest.values()))


def chunks(keys: Collection[Any]) -> Iterator[Sequence[Any]]:
    """Yield the keys in lists that are short enough for one query."""
    ordered = sorted(keys)
    return (ordered[at : at + _KEYS_PER_QUERY] for at in range(0, len(keys), _KEYS_PER_QUERY))
