"""The dates of a series: when it ends, and how far apart its steps are."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from resweep_core.arrays import Floats

DAY = 86_400

MONTH = 2_629_746
"""The mean length of a month. An interval that is a multiple of it means calendar months."""
SLACK = 0.25
"""The share of a step by which a time may be off."""


class Calendar(NamedTuple):
    """A regular grid of times, in seconds since 1970."""

    end: float | None
    """The time of the last step. None where several recordings leave it open."""
    interval: float
    latest_day: int
    """The highest day of the month in the data, which tells the 28th from the month's end."""

    def at(self, steps: ArrayLike) -> Floats:
        """Return the times that many steps after the end."""
        assert self.end is not None
        offsets = np.asarray(steps) * float(self.interval)
        if self.interval % MONTH:
            return np.asarray(self.end + offsets)
        day = np.datetime64(int(self.end // DAY), "D")
        month = day.astype("M8[M]")
        months = month + (offsets // MONTH).astype(np.int64)
        wanted = day - month
        if (day + 1).astype("M8[M]") != month:
            wanted = max(wanted, np.timedelta64(self.latest_day - 1, "D"))
        days = np.minimum((months + 1).astype("M8[D]") - 1, months + wanted)
        return np.asarray(days.astype(np.float64) * DAY + self.end % DAY)

    def after(self, steps: int) -> "Calendar":
        return self if self.end is None else self._replace(end=float(self.at(steps)))


def as_times(seconds: ArrayLike) -> NDArray[np.datetime64]:
    """Convert to days, seconds or microseconds, whichever is the coarsest that is exact."""
    exact = np.round(np.asarray(seconds) * 1e6).astype(np.int64).astype("M8[us]")
    unit = next(each for each in ("D", "s", "us") if np.all(exact.astype(f"M8[{each}]") == exact))
    return np.asarray(exact.astype(f"M8[{unit}]"))
