"""Limit BLAS to one thread, and run independent work on several."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import TypeVar

from threadpoolctl import ThreadpoolController

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_lock = Lock()
_users: list[object] = []
_limit = ExitStack()


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS to one thread. With more it rounds differently, and is slower when small.

    The limit is the whole process's, so it holds until the last thread has left the block.
    """
    with _lock:
        if not _users:
            _limit.enter_context(_thread_pools().limit(limits=1))
        _users.append(None)
    try:
        yield
    finally:
        with _lock:
            _users.pop()
            if not _users:
                _limit.close()


def map_in_threads(
    function: Callable[[_Item], _Result], items: Iterable[_Item], threads: int
) -> Iterator[_Result]:
    """Yield the results in order. One thread is the caller's own, which Ctrl-C stops at once."""
    with one_thread(), ThreadPoolExecutor(threads) as pool:
        yield from (pool.map if threads > 1 else map)(function, items)


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  SciPy's own BLAS must be loaded to be found.

    return ThreadpoolController()
