"""Classifying numeric columns as measurements, dates, times or row numbers."""

import re

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.datasets.calendar import DAY, seconds_of
from resweep_core.io.table import ColumnKind

_DATE_PARTS = {
    "year": (r"year|yr|yyyy", 0, 9999),
    "month": (r"month|mon?", 1, 12),
    "day": (r"day|dd|dy", 1, 31),
    "day of year": (r"doy|day|day.?of.?year", 1, 366),
    "hour": (r"hour|hr|hh", 0, 24),
    "minute": (r"minute", 0, 59),
    "second": (r"second", 0, 60),
    "quarter": (r"quarter|qtr", 1, 4),
    "other": (r"week|weekday|day.?of.?week", 0, 53),
}
_CYCLES = {(1, 12): "month", (1, 31): "day", (0, 23): "hour"}
_TIME_NAME = r"(?i)(.*[ _.])?(t|ts|time|timestamp|date|datetime|epoch|day|month|year)([ _(\[].*)?"
_DATE_NAME = r"(?i)(.*[ _.])?(date|datum|datetime|timestamp)( ?[(\[].*)?|ds|day|week|month|year"
_ROW_NAME = r"(?i)|#|no\.?|n|i|id|idx|index|row|step|sample|frame|unnamed: 0|__index_level_0__"
_PACKED = "%Y%m%d%H%M%S"
_SPREADSHEET_1970 = 25_569


def number_kind(name: str, values: Floats, position: int) -> ColumnKind:
    """Decide what a column of numbers is, in a table that has other columns."""
    if date_part(name, values) or numeric_dates(name, values) or is_decimal_year(name, values):
        return "date"
    if name == "ds":  # Beside `unique_id`, it may number the steps of each series.
        return "date"
    steps = np.diff(values[~np.isnan(values)])
    changes = steps[steps != 0]
    if is_plain_time(name, values):
        return "date" if np.median(changes) > 0 else "counter"
    if len(changes) < 2:
        return "number"
    if re.fullmatch(_ROW_NAME, name) and (_is_monotonic(changes) or _is_even(changes)):
        return "counter"
    # Without such a name, a ramp is a counter only if it counts in ones or is the first column.
    counts = np.all(steps == 1) or (position == 0 and _is_monotonic(changes) and _is_even(changes))
    return "counter" if counts and len(changes) >= 5 else "number"


def date_part(name: str, values: Floats) -> str | None:
    """Return the part of a date that a column holds, judging by its name or else its values."""
    values = values[~np.isnan(values)]
    if not len(values) or np.any(values % 1):
        return None
    least, greatest, changes = values.min(), values.max(), _changes(values)
    for part, (names, low, high) in _DATE_PARTS.items():
        if re.fullmatch(names, name.casefold()) and low <= least and greatest <= high:
            return part
    if _in_years(values) and len(changes) and _is_monotonic(changes) and _is_even(changes):
        # A countdown looks the same as falling years, unless each year has several rows.
        is_year = np.median(changes) == 1 or 2 * len(changes) < len(values)
        return "year" if is_year and np.median(np.abs(changes)) == 1 else None
    cycle = _CYCLES.get((int(least), int(greatest)))
    if not cycle or len(changes) < greatest - least:
        return None
    turns = changes % (greatest - least + 1)
    return cycle if max(np.mean(turns == 1), np.mean(turns == greatest - least)) >= 0.9 else None


def numeric_dates(
    name: str, values: Floats, is_time: bool = False
) -> tuple[Floats, str | None, bool] | None:
    """Read dates such as 20240131, Unix times and a spreadsheet's day numbers.

    Return the seconds since 1970, the style to write them in, and whether they are in UTC.
    `is_time` says that the user named this column as the time.
    """
    known = values[~np.isnan(values)]
    if not len(known) or known.min() < 10_000:
        return None
    least, greatest, digits = known.min(), known.max(), len(f"{known[0]:.0f}")
    if digits in (6, 8, 10, 12, 14) and not np.any(known % 1):
        full = values * 10 ** (14 - digits) + (1e6 if digits == 6 else 0)
        month, day, hour, minute, second = (full // 100**place % 100 for place in (4, 3, 2, 1, 0))
        ranges = ((full // 1e10, 1900, 2100), (month, 1, 12), (day, 1, 31), (hour, 0, 24))
        if not any(np.any((p < low) | (p > high)) for p, low, high in (*ranges, (minute, 0, 59))):
            seconds = midnight(full // 1e10, month, day) + 3600 * hour + 60 * minute + second
            return seconds, _PACKED[: digits - 2], False
    is_date = re.fullmatch(_DATE_NAME, name) is not None
    is_named = is_time or is_date or re.fullmatch(_TIME_NAME, name)
    if (is_date and greatest < 80_000) or (
        is_named and greatest < 50_000 and _is_spreadsheet_time(known)
    ):
        return np.round((values - _SPREADSHEET_1970) * DAY), None, False
    for unit in (1, 1e3, 1e6, 1e9):
        if (1e8 if is_date else 1e9) * unit <= least and greatest < (
            4e9 if is_date else 2.2e9
        ) * unit:
            return (values / unit, None, True) if is_named or _is_unix_time(known / unit) else None
    return None


def midnight(year: Floats, month: Floats | int, day: Floats | int) -> Floats:
    """Convert dates to seconds since 1970."""
    months = (year - 1970) * 12 + month - 1
    first = seconds_of(np.nan_to_num(months).astype(np.int64).astype("M8[M]"))
    return np.where(np.isnan(months), np.nan, first + (day - 1) * DAY)


def is_decimal_year(name: str, values: Floats) -> bool:
    """Detect dates such as 1958.208, by the column's name or else by their even rise."""
    changes = _changes(values)
    if not len(changes) or not _in_years(values):
        return False
    rises = len(changes) >= 5 and changes.min() > 0 and _is_even(changes)
    return rises or re.fullmatch(_DATE_NAME, name) is not None


def is_plain_time(name: str, values: Floats) -> bool:
    """Detect a column of elapsed time, which is named like a time and changes steadily."""
    if not re.fullmatch(_TIME_NAME, name) or not len(changes := _changes(values)):
        return False
    # `T` is a temperature as often as a time.
    return _is_even(changes, 0.7) or (
        len(name) > 1 and len(changes) >= 3 and _is_monotonic(changes)
    )


def _is_unix_time(seconds: Floats) -> bool:
    """Distinguish Unix times from a large total: times rise, or fall by a round interval."""
    changes = _changes(seconds)
    if len(changes) < 5 or np.ptp(seconds) > seconds.min() / 2:
        return False
    step = np.median(np.abs(changes))
    is_round = step < 1 or 0 in (DAY % step, step % DAY)
    return bool(changes.min() > 0 or (_is_monotonic(changes) and is_round))


def _is_spreadsheet_time(values: Floats) -> bool:
    """Distinguish a spreadsheet's times from elapsed ones, by intervals like 1/24 for an hour."""
    changes = np.abs(_changes(values))
    # A single row can only be new data for a model, so it is read as a date.
    seconds = DAY * np.median(changes) if len(changes) else 3600 * (len(values) == 1)
    return bool(np.isclose(seconds, [60, 300, 600, 900, 1800, 3600], rtol=0, atol=1).any())


def _changes(values: Floats) -> Floats:
    steps = np.diff(values[~np.isnan(values)])
    return np.asarray(steps[steps != 0])


def _in_years(values: Floats) -> bool:
    return bool(np.nanmin(values) >= 1600 and np.nanmax(values) <= 2200)


def _is_monotonic(changes: Floats) -> bool:
    return bool(np.all(changes > 0) or np.all(changes < 0))


def _is_even(changes: Floats, share: float = 0.9) -> bool:
    """Whether that share of the changes is equal, allowing for rounding and month lengths."""
    usual = np.median(changes)
    return bool(np.mean(np.abs(changes - usual) <= 0.12 * abs(usual)) >= share)
