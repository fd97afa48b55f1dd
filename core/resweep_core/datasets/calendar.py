"""The calendar of a dataset: an unbounded grid of times, on which each step has a position."""

import re
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from resweep_core.arrays import Floats

if TYPE_CHECKING:
    import pandas as pd

HOUR, DAY, WEEK = 3600, 86_400, 604_800
MONTH, YEAR = 2_629_800, 31_557_600
"""Mean lengths in seconds, for a year of 365.25 days."""
SLACK = 0.25
"""How far a time may lie from the grid, as a fraction of a step."""

_UNITS = {"year": YEAR, "month": MONTH, "week": WEEK, "day": DAY, "hour": HOUR, "minute": 60}
_DAY_NAMES = ("Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed")
"""The weekdays in order from 1 January 1970, a Thursday."""
_ISO = {"D": "%Y-%m-%d", "s": "%Y-%m-%dT%H:%M:%S", "us": "%Y-%m-%dT%H:%M:%S.%f"}
_DIRECTIVES = {
    "%-d": "{0.day}",
    "%-m": "{0.month}",
    "%-H": "{0.hour}",
    "%-I": "{1}",
    "%q": "{2}",
    "%3f": "{3:03}",
    "%:z": "{4:.3}:{5}",
    "%Y": "{0.year:04}",
}
"""The directives that `strftime` lacks on some systems, as fields for `str.format`."""


@dataclass(frozen=True)
class Calendar:
    """A regular grid of times, described as a repeating cycle with one step at each slot.

    Hourly data has a cycle of an hour and one slot. Working days have a cycle of a week and five
    slots. Position 0 is the first slot of the cycle that starts at `origin`.
    """

    origin: float
    """In seconds since 1970."""
    cycle: float
    """Its length in seconds, or its mean length if there is an `offset`."""
    slots: tuple[float, ...] = (0.0,)
    """Seconds from the start of a cycle. A day that a month lacks means the month's last day."""
    offset: str | None = None
    """The pandas offset from one cycle to the next, where cycles are whole months."""
    zone: str | None = None
    """A name such as `Europe/Berlin`, or an offset such as `+09:00`."""
    is_local: bool = True
    """Whether the grid follows the zone's clocks when they change, as days do and hours do not."""
    style: str | None = None
    """How the file writes a time, in the directives of `strftime`. None means ISO 8601."""

    @property
    def interval(self) -> float:
        """The mean seconds from one step to the next."""
        return self.cycle / len(self.slots)

    @property
    def phrase(self) -> str:
        """The interval in words, such as "1 hour" or "1 working day"."""
        count = len(self.slots)
        if count == 1:
            return duration(self.cycle)
        if self.cycle != WEEK:
            return f"{count} steps a {'month' if self.offset else 'day'}"
        days = [_DAY_NAMES[int((self.origin + slot) // DAY) % 7] for slot in self.slots]
        if days == ["Mon", "Tue", "Wed", "Thu", "Fri"]:
            return "1 working day"
        return f"{count} steps a week ({', '.join(dict.fromkeys(days))})"

    def seasons(self) -> tuple[float, ...]:
        """Return the steps in a day, a week and a year, leaving out periods under two steps."""
        periods = [YEAR / self.interval]
        if not self.offset:
            days = len({(self.origin + slot) // DAY for slot in self.slots})
            daily = len(self.slots) / days if self.cycle == WEEK else DAY / self.interval
            periods = [daily, WEEK / self.interval, *periods]
        return tuple(sorted({round(steps, 6) for steps in periods if steps >= 2}))

    def times(self, positions: ArrayLike) -> "pd.DatetimeIndex":
        """The times at those positions, in the calendar's zone."""
        return as_times(self._seconds(np.atleast_1d(positions)), self.zone, self.is_local)

    def clock_times(self, positions: ArrayLike) -> list[str]:
        """The times at those positions in ISO 8601, as the zone's clocks show them."""
        times = self.times(positions).tz_localize(None).to_numpy()
        return [str(each) for each in times.astype(f"M8[{self.unit}]")]

    def locate(self, seconds: Floats, is_utc: bool) -> Floats:
        """The fractional position of each time, which is in UTC or else on the local clock."""
        if self.zone and is_utc and self.is_local:
            seconds = local_seconds(seconds, self.zone)
        elif self.zone and not is_utc and not self.is_local:
            seconds = seconds_of(as_times(seconds, self.zone, True).tz_convert(None))
        cycles, within = np.divmod(seconds - self.origin, self.cycle)
        count = len(self.slots)
        if self.offset:
            near = np.arange(int(cycles.min() - 2) * count, int(cycles.max() + 3) * count)
            return np.asarray(np.interp(seconds, self._seconds(near), near))
        slots = [self.slots[-1] - self.cycle, *self.slots, self.slots[0] + self.cycle]
        return np.asarray(cycles * count + np.interp(within, slots, np.arange(-1, count + 1)))

    def format(self, times: "pd.DatetimeIndex") -> list[str]:
        """Write times as the file writes them."""
        _, first, which = np.unique(
            times.to_numpy("M8[us]"), return_index=True, return_inverse=True
        )
        style = self.style or _ISO[self.unit] + ("%:z" if self.zone else "")
        texts = format_times(times[first], style)
        return [texts[at] for at in which]

    @property
    def unit(self) -> str:
        """The coarsest of numpy's units `D`, `s` and `us` that holds every time of the grid."""
        seconds = np.array([self.origin, *self.slots, 0 if self.offset else self.cycle])
        return "us" if np.any(seconds % 1) else "s" if self.zone or np.any(seconds % DAY) else "D"

    def shifted(self, seconds: float) -> Self:
        """Return the same grid, later by the given seconds."""
        if self.offset:
            return replace(self, slots=tuple(slot + seconds for slot in self.slots))
        return replace(self, origin=self.origin + seconds)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"slots": list(self.slots)}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return replace(cls(**fields), slots=tuple(fields["slots"]))

    def _seconds(self, positions: NDArray[Any]) -> Floats:
        cycles, slot = np.divmod(positions.astype(np.int64), len(self.slots))
        within = np.array(self.slots)[slot]
        if not self.offset or not len(cycles):
            return np.asarray(self.origin + cycles * self.cycle + within)
        import pandas as pd

        offset, first = pd.tseries.frequencies.to_offset(self.offset), int(cycles.min())
        start = as_times([self.origin])[0] + first * offset
        starts = pd.date_range(start, periods=int(np.ptp(cycles)) + 1, freq=offset, unit="us")
        starts = starts[cycles - first]
        days = np.minimum(within // DAY, starts.days_in_month - 1)
        return np.asarray(seconds_of(starts) + days * DAY + within % DAY)


def as_times(
    seconds: ArrayLike, zone: str | None = None, is_local: bool = False
) -> "pd.DatetimeIndex":
    """Convert seconds since 1970, in UTC or on the zone's own clock, to times in the zone."""
    import pandas as pd

    times = pd.DatetimeIndex(np.round(np.asarray(seconds) * 1e6).astype(np.int64).astype("M8[us]"))
    if zone and is_local:
        earlier = np.ones(len(times), bool)
        return times.tz_localize(zone, ambiguous=earlier, nonexistent="shift_forward")
    return times.tz_localize("UTC").tz_convert(zone) if zone else times


def seconds_of(times: Any) -> Floats:
    """Convert times with no zone to seconds since 1970, with NaN for a missing one."""
    return np.asarray(
        (np.asarray(times, "M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    )


def local_seconds(seconds: Floats, zone: str | None) -> Floats:
    """Convert seconds in UTC to what the zone's clocks show."""
    return seconds_of(as_times(seconds, zone).tz_localize(None)) if zone else seconds


def format_times(times: "pd.DatetimeIndex", style: str) -> list[str]:
    """Format times as `strftime` does. `%-d` has no padding, `%q` is the quarter, `%3f` is ms."""
    escaped = style.replace("{", "{{").replace("}", "}}")
    template = re.sub(r"%[-:3]?.", lambda at: _DIRECTIVES.get(at[0], f"{{0:{at[0]}}}"), escaped)
    texts = []
    for time in times.to_pydatetime():
        hour, quarter, zone = (time.hour - 1) % 12 + 1, (time.month + 2) // 3, f"{time:%z}"
        texts.append(template.format(time, hour, quarter, time.microsecond // 1000, zone, zone[3:]))
    return texts


def duration(seconds: float) -> str:
    """Put a length of time in words, in the largest unit that divides it."""
    whole = (each for each in _UNITS.items() if seconds >= each[1] and seconds % each[1] == 0)
    unit, size = next(whole, ("day", DAY) if seconds > 2 * DAY else ("second", 1))
    return f"{seconds / size:.6g} {unit}{'' if seconds == size else 's'}"
