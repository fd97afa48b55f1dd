"""Finding each row's time, in one column or in several."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from resweep_core.arrays import Flags, Floats, Integers
from resweep_core.datasets.calendar import DAY, local_seconds
from resweep_core.errors import InputError
from resweep_core.io.column_types import date_part, is_decimal_year, midnight, numeric_dates
from resweep_core.io.patterns import MONTH
from resweep_core.io.table import Table
from resweep_core.wording import quoted

_USUAL_NAMES = ("date", "datetime", "datum", "ds", "time", "timestamp")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


class Clock(NamedTuple):
    """The time of each row of a table."""

    times: Floats
    column: int
    """The position of the column that it comes from, or of the first of several."""
    kind: Literal["dates", "numbers", "elapsed"] = "dates"
    """Dates are seconds since 1970. Dates and numbers order the rows, and elapsed time does not."""
    style: str | None = None
    zone: str | None = None
    is_utc: bool = False


def find_clock(
    table: Table, time: int | None, series: int | None, rows: Integers, follows: Flags
) -> Clock | None:
    """Return the times of the column `time`, or else of the table's most likely time column.

    `rows` are grouped by series, and `follows` tells which are in the series of the row before.
    """

    def plausibility(clock: Clock) -> tuple[object, ...]:
        changes, column = np.diff(clock.times[rows])[follows], table.columns[clock.column]
        rises, falls = np.sum(changes > 0), np.sum(changes < 0)
        is_ordered = rises + falls > 0 and min(rises, falls) <= 0.1 * len(rows)
        distinct = len(np.unique(clock.times))
        is_index = column.is_index and distinct > 1
        is_dated = clock.kind == "dates"
        is_usual = is_dated and column.name.casefold() in _USUAL_NAMES
        moments = np.stack([np.append(0, np.cumsum(~follows)), clock.times[rows]])
        is_usual = is_usual and bool(np.diff(moments[:, np.lexsort(moments)]).any(axis=0).all())
        return is_index, is_usual, is_ordered or distinct == len(rows), distinct, is_dated

    clocks = [
        clock
        for clock in _clocks(table, time, series)
        if clock.column == time or (time is None and np.isnan(clock.times).mean() < 0.5)
    ]
    if not clocks and time is not None:
        column = table.columns[time]
        raise InputError(
            f"column {quoted(column.name)} holds no dates that can be read. Give their "
            "`date_format`, such as %d.%m.%Y",
            "time",
        )
    best = clocks[0] if len(clocks) == 1 else max(clocks, key=plausibility, default=None)
    if best and np.isnan(best.times).any():
        raise InputError(
            f"{table.place(int(np.isnan(best.times).argmax()))} has no date that can be read, "
            "unlike the other rows. Correct it, give the `date_format`, or give `none` as the time",
            "time",
        )
    return best


def _clocks(table: Table, time: int | None, series: int | None) -> Iterator[Clock]:
    """Yield each possible source of times: whole dates, date parts, and plain numbers."""
    parts: dict[str, Clock] = {}
    dates: list[Clock] = []
    for at, column in enumerate(table.columns):
        name, values = column.name, table.values[:, at]
        if at != series and column.labels and all(map(_is_month, column.labels)):
            numbers = [_MONTHS.index(label[:3].lower()) + 1 for label in column.labels]
            parts.setdefault("month", Clock(np.interp(values, range(len(numbers)), numbers), at))
        if at == series or column.kind == "text" or (column.kind != "date" and at != time):
            continue
        clock = Clock(values, at, "dates", column.style, column.zone, column.zone is not None)
        part = "time" if column.time_of_day else column.is_numeric and date_part(name, values)
        if part:
            parts[part] = clock if at == time else parts.get(part, clock)
        if column.in_seconds:
            dates.append(clock)
        elif column.is_numeric and (found := numeric_dates(name, values, at == time)):
            dates.append(Clock(found[0], at, "dates", found[1], None, found[2]))
        elif at == time and part != "year" and not column.time_of_day:
            yield Clock(values, at, "numbers")
        elif not part:
            yield Clock(values, at, "numbers" if is_decimal_year(name, values) else "elapsed")
    value = {part: clock.times for part, clock in parts.items()}
    if "hour" in parts and "time" not in parts:
        seconds = 3600 * value["hour"] + 60 * value.get("minute", 0) + value.get("second", 0)
        parts["time"] = Clock(seconds, parts["hour"].column)
    if "year" in parts:
        day = value.get("day" if "month" in parts else "day of year", 1)
        seconds = midnight(value["year"], value.get("month", 3 * value.get("quarter", 1) - 2), day)
        # Years such as 1, 2 and 3 are a counter, not dates.
        is_dated = np.nanmin(value["year"]) >= 1000
        style = "%Y" if parts.keys() == {"year"} else None
        dates.append(
            Clock(seconds, parts["year"].column, "dates" if is_dated else "numbers", style)
        )
    hours = parts.get("time")
    for clock in dates:
        if hours and not np.any(local_seconds(np.nan_to_num(clock.times), clock.zone) % DAY > 0):
            style = clock.style and hours.style and f"{clock.style} {hours.style}"
            clock = clock._replace(times=clock.times + hours.times, style=style)
        yield clock
        if hours and hours.column == time:
            yield clock._replace(column=time)
    if hours and not dates and not np.isnan(hours.times).any():
        kind: Literal["numbers", "elapsed"] = (
            "elapsed" if table.columns[hours.column].is_numeric else "numbers"
        )
        yield Clock(np.unwrap(hours.times, period=DAY), hours.column, kind)


def _is_month(label: str) -> bool:
    return re.fullmatch(MONTH, label, re.IGNORECASE | re.ASCII) is not None
