"""When a series ends and how far apart its steps are, and where a newer file joins it."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from resweep_core.arrays import Floats
from resweep_core.errors import InputError
from resweep_core.io.clock import DAY, evenly, find_moments
from resweep_core.io.limits import MAX_CELLS
from resweep_core.io.selection import Selection
from resweep_core.io.table import Table
from resweep_core.io.timeline import REGULAR_SHARE, SKIPPED, arrange
from resweep_core.wording import counted

_MONTH = 2_629_746
"""Of mean length. An interval of whole such months follows the calendar."""
_UNITS = {"month": _MONTH, "day": DAY, "hour": 3600, "minute": 60}
_SLACK = 0.25
"""The share of a step by which a time may be off."""
_MOST_SKIPPED = 10_000


class Timing(NamedTuple):
    """In seconds, since 1970."""

    end: float | None
    """The time of the last step. None where several recordings leave it open."""
    interval: float
    latest_day: int
    """Of a month, in all its dates. It tells the 28th of February from the month's end."""

    @classmethod
    def of(cls, table: Table, series: int | None) -> Self | None:
        """None unless the table has evenly spaced dates."""
        moments = find_moments(table.columns, list(table.values.T))
        if not len(moments):
            return None
        rows = arrange(table, series).rows
        times = moments[rows[rows != SKIPPED]]
        clock = evenly(times)
        intervals = np.diff(clock) * (1 if clock is times else _MONTH)
        interval = round(float(np.median(intervals)), 6) if len(intervals) else 0
        single = np.abs(intervals - interval) < _SLACK * interval
        if interval <= 0 or single.sum() < REGULAR_SHARE * np.sum(intervals > 0):
            return None
        days = (times // DAY).astype(np.int64).astype("M8[D]")
        latest_day = int((days - days.astype("M8[M]")).astype(np.int64).max()) + 1
        return cls(float(times[-1]) if series is None else None, interval, latest_day)

    def at(self, steps: ArrayLike) -> Floats:
        """The times that many steps after the end."""
        assert self.end is not None
        offsets = np.asarray(steps) * float(self.interval)
        if self.interval % _MONTH:
            return np.asarray(self.end + offsets)
        day = np.datetime64(int(self.end // DAY), "D")
        month = day.astype("M8[M]")
        months = month + (offsets // _MONTH).astype(np.int64)
        wanted = day - month
        if (day + 1).astype("M8[M]") != month:
            wanted = max(wanted, np.timedelta64(self.latest_day - 1, "D"))
        days = np.minimum((months + 1).astype("M8[D]") - 1, months + wanted)
        return np.asarray(days.astype(np.float64) * DAY + self.end % DAY)

    def after(self, steps: int) -> "Timing":
        return self if self.end is None else self._replace(end=float(self.at(steps)))


class Steps(NamedTuple):
    """Values to feed a model, a row per step."""

    values: Floats
    timing: Timing | None
    """Once they are fed."""
    notes: tuple[str, ...] = ()


def as_times(seconds: ArrayLike) -> NDArray[np.datetime64]:
    """In days, seconds or microseconds: the first that loses nothing."""
    exact = np.round(np.asarray(seconds) * 1e6).astype(np.int64).astype("M8[us]")
    unit = next(each for each in ("D", "s", "us") if np.all(exact.astype(f"M8[{each}]") == exact))
    return np.asarray(exact.astype(f"M8[{unit}]"))


def spaced(values: Floats, times: Floats, known: Timing) -> Steps:
    """One recording's rows at a model's interval, with a blank for each skipped time."""
    interval = known.interval
    apart = np.diff(times) / interval
    usual = float(np.median(apart[apart > 0])) if (apart > 0).any() else 1
    # Among very few rows, a long interval may as well be a gap.
    if usual < 1 - _SLACK or (usual > 1 + _SLACK and len(apart) > 2):
        raise InputError(
            f"the rows are {_span(usual * interval)} apart, but the model's steps are "
            f"{_span(interval)} apart. Resample the data, or tune a model on it"
        )
    positions = np.cumsum([0, *np.maximum(1, np.round(apart))]).astype(np.int64)
    skipped = int(positions[-1]) + 1 - len(values)
    if skipped > max(len(values), min(_MOST_SKIPPED, MAX_CELLS // values.shape[1])):
        raise InputError(f"the rows skip {skipped:,} steps. Give only those after the long gap")
    steps = np.full((positions[-1] + 1, values.shape[1]), np.nan)
    steps[positions] = values
    return Steps(steps, known._replace(end=float(times[-1])))


def recordings(table: Table, selection: Selection, timing: Timing | None) -> list[Steps]:
    """Each series of a selection. It has a timing only if both it and the model have dates."""
    moments = find_moments(table.columns, list(table.values.T))
    pieces = np.split(selection.values, selection.starts[1:])
    if timing is None or not len(moments):
        return [Steps(values, None) for values in pieces]
    return [
        spaced(values[rows != SKIPPED], moments[rows[rows != SKIPPED]], timing)
        for values, rows in zip(pieces, np.split(selection.rows, selection.starts[1:]), strict=True)
    ]


def join(new: Steps, known: Timing, memory: int, keep_seen: bool) -> Steps:
    """What to feed a model that has seen a series up to `known`, and remembers `memory` steps.

    Data long enough to replace that memory may lie anywhere in time. With `keep_seen`, such
    data is fed whole even where it overlaps.
    """
    values, (skipped, is_on_step, where) = new.values, _start(new, known)
    seen = -skipped
    if is_on_step and 0 <= seen <= len(values) and not (keep_seen and seen >= memory):
        note = f"Left out {counted(seen, 'step')} that the model has seen already."
        return new._replace(values=values[seen:], notes=(note,) if seen else ())
    if is_on_step and 0 < skipped <= max(2, memory // 10):
        blanks = np.full((skipped, values.shape[1]), np.nan)
        note = f"The data {where}: {counted(skipped, 'step')} between count as missing."
        return new._replace(values=np.vstack([blanks, values]), notes=(note,))
    if len(values) < memory:
        raise InputError(
            f"the data {where}. Give the rows from {_time(known.at(1))} on, or at least "
            f"{memory:,} steps for the model to start afresh from; there are {len(values):,}"
        )
    note = f"The data {where}: the model starts afresh, and needs {memory:,} steps to settle."
    return new._replace(notes=(note,))


def following(new: Steps, known: Timing) -> Floats:
    """The values from the step after `known` on."""
    skipped, is_on_step, where = _start(new, known)
    if skipped > 0 or not is_on_step:
        raise InputError(f"the data {where}. It must cover the steps from {_time(known.at(1))} on")
    return new.values[-skipped:]


def _start(new: Steps, known: Timing) -> tuple[int, bool, str]:
    """The steps between the two (negative for an overlap), whether they are whole, and in words."""
    assert new.timing
    assert known.end is not None
    first = float(new.timing.at(1 - len(new.values)))
    skipped = (first - known.end) / known.interval - 1
    where = f"starts at {_time(first)}, and what the model has seen ends at {_time(known.end)}"
    return round(skipped), abs(skipped - round(skipped)) < _SLACK, where


def _time(seconds: ArrayLike) -> str:
    return str(as_times(seconds))


def _span(seconds: float) -> str:
    unit, size = next((each for each in _UNITS.items() if seconds >= each[1]), ("second", 1))
    return f"{seconds / size:.3g} {unit}{'' if seconds == size else 's'}"
