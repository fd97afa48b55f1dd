"""Univariate series that one forecaster models together."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from resweep_core.arrays import Flags, Floats, Integers


@dataclass(frozen=True, eq=False)
class Panel:
    """Series that lie end to end. A forecast's origin is the row of the last step that it sees."""

    values: Floats
    """[rows], with NaN where missing."""
    bounds: Integers
    """The first row of each series, and the number of rows."""
    positions: Integers
    """The place of each series' first step in the calendar."""
    known: Floats
    """[rows, columns]: inputs that are known in advance."""
    inputs: Floats
    """[rows, columns]: inputs that are seen only up to the present."""
    ids: Integers
    """The number by which a fitted model knows each series, or -1 for a new one."""
    training: Integers
    """How many steps at the start of each series a model may learn from."""

    @property
    def nbytes(self) -> int:
        return 6 * self.values.nbytes + self.known.nbytes + self.inputs.nbytes

    @property
    def lengths(self) -> Integers:
        return np.diff(self.bounds)

    @cached_property
    def series(self) -> Integers:
        """The series that each row is in."""
        return np.repeat(np.arange(len(self.ids)), self.lengths)

    @cached_property
    def first(self) -> Integers:
        """The first row of each row's series."""
        return self.bounds[self.series]

    @cached_property
    def age(self) -> Integers:
        """The steps before each row in its series."""
        return np.arange(self.values.size) - self.first

    @cached_property
    def is_training(self) -> Flags:
        """Which rows are for training. A series' first value always is, since it sets the scale."""
        is_first = (self.staleness == 0) & ((self.age == 0) | (np.roll(self.staleness, 1) < 0))
        return np.asarray(is_first | (self.age < self.training[self.series]))

    @cached_property
    def staleness(self) -> Integers:
        """The steps since the last value at each row, or -1 before a series' first value."""
        rows = np.arange(self.values.size)
        last = np.maximum.accumulate(np.where(np.isnan(self.values), -1, rows))
        return np.where(last >= self.first, rows - last, -1)

    def trained_on(self, steps: Integers) -> "Panel":
        return replace(self, training=np.asarray(steps, np.int64))

    def position(self, rows: Integers) -> Integers:
        return self.positions[self.series[rows]] + self.age[rows]

    def training_mean(self, values: Floats) -> Floats:
        """Average values over each series' training rows. With none, the mean is 0."""
        used = self.is_training & ~np.isnan(values)
        sums, counts = (
            np.bincount(self.series[used], weights, len(self.ids))
            for weights in (values[used], None)
        )
        return np.asarray(sums / np.maximum(counts, 1))

    def earlier(self, origins: Integers, steps: Integers) -> Integers:
        """Return the rows [origins, steps] that far back, stopping at the start of the series."""
        return np.asarray(np.maximum(origins[:, None] - steps, self.first[origins, None]))

    def later(self, origins: Integers, leads: Integers) -> Integers:
        """Return the rows [origins, leads] that far ahead, stopping at the end of the series."""
        last = self.bounds[self.series[origins] + 1, None] - 1
        return np.asarray(np.minimum(origins[:, None] + leads, last))

    def targets(self, origins: Integers, leads: Integers, ends: Integers) -> Floats:
        """Return the values [origins, leads], with NaN from step `ends` of each series on."""
        is_inside = self.age[origins, None] + leads < ends[self.series[origins], None]
        return np.where(is_inside, self.values[self.later(origins, leads)], np.nan)


def steps_to_same_phase(leads: Integers, period: float, seasons_back: int = 0) -> Integers:
    """Count back from an origin to the latest step that has the same phase as each lead."""
    cycles = np.ceil((leads - 0.499) / period) + seasons_back
    return np.asarray(np.rint(cycles * period).astype(np.int64) - leads)
