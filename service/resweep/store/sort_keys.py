"""Each parameter and the final rank of a sweep's candidates, as arrays indexed by their ids.

An SQL index on each parameter would slow every write of a result, and would not serve a filter
on one field with a sort by another. These arrays are written once: a parameter's when a round is
drawn, and the rank's when the sweep ends. Any that is missing is read from the candidates.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from threading import Lock
from typing import Any

import numpy as np
from cachetools import LRUCache, cached
from sqlalchemy import Connection, select

from resweep.store.bulk import put_rows
from resweep.store.filters import parameter_field
from resweep.store.pieces import read_pieces
from resweep.store.summary import find_sweep, value_type
from resweep.store.tables import BEST_FIRST, candidates, sort_keys
from resweep_core.arrays import Floats
from resweep_core.caching import data_caches
from resweep_core.search.history import Candidate

_RANK = "rank"
_CACHED_BYTES = 128 << 20


def count_candidates(connection: Connection, sweep_id: str) -> int:
    ids = select(candidates.c.id).where(candidates.c.sweep_id == sweep_id)
    last: int | None = connection.scalar(ids.order_by(candidates.c.id.desc()).limit(1))
    return 0 if last is None else last + 1


def store_parameters(connection: Connection, sweep_id: str, changed: Iterable[Candidate]) -> None:
    """Store the keys of the new candidates among these. Call it before their rows are stored."""
    first = count_candidates(connection, sweep_id)
    if new := sorted((each for each in changed if each.id >= first), key=lambda each: each.id):
        axes = find_sweep(connection, sweep_id).summary["axes"]
        keys = {
            f"params.{path}": as_keys(axis, [each.params.get(path) for each in new])
            for path, axis in axes.items()
            if value_type(axis) != "mixed"
        }
        _store(connection, sweep_id, first, keys)


def store_ranks(connection: Connection, sweep_id: str) -> None:
    _store(connection, sweep_id, 0, {_RANK: _read_ranks(connection, sweep_id)})


def as_keys(axis: Mapping[str, Any], values: Sequence[Any]) -> Floats:
    """Return numbers that compare as the values do, with NaN for null."""
    if value_type(axis) == "text":
        known = sorted({each for each in axis["values"] if each is not None})

        @cache
        def position(text: str | None) -> int | None:
            # Text that the axis lacks falls between its neighbours.
            return None if text is None else bisect_left(known, text) + bisect_right(known, text)

        values = list(map(position, values))
    return np.array(values, dtype="<f8")


def parameter_keys(
    connection: Connection, sweep_id: str, count: int, path: str, axis: Mapping[str, Any]
) -> Floats:
    def read_rows() -> Floats:
        query = select(parameter_field(path, axis)).where(candidates.c.sweep_id == sweep_id)
        return as_keys(axis, connection.scalars(query.order_by(candidates.c.id)).all())

    return _load(sweep_id, f"params.{path}", count, connection, read_rows)


def rank_keys(connection: Connection, sweep_id: str, count: int) -> Floats:
    """Return each candidate's place, from 0 for the best. The sweep must have ended."""
    return _load(sweep_id, _RANK, count, connection, lambda: _read_ranks(connection, sweep_id))


def _read_ranks(connection: Connection, sweep_id: str) -> Floats:
    query = select(candidates.c.id).where(candidates.c.sweep_id == sweep_id).order_by(*BEST_FIRST)
    ids = np.array(connection.scalars(query).all(), dtype=np.int64)
    ranks = np.full(ids.max(initial=-1) + 1, np.nan, dtype="<f8")
    ranks[ids] = np.arange(len(ids))
    return ranks


def _store(connection: Connection, sweep_id: str, first: int, keys: dict[str, Floats]) -> None:
    rows = [
        {"sweep_id": sweep_id, "name": name, "piece": first, "content": each.tobytes()}
        for name, each in keys.items()
    ]
    put_rows(connection, sort_keys, rows)


@cached(
    LRUCache(_CACHED_BYTES, getsizeof=lambda keys: keys.nbytes + 1000),
    key=lambda sweep_id, name, count, *_: (sweep_id, name, count),
    lock=Lock(),
)
def _load(
    sweep_id: str, name: str, count: int, connection: Connection, read_rows: Callable[[], Floats]
) -> Floats:
    keys = np.frombuffer(read_pieces(connection, sort_keys, sweep_id=sweep_id, name=name), "<f8")
    return keys if len(keys) == count else read_rows()


data_caches.append(_load.cache_clear)
