"""Cutting a series in time: washout, training, validation, test."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from resweep_core.errors import InputError

PARTS = ("train_steps", "validation_steps", "test_steps")
_SHARES = (3, 1, 1)
_LEAST = 2


class Split(NamedTuple):
    """Rows at which the parts end. Each begins where the one before ends."""

    washout: int
    train: int
    validation: int
    test: int


def usual_washout(lengths: tuple[int, ...]) -> int:
    return min(100, sum(lengths) // len(lengths) // 10)


@lru_cache(64)
def split_rows(lengths: tuple[int, ...], washout: int, sizes: tuple[int | None, ...]) -> Split:
    """Cut recordings that lie end to end. Sizes count the rows after each one's washout."""
    usable = np.cumsum(np.maximum(np.asarray(lengths) - washout, 0))
    available = int(usable[-1])
    left = available - sum(size or 0 for size in sizes)
    shares = sum(share for share, size in zip(_SHARES, sizes, strict=True) if size is None)
    counts = []
    for share, size in zip(_SHARES, sizes, strict=True):
        if size is None:
            size = left * share // shares
            left, shares = left - size, shares - share
        counts.append(size)
    if left < 0 or min(counts) < _LEAST:
        given = [name for name, size in zip(PARTS, sizes, strict=True) if size is not None]
        needed = sum(size or _LEAST for size in sizes)
        raise InputError(
            f"the data has {available:,} steps after a washout of {washout:,}, but training, "
            f"validation and test need at least {needed:,}",
            given[0] if given else "washout",
        )
    ends = np.cumsum(counts)
    last = np.searchsorted(usable, ends)
    return Split(washout, *(np.cumsum(lengths)[last] - (usable[last] - ends)).tolist())


def part_sizes(lengths: tuple[int, ...], split: Split) -> dict[str, int]:
    starts = np.cumsum((0, *lengths[:-1]))
    usable = [
        np.maximum(np.clip(end - starts, 0, lengths) - split.washout, 0).sum() for end in split[1:]
    ]
    return {"washout": split.washout} | dict(
        zip(PARTS, np.diff([0, *usable]).tolist(), strict=True)
    )
