"""Telling measurements from the columns of numbers that only say when or which row."""

import re

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.io.column import ColumnKind

_DATE_PARTS = {
    "year": (r"year|yr|yyyy", 0, 9999),
    "month": (r"month|mon?", 1, 12),
    "day": (r"day|dd|dy", 1, 31),
    "day of year": (r"doy|day|day.?of.?year", 1, 366),
    "hour": (r"hour|hr|hh", 0, 24),
    "minute": (r"minute", 0, 59),
    "second": (r"second", 0, 60),
    "other": (r"week|weekday|quarter|day.?of.?week", 0, 53),
}
_CYCLES = {(1, 12): "month", (1, 31): "day", (0, 23): "hour"}
_TIME_NAME = re.compile(
    r"(.*[ _.])?(t|ts|time|timestamp|date|datetime|epoch|day|month|year)([ _(\[].*)?"
)
_ROW_NAME = re.compile(
    r"|#|no\.?|n|i|id|idx|index|row|step|sample|frame|unnamed: 0|__index_level_0__"
)
_YEARS = (1600, 2200)
_EPOCH_UNITS = (1, 1e3, 1e6, 1e9)
"""Unix time counts seconds, or their thousandths down to nanoseconds."""


def date_part(name: str, values: Floats) -> str | None:
    """Which part of a date a column is, by its name or, for the plainest, by its values."""
    values = values[~np.isnan(values)]
    if not len(values) or np.any(values != np.round(values)):
        return None
    least, greatest = values.min(), values.max()
    for part, (names, low, high) in _DATE_PARTS.items():
        if re.fullmatch(names, name.casefold()) and low <= least and greatest <= high:
            return part
    changes = np.diff(values)
    changes = changes[changes != 0]
    if _YEARS[0] <= least < greatest <= _YEARS[1] and _one_way(changes) and _even(changes):
        return "year" if np.median(np.abs(changes)) == 1 else None
    part_of_cycle = _CYCLES.get((int(least), int(greatest)))
    if part_of_cycle and len(changes) >= greatest - least:
        turns = changes % (greatest - least + 1)
        return (
            part_of_cycle
            if max(np.mean(turns == 1), np.mean(turns == greatest - least)) >= 0.9
            else None
        )
    return None


def packed_date(values: Floats) -> dict[str, Floats] | None:
    """The parts of dates that are written as one number, from 202401 to 20240131235959."""
    if not len(values) or not 190001 <= values[0] < 1e14 or np.any(values != np.round(values)):
        return None
    digits = len(str(int(values[0])))
    if digits % 2 or not 1900 <= int(str(values[0])[:4]) <= 2100:
        return None
    full = values * 10 ** (14 - digits) + (1e6 if digits == 6 else 0)
    year, month, day, hour, minute, second = (
        full // 10**place % size
        for place, size in ((10, 1e9), (8, 100), (6, 100), (4, 100), (2, 100), (0, 100))
    )
    ranges = ((year, 1900, 2100), (month, 1, 12), (day, 1, 31), (hour, 0, 24), (minute, 0, 59))
    if not all(low <= p.min() and p.max() <= high for p, low, high in ranges):
        return None
    return {"year": year, "month": month, "day": day, "time": 3600 * hour + 60 * minute + second}


def tells_time(name: str, values: Floats) -> bool:
    """Whether a column is a time in plain numbers, such as seconds or decimal years."""
    values = values[~np.isnan(values)]
    changes = np.diff(values)
    changes = changes[changes != 0]
    if not len(changes):
        return False
    in_years = _YEARS[0] <= values.min() and values.max() <= _YEARS[1]
    if _TIME_NAME.fullmatch(name.casefold()):
        # `T` is a temperature as often as a time.
        irregular = len(name) > 1 and len(changes) >= 3 and _one_way(changes)
        return irregular or _even(changes, share=0.7)
    in_epoch = any(
        1e9 * unit <= values.min() and values.max() < 2.2e9 * unit for unit in _EPOCH_UNITS
    )
    if len(changes) < 5 or not _one_way(changes):
        return False
    # Unlike a growing total of that size, a record spans a small part of the time since 1970.
    return bool((in_epoch and np.ptp(values) < values.min() / 2) or (in_years and _even(changes)))


def number_kind(name: str, values: Floats, position: int) -> ColumnKind:
    """What a column of numbers is, in a table that has other columns."""
    if date_part(name, values) or tells_time(name, values) or packed_date(values):
        return "date"
    steps = np.diff(values[~np.isnan(values)])
    changes = steps[steps != 0]
    if len(changes) < 2:
        return "number"
    if _ROW_NAME.fullmatch(name.casefold()) and (_one_way(changes) or _even(changes)):
        return "counter"
    # Without a telling name, a steady ramp is a counter only where counters stand or as they count.
    counts = np.all(steps == 1) or (position == 0 and _one_way(changes) and _even(changes))
    return "counter" if counts and len(changes) >= 5 else "number"


def _one_way(changes: Floats) -> bool:
    return bool(np.all(changes > 0) or np.all(changes < 0))


def _even(changes: Floats, share: float = 0.9) -> bool:
    """Whether that share of the changes is alike, allowing for rounding and for months' lengths."""
    usual = np.median(changes)
    return bool(np.mean(np.abs(changes - usual) <= 0.12 * abs(usual)) >= share)
