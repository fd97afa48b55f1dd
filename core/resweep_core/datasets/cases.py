"""Cases to classify: whole series of any lengths, each with a class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.dataset import Label
from resweep_core.errors import InputError

BLOCK = 250
"""How many cases are worked on at once."""
_LARGEST = 1e15
"""Standardised values are clipped to this, so that an outlier stays finite in float32."""


@dataclass(frozen=True, eq=False)
class Cases:
    """Time series to classify. The arrays are shared between callers, and are never changed."""

    channels: tuple[str, ...]
    values: Floats
    """[steps, channels]. The cases lie end to end. NaN marks a channel that a case lacks."""
    bounds: Integers
    """[cases + 1]: the first row of each case, and the end of the last."""
    names: Sequence[Label]
    """Each case's name in the column `series_name`."""
    series_name: str
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def lengths(self) -> Integers:
        return np.diff(self.bounds)

    def take(self, chosen: Integers) -> "Cases":
        lengths = self.lengths[chosen]
        bounds = np.append(0, np.cumsum(lengths))
        rows = np.arange(bounds[-1]) + np.repeat(self.bounds[chosen] - bounds[:-1], lengths)
        names = [self.names[each] for each in chosen.tolist()]
        return Cases(self.channels, self.values[rows], bounds, names, self.series_name)

    def mean_and_sd(self) -> tuple[Floats, Floats]:
        """Return each channel's mean and standard deviation, which is infinite for a constant."""
        readings = np.ma.masked_invalid(self.values)
        centre, spread = readings.mean(axis=0).filled(0), readings.std(axis=0).filled(0)
        return centre, np.where(spread > 1e-12 * np.abs(centre), spread, np.inf)

    def standardised(self, centre: Floats, spread: Floats) -> Floats:
        """Return the values in standard deviations. A channel that a case lacks is 0."""
        return np.clip(np.nan_to_num((self.values - centre) / spread), -_LARGEST, _LARGEST)

    def filled(self) -> "Cases":
        """Drop the empty steps at both ends of each case, and interpolate the other gaps."""
        is_missing = np.isnan(self.values)
        if not is_missing.any():
            return self
        pieces = np.split(self.values, self.bounds[1:-1])
        for at in np.flatnonzero(np.logical_or.reduceat(is_missing.any(axis=1), self.bounds[:-1])):
            held = np.flatnonzero(~np.isnan(pieces[at]).all(axis=1))
            if not len(held):
                raise InputError(f"case {self.names[int(at)]!r:.70} has no values")
            pieces[at] = pieces[at][held[0] : held[-1] + 1].copy()
            for channel in pieces[at].T:
                if len(known := np.flatnonzero(~np.isnan(channel))):
                    channel[:] = np.interp(np.arange(len(channel)), known, channel[known])
        bounds = np.cumsum([0, *map(len, pieces)])
        notes = (*self.notes, "Gaps are interpolated, and empty steps at a case's ends dropped.")
        return Cases(self.channels, np.vstack(pieces), bounds, self.names, self.series_name, notes)


def blocks(chosen: Integers) -> list[Integers]:
    return [chosen[first : first + BLOCK] for first in range(0, len(chosen), BLOCK)]


def stacked(cases: Any) -> tuple[Floats, Integers]:
    """Concatenate cases, and return `values` and `bounds` as `Cases` has them.

    Each case is an array [channels, steps], or [steps] if there is one channel.
    """
    try:
        arrays = [np.atleast_2d(np.asarray(each, np.float64)).T for each in cases]
        is_flat = not arrays or np.ndim(next(iter(cases))) == 0
    except (TypeError, ValueError) as error:
        raise InputError(f"cases must be arrays of numbers ({error})") from None
    if is_flat:
        raise InputError("give an array [cases, channels, steps], or a list of [channels, steps]")
    for at, array in enumerate(arrays):
        if array.ndim != 2 or not array.size or array.shape[1] != arrays[0].shape[-1]:
            raise InputError(
                f"case {at} has the shape {list(array.T.shape)}. Each must be [channels, steps], "
                "with the same channels and at least one step"
            )
    values = np.ascontiguousarray(np.vstack(arrays))
    if np.isinf(values).any():
        raise InputError("a case holds an infinite value")
    return values, np.cumsum([0, *map(len, arrays)])


def stratified_order(classes: Integers, groups: Integers, random: np.random.Generator) -> Integers:
    """Shuffle the cases so that every prefix is stratified by class, and groups stay together.

    A group is stratified by its rarest class. Groups are numbered from 0 with no gaps.
    """
    rarity = np.argsort(np.argsort(np.bincount(classes), kind="stable"))
    strata = np.full(groups.max() + 1, len(rarity))
    np.minimum.at(strata, groups, rarity[classes])
    places = np.empty(len(strata))
    for stratum in np.unique(strata):
        members = random.permutation(np.flatnonzero(strata == stratum))
        places[members] = (np.arange(len(members)) + random.uniform(0.4, 0.6)) / len(members)
    return np.lexsort((groups, places[groups]))
