"""Each row's time, from whichever columns tell it best."""

from collections.abc import Iterator, Sequence

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.datasets.calendar import DAY
from resweep_core.io.column import Column
from resweep_core.io.roles import date_part, packed_date, tells_time


def find_clock(columns: Sequence[Column], cells: Sequence[Floats]) -> Floats:
    """The finest of the times on offer, NaN where a row has none. Empty without dates."""
    times, is_dated = _finest(columns, cells)
    return evenly(times) if is_dated else times


def find_moments(columns: Sequence[Column], cells: Sequence[Floats]) -> Floats:
    """Each row's seconds since 1970. Empty unless the clock is one of calendar dates."""
    times, is_dated = _finest(columns, cells)
    return times if is_dated else np.zeros(0)


def _finest(columns: Sequence[Column], cells: Sequence[Floats]) -> tuple[Floats, bool]:
    dates = [pair for pair in zip(columns, cells, strict=True) if pair[0].kind == "date"]
    clocks = [clock for clock in _clocks(dates) if np.isnan(clock[0]).mean() < 0.5]
    return max(clocks, key=lambda clock: _fineness(clock[0]), default=(np.zeros(0), False))


def evenly(seconds: Floats) -> Floats:
    """Months in place of seconds, if the samples are months apart: months differ in length."""
    known = ~np.isnan(seconds)
    times = np.unique(seconds[known])
    if len(times) < 2 or np.diff(times).min() < 27 * DAY or np.median(np.diff(times)) < 29 * DAY:
        return seconds
    months = np.where(known, seconds, 0).astype("datetime64[s]").astype("datetime64[M]")
    return np.where(known, months.astype(np.float64), np.nan)


def _fineness(clock: Floats) -> tuple[bool, int]:
    known = clock[~np.isnan(clock)]
    changes = np.diff(known)
    ordered = min(np.sum(changes > 0), np.sum(changes < 0)) <= 0.1 * len(known)
    return bool(ordered), len(np.unique(known))


def _clocks(dates: Sequence[tuple[Column, Floats]]) -> Iterator[tuple[Floats, bool]]:
    """Each with whether it counts seconds since 1970."""
    parts: dict[str, Floats] = {}
    time_of_day = None
    for column, values in dates:
        if column.time_of_day:
            time_of_day = values if time_of_day is None else time_of_day
        elif column.is_numeric and (part := date_part(column.name, values)):
            parts.setdefault(part, values)
    if time_of_day is None and "hour" in parts:
        time_of_day = 3600 * parts["hour"] + 60 * parts.get("minute", 0) + parts.get("second", 0)
    days = [values for column, values in dates if column.in_seconds]
    days += [_seconds(packed) for _, values in dates if (packed := packed_date(values))]
    if "year" in parts:
        days.append(_seconds(parts))
    for seconds in days:
        whole_days = not np.any(seconds % DAY > 0)
        yield seconds + time_of_day if whole_days and time_of_day is not None else seconds, True
    for column, values in dates:
        plain = column.is_numeric and not packed_date(values)
        if plain and tells_time(column.name, values) and date_part(column.name, values) is None:
            yield values, False
    if time_of_day is not None and not days and not np.isnan(time_of_day).any():
        yield np.unwrap(time_of_day, period=DAY), False


def _seconds(parts: dict[str, Floats]) -> Floats:
    """Seconds since 1970, from a year and whichever of its month and day are known."""
    months = (parts["year"] - 1970) * 12 + parts.get("month", 1) - 1
    first = np.nan_to_num(months).astype(np.int64).astype("datetime64[M]").astype("datetime64[s]")
    day = parts.get("day" if "month" in parts else "day of year", 1)
    seconds: Floats = first.astype(np.float64) + (day - 1) * DAY + parts.get("time", 0)
    return np.where(np.isnan(months), np.nan, seconds)
