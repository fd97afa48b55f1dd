"""The data behind the views, cached so that many browsers cost no more than one."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from cachetools import TTLCache

from resweep.results import ENDED, Best, Sweep
from resweep.store import samples
from resweep.store.candidates import read_best
from resweep.store.database import Database
from resweep.store.errors import MissingError
from resweep.views.chart import ViewOptions
from resweep_core.caching import data_caches

_Result = TypeVar("_Result")

_FRESH_SECONDS = 2
_KEPT_SECONDS = 300
_KEPT_CANDIDATES = 25_000


class QueryCache:
    """A cache of queries. They run one at a time, so that charts never slow a sweep down."""

    def __init__(self) -> None:
        self._running: TTLCache[Hashable, Any] = TTLCache(
            _KEPT_CANDIDATES, _FRESH_SECONDS, getsizeof=_size
        )
        self._ended: TTLCache[Hashable, Any] = TTLCache(
            _KEPT_CANDIDATES, _KEPT_SECONDS, getsizeof=_size
        )
        self._lock = threading.Lock()
        data_caches.append(self._clear)

    def _clear(self) -> None:
        with self._lock:
            self._running.clear()
            self._ended.clear()

    def get(self, sweep: Sweep, key: Hashable, read: Callable[[], _Result]) -> _Result:
        cache = self._ended if sweep.status in ENDED else self._running
        key = (sweep.id, sweep.status, len(sweep.stages), key)
        with self._lock:
            if (result := cache.get(key)) is None:
                result = cache[key] = read()
        return cast(_Result, result)


def _size(result: object) -> int:
    return 100 + (len(result.candidates) if isinstance(result, samples.Sample) else 0)


@dataclass(frozen=True)
class Source:
    """A sweep's data, filtered by the options of one request."""

    database: Database
    query_cache: QueryCache
    sweep: Sweep
    options: ViewOptions

    def finishers(self) -> list[int]:
        return self._read(samples.count_finishers)

    def sample(self, stage: int, limit: int | None = None) -> samples.Sample:
        return self._read(samples.read_sample, stage, limit or self.options.limit)

    def records(self, stage: int) -> list[samples.Record]:
        return self._read(samples.read_records, stage)

    def best(self) -> Best | None:
        try:
            return read_best(self.database, self.sweep.id)
        except MissingError:
            return None

    @property
    def best_name(self) -> str:
        return "winner" if self.sweep.status == "succeeded" else "best so far"

    def _read(self, read: Callable[..., _Result], *details: int) -> _Result:
        arguments = (self.sweep.id, self.options.where, *details)
        return self.query_cache.get(
            self.sweep, (read, arguments), lambda: read(self.database, *arguments)
        )
