"""Timing the compiler."""

from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event


@contextmanager
def timing_compilation() -> Iterator[list[float]]:
    """Give a list that, after the block, holds any seconds spent compiling or loading kernels."""
    seconds: list[float] = []
    with event.install_timer("numba:compiler_lock", seconds.append):
        yield seconds
