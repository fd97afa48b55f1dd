"""A per-process cache of the matrices and data that many trials read."""

from collections.abc import Callable, Hashable
from threading import RLock
from typing import Any, Protocol, TypeVar, cast

from cachetools import LRUCache

from resweep_core.registry import on_change

_BUDGET = 128 * 2**20
_ENTRY_OVERHEAD = 2**16


class _Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


_Value = TypeVar("_Value", bound=_Sized)

# A huge entry is counted as a third of the budget, so that the one in use always stays.
_cache: LRUCache[Hashable, Any] = LRUCache(
    _BUDGET, getsizeof=lambda value: min(value.nbytes + _ENTRY_OVERHEAD, _BUDGET // 3)
)
_lock = RLock()
on_change.append(_cache.clear)

data_caches: list[Callable[[], object]] = []
"""The functions that clear the other caches of users' data."""


def forget_data() -> None:
    """Drop all of users' data that this process has cached."""
    with _lock:
        _cache.clear()
    for clear in data_caches:
        clear()


def shared_value(key: Hashable, build: Callable[[], _Value]) -> _Value:
    """Return the cached value, or build it. It must depend on the key alone, and never change."""
    with _lock:
        try:
            return cast("_Value", _cache[key])
        except KeyError:
            pass
        value = _cache[key] = build()
        return value
