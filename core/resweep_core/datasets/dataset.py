"""A dataset: one or more series that have the same columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.calendar import Calendar

Label = str | int | float | None
Categories = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True, eq=False)
class Dataset:
    """One or more series. The arrays are shared between callers, and are never changed."""

    names: tuple[str, ...]
    values: Floats
    """[steps, columns], with NaN where missing. The series lie end to end, each oldest first."""
    starts: tuple[int, ...] = (0,)
    """The first row of each series."""
    calendar: Calendar | None = None
    """The grid of the steps' dates, if they have regular ones."""
    labels: tuple[Label, ...] = (None,)
    """Each series' name as the file has it, or None if no column names the series."""
    series_name: str | None = None
    """The column that names the series."""
    positions: Integers | None = None
    """[steps]: steps with equal positions are simultaneous. With a calendar they lie on its grid.
    None if the data has no times, and so nothing relates one series to another."""
    shifts: Floats | None = None
    """[series]: each series' offset from the grid in seconds, as for weeks that start on another
    day. None if all lie on the grid.
    """
    categories: Categories = field(default_factory=dict)
    """The labels of each text column. Each label has a column of 0 and 1, named by `indicator`."""
    notes: tuple[str, ...] = ()
    """Notes for the user on what was chosen, skipped and rearranged while reading."""

    @cached_property
    def lengths(self) -> tuple[int, ...]:
        """The number of steps in each series."""
        return tuple(np.diff([*self.starts, len(self.values)]).tolist())

    @cached_property
    def origins(self) -> Integers:
        """The position of each series' first step, or 0 if the data has no times.

        It is counted back from the last step, so `origins + lengths` is always the next position.
        """
        if self.positions is None:
            return np.zeros(len(self.starts), np.int64)
        return np.asarray(self.positions[np.cumsum(self.lengths) - 1] + 1 - self.lengths)

    def calendar_of(self, series: int) -> Calendar | None:
        """The calendar, shifted to the times of one series. Positions mean the same on both."""
        if self.calendar and self.shifts is not None:
            return self.calendar.shifted(float(self.shifts[series]))
        return self.calendar

    def single(self, series: int) -> "Dataset":
        """One of the series, as a dataset of its own."""
        rows = slice(self.starts[series], self.starts[series] + self.lengths[series])
        return Dataset(
            self.names,
            self.values[rows],
            calendar=self.calendar_of(series),
            labels=(self.labels[series],),
            series_name=self.series_name,
            positions=None if self.positions is None else self.positions[rows],
            categories=self.categories,
        )


def source_columns(names: Iterable[str], categories: Categories) -> tuple[str, ...]:
    """Map the columns of a dataset back to the columns of its file."""
    texts = {indicator(name, label): name for name in categories for label in categories[name]}
    firsts = {indicator(name, labels[0]) for name, labels in categories.items()}
    return tuple(texts.get(name, name) for name in names if name not in texts or name in firsts)


def indicator(column: str, label: str) -> str:
    """Name the column that is 1 where a text column holds that label."""
    return f"{column}={label}"
