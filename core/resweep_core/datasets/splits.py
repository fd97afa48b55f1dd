"""Cutting series in time into training, validation and test parts."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Flags, Integers
from resweep_core.errors import InputError

PARTS = ("train_steps", "validation_steps", "test_steps")
_SHARES = (3, 1, 1)
_LEAST = 2


class PartEnds(NamedTuple):
    """The rows of a layout at which the first washout and each part end."""

    washout: int
    train: int
    validation: int
    test: int


class Layout(NamedTuple):
    """The order in which a model with memory runs through a dataset: one part after another.

    Where a part begins in the middle of a series that is not the one before it in this order,
    the earlier steps of that series are run again first, and are not scored.
    """

    rows: Integers
    """The dataset's row for each step."""
    is_scored: Flags
    starts: Integers
    """The steps at which a series begins, and the model is reset."""


@dataclass(frozen=True, eq=False)
class Split:
    """Where each series of a dataset is cut. Any part of a series may be empty."""

    washout: int
    """The steps at the start of each series that are neither fitted nor scored."""
    ends: Integers
    """[series, 4]: the steps from a series' start at which its three parts and it end."""

    @property
    def sizes(self) -> dict[str, int]:
        """The washout and the scored steps of each part, by the names of their fields."""
        usable = np.maximum(self.ends[:, :3] - self.washout, 0).sum(axis=0)
        counts = np.diff(usable, prepend=0).tolist()
        return {"washout": self.washout} | dict(zip(PARTS, counts, strict=True))

    @cached_property
    def part_ends(self) -> PartEnds:
        part, _, start, _, stop = self._pieces
        ends = np.cumsum(np.bincount(part, stop - start, minlength=4)).astype(np.int64)
        return PartEnds(self.washout, *ends[:3].tolist())

    def layout(self) -> Layout:
        _, series, start, first_scored, stop = self._pieces
        sizes, lengths = stop - start, self.ends[:, 3]
        offsets, origins = np.cumsum(sizes) - sizes, np.cumsum(lengths) - lengths
        steps = np.arange(sizes.sum()) + np.repeat(start - offsets, sizes)
        return Layout(
            steps + np.repeat(origins[series], sizes),
            steps >= np.repeat(np.maximum(first_scored, self.washout), sizes),
            offsets[start == 0],
        )

    @cached_property
    def _pieces(self) -> tuple[Integers, ...]:
        """Each run of steps in the layout: its part, series, start, first scored step and stop."""
        begins = np.pad(self.ends[:, :3], ((0, 0), (1, 0)))
        exists = self.ends > begins
        exists[-1, 3] = True  # A model is left at the end of the last series.
        part, series = np.nonzero(exists.T)
        first_scored = begins[series, part]
        start = np.where(np.diff(series, prepend=-1) == 0, first_scored, 0)
        return part, series, start, first_scored, self.ends[series, part]


def default_washout(lengths: tuple[int, ...]) -> int:
    return min(100, sum(lengths) // len(lengths) // 10)


@lru_cache(64)
def split_end_to_end(
    lengths: tuple[int, ...], washout: int, sizes: tuple[int | None, ...]
) -> Split:
    """Cut series as if they were one. Sizes count the steps after each one's washout."""
    usable = np.maximum(np.asarray(lengths) - washout, 0)
    ends = np.cumsum(_part_sizes(int(usable.sum()), washout, sizes))
    within = ends - (np.cumsum(usable) - usable)[:, None]
    cuts = np.where(within > 0, np.minimum(within + washout, np.asarray(lengths)[:, None]), 0)
    return Split(washout, np.column_stack([cuts, lengths]))


def _part_sizes(available: int, washout: int, sizes: tuple[int | None, ...]) -> list[int]:
    """Share the steps that the given sizes leave among the other parts, as 3 : 1 : 1."""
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
    return counts
