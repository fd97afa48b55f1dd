"""A model's outputs, labelled with their series and times."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from resweep_core.arrays import Floats
from resweep_core.datasets.calendar import YEAR, Calendar
from resweep_core.datasets.dataset import Label
from resweep_core.errors import InputError
from resweep_core.terms import Metrics
from resweep_core.trace import finite_values

if TYPE_CHECKING:
    import pandas as pd

Levels = float | Sequence[float] | None
"""The coverage of one or more prediction intervals, in percent."""

_MAX_LEVELS = 20
_MAX_YEARS = 7000
"""Dates end with the year 9999, so a longer forecast has step numbers."""


class Labelled(NamedTuple):
    """A model's outputs, each row with the time that it is for."""

    columns: tuple[str, ...]
    values: Floats
    times: "NDArray[Any] | pd.DatetimeIndex"
    """Step numbers from 1 for the first new step, or else dates: numpy's, or pandas' in a zone."""
    notes: tuple[str, ...]
    calendar: Calendar | None = None
    series_name: str | None = None
    """The column that names the series, if the data has one."""
    series: tuple[Label, ...] = ()
    """With a `series_name`, the series of each row."""
    cutoffs: "NDArray[Any] | pd.DatetimeIndex | None" = None
    """In a backtest, the last time that each row's model had seen."""
    history: "Labelled | None" = None
    """Before a forecast, the last observations of its first few series."""
    label_name: str | None = None
    """For a classifier, the column of labels. Each row is then a case, and has no time."""
    labels: tuple[Label, ...] = ()
    """With a `label_name`, the likeliest label of each row. Its values are probabilities."""

    @property
    def label(self) -> str:
        """A name for the column of times that differs from all other columns."""
        name = "time" if self.calendar else "step"
        while name in (*self.columns, self.series_name):
            name += "_"
        return name

    def stamps(self) -> list[str] | list[int]:
        """The times as the training file writes them, or the step numbers."""
        if not self.calendar:
            return [int(step) for step in np.asarray(self.times)]
        import pandas as pd

        return self.calendar.format(pd.DatetimeIndex(self.times))

    def local_times(self) -> NDArray[Any]:
        """The step numbers, or the dates on the data's own clock and with no zone."""
        times = self.times
        return times if isinstance(times, np.ndarray) else times.tz_localize(None).to_numpy()

    def cutoff_stamps(self) -> list[str] | list[int]:
        return [] if self.cutoffs is None else self._replace(times=self.cutoffs).stamps()

    def cells(self) -> list[list[float | None]]:
        """The values, with None for a missing one."""
        return list(map(finite_values, self.values))

    def rows(self) -> list[list[object]]:
        """A header, and then each row's series if it has one, its time and its values."""
        keys: dict[str, Sequence[object]] = (
            {self.series_name: self.series} if self.series_name else {}
        )
        if self.label_name:
            cases = zip(self.series, self.labels, self.cells(), strict=True)
            header: list[object] = [*keys, self.label_name, *self.columns]
            body: list[list[object]] = [[case, label, *cells] for case, label, cells in cases]
            return [header, *body]
        if self.cutoffs is not None:
            keys["cutoff"] = self.cutoff_stamps()
        rows = zip(*keys.values(), self.stamps(), self.cells(), strict=True)
        return [[*keys, self.label, *self.columns], *([*row[:-1], *row[-1]] for row in rows)]

    def dataframe(self) -> "pd.DataFrame":
        """The values under an index of the times, and of the series if they are named."""
        import pandas as pd

        levels = [pd.Index(self.series, name=self.series_name)] if self.series_name else []
        if self.label_name:
            frame = pd.DataFrame(self.values, levels[0], list(self.columns))
            frame.insert(0, self.label_name, list(self.labels), allow_duplicates=True)
            return frame
        if self.cutoffs is not None:
            levels.append(pd.Index(self.cutoffs, name="cutoff"))
        index = pd.Index(self.times, name=self.label)
        if levels:
            index = pd.MultiIndex.from_arrays([*levels, index])
        return pd.DataFrame(self.values, index, list(self.columns))


class Backtest(NamedTuple):
    forecasts: Labelled
    """For each column: its actual value, its forecast with any bounds, and the baselines'."""
    summary: dict[str, Metrics]
    """The metrics of the `forecast`, and of each baseline."""

    def dataframe(self) -> "pd.DataFrame":
        return self.forecasts.dataframe()


def as_levels(level: Levels) -> tuple[float, ...]:
    levels = tuple(dict.fromkeys(map(float, np.ravel(() if level is None else level))))
    if len(levels) > _MAX_LEVELS:
        raise InputError(f"may have at most {_MAX_LEVELS} values", "level")
    if not all(1 < each < 100 for each in levels):
        raise InputError("must be a percentage above 1 and below 100, such as 80", "level")
    return levels


def can_date(calendar: Calendar, steps: int) -> bool:
    return steps * calendar.interval <= _MAX_YEARS * YEAR


def dates_at(calendar: Calendar, times: "pd.DatetimeIndex") -> "NDArray[Any] | pd.DatetimeIndex":
    """Convert times to the form that `Labelled` holds them in."""
    return times if calendar.zone else times.to_numpy(f"M8[{calendar.unit}]")
