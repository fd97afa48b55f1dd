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

Reading = TypeVar("Reading")

_FRESH_SECONDS = 2
_KEPT_SECONDS = 300
_KEPT_CANDIDATES = 25_000


class Readings:
    """A cache of queries. They run one at a time, so that charts never slow a sweep down."""

    def __init__(self) -> None:
        self._running: TTLCache[Hashable, Any] = TTLCache(
            _KEPT_CANDIDATES, _FRESH_SECONDS, getsizeof=_size
        )
        self._ended: TTLCache[Hashable, Any] = TTLCache(
            _KEPT_CANDIDATES, _KEPT_SECONDS, getsizeof=_size
        )
        self._lock = threading.Lock()

    def get(self, sweep: Sweep, key: Hashable, read: Callable[[], Reading]) -> Reading:
        cache = self._ended if sweep.status in ENDED else self._running
        key = (sweep.id, sweep.status, len(sweep.stages), key)
        with self._lock:
            if (reading := cache.get(key)) is None:
                reading = cache[key] = read()
        return cast(Reading, reading)


def _size(reading: object) -> int:
    return 100 + (len(reading.candidates) if isinstance(reading, samples.Sample) else 0)


@dataclass(frozen=True)
class Source:
    """A sweep's data, filtered by the options of one request."""

    database: Database
    readings: Readings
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

    def _read(self, read: Callable[..., Reading], *details: int) -> Reading:
        arguments = (self.sweep.id, self.options.where, *details)
        return self.readings.get(
            self.sweep, (read, arguments), lambda: read(self.database, *arguments)
        )
