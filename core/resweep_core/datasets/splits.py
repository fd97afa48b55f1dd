"""Cutting series in time into training, validation and test parts."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

import numpy as np

from resweep_core.arrays import Flags, Floats, Integers
from resweep_core.caching import data_caches
from resweep_core.datasets.dataset import Dataset
from resweep_core.errors import InputError

PARTS = ("train_steps", "validation_steps", "test_steps")
_SHARES = (3, 1, 1)
_MIN_PART_STEPS = 2
_GOLDEN_RATIO = 0.618034
"""Its multiples, modulo 1, shuffle the series evenly without a random generator."""

HoldOut = Literal["time", "series"]


class PartEnds(NamedTuple):
    """The rows of a layout at which the first washout and each part end."""

    washout: int
    train: int
    validation: int
    test: int


class Layout(NamedTuple):
    """The order in which a model with memory runs through a dataset: one part after another.

    Where a part begins in the middle of a series, and the steps just before it are from another
    series, the earlier steps of that series are run again first, unscored. Within a part the series
    are shuffled, so that its first rows are a fair sample of them.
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
    """[series, 4]: the steps at which training, validation, test and the series end."""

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

    def training_rows(self, series: int) -> int:
        """Count the layout's training rows of the first `series` series."""
        part, _, _, _, stop = self._pieces
        return int(stop[part == 0][:series].sum())

    @cached_property
    def _pieces(self) -> tuple[Integers, ...]:
        """Each run of steps in the layout: its part, series, start, first scored step and stop."""
        begins = np.pad(self.ends[:, :3], ((0, 0), (1, 0)))
        exists = self.ends > begins
        exists[-1, 3] = True  # So that a model's final state is at the end of the last series.
        order = np.argsort(np.arange(len(exists)) * _GOLDEN_RATIO % 1)
        order = np.append(order[order != len(order) - 1], len(order) - 1)
        part, turn = np.nonzero(exists[order].T)
        series = order[turn]
        first_scored = begins[series, part]
        start = np.where(np.diff(series, prepend=-1) == 0, first_scored, 0)
        return part, series, start, first_scored, self.ends[series, part]


def default_washout(lengths: tuple[int, ...]) -> int:
    return min(100, sum(lengths) // len(lengths) // 10)


@lru_cache(4)
def split_dataset(
    dataset: Dataset, washout: int, sizes: tuple[int | None, ...], hold_out: HoldOut = "time"
) -> Split:
    """Cut each series in time, or with `hold_out="series"` give each series whole to one part.

    Series that overlap in time, even through others, are cut at the same times. Each such group,
    and each series without times, gives the same shares of its steps to the parts. `sizes` count
    the steps after each series' washout, summed over all series, and are met as nearly as whole
    times or series allow. Asking for the `sizes` of the result gives the same split again.
    """
    lengths, starts = np.asarray(dataset.lengths), np.asarray(dataset.starts)
    if dataset.series_name and 2 * len(lengths) > lengths.sum():
        raise InputError(
            f"column {dataset.series_name!r:.80} has {len(lengths):,} different values in "
            f"{lengths.sum():,} rows, so it does not tell series apart",
            "data.series",
        )
    series = np.repeat(np.arange(len(lengths)), lengths)
    steps = np.arange(len(series)) - starts[series]
    is_usable = steps >= washout
    wanted = np.cumsum(_part_sizes(int(is_usable.sum()), washout, sizes))
    if hold_out == "series":
        progress = series.astype(np.float64)
    elif dataset.positions is None:
        progress = _progress(series, steps, is_usable)
    else:
        first, last = dataset.positions[starts], dataset.positions[starts + lengths - 1]
        progress = _progress(_overlapping(first, last)[series], dataset.positions, is_usable)
    cuts, counts = np.unique(progress[is_usable], return_counts=True)
    if len(cuts) < len(PARTS):
        what = "series" if hold_out == "series" else "times"
        raise InputError(
            f"training, validation and test need 3 different {what}, but after a washout of "
            f"{washout:,} the data has {len(cuts)}",
            "data.hold_out" if hold_out == "series" else "washout",
        )
    nearest = np.abs(np.cumsum(counts)[:, None] - wanted).argmin(axis=0)
    # Each part gets at least one time or series.
    parts = np.arange(len(PARTS))
    chosen = np.maximum.accumulate(np.clip(nearest - parts, 0, len(cuts) - len(PARTS))) + parts
    ends = [np.add.reduceat(progress <= cut, starts, dtype=np.int64) for cut in cuts[chosen]]
    return Split(washout, np.column_stack([*ends, lengths]))


def _overlapping(first: Integers, last: Integers) -> Integers:
    """Number the groups of spans that overlap."""
    order = np.argsort(first, kind="stable")
    groups = np.zeros(len(order), np.int64)
    groups[order[1:]] = np.cumsum(first[order[1:]] > np.maximum.accumulate(last[order])[:-1])
    return groups


def _progress(groups: Integers, positions: Integers, is_usable: Flags) -> Floats:
    """Return each step's quantile in time among the usable steps of its group."""
    _, times = np.unique(positions, return_inverse=True)
    _, moments = np.unique(groups * (times.max() + 1) + times, return_inverse=True)
    totals = np.bincount(groups, is_usable)
    so_far = np.cumsum(np.bincount(moments, is_usable))[moments]
    return np.asarray((so_far - (np.cumsum(totals) - totals)[groups]) / totals.clip(1)[groups])


def _part_sizes(available: int, washout: int, sizes: tuple[int | None, ...]) -> list[int]:
    """Divide the remaining steps among the parts that have no given size, as 3 : 1 : 1."""
    left = available - sum(size or 0 for size in sizes)
    shares = sum(share for share, size in zip(_SHARES, sizes, strict=True) if size is None)
    counts = []
    for share, size in zip(_SHARES, sizes, strict=True):
        if size is None:
            size = left * share // shares
            left, shares = left - size, shares - share
        counts.append(size)
    if left < 0 or min(counts) < _MIN_PART_STEPS:
        given = [name for name, size in zip(PARTS, sizes, strict=True) if size is not None]
        needed = sum(size or _MIN_PART_STEPS for size in sizes)
        raise InputError(
            f"the data has {available:,} steps after a washout of {washout:,}, but training, "
            f"validation and test need at least {needed:,}",
            given[0] if given else "washout",
        )
    return counts


data_caches.append(split_dataset.cache_clear)
