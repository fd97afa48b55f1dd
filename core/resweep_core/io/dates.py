"""Columns of dates and of times of day, however they are spelt."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from resweep_core.arrays import Floats
from resweep_core.io.arrow import (
    by_row,
    cast_whole,
    distinct_cells,
    floats_of,
    matches,
    seconds_of,
)
from resweep_core.io.building import Parsed
from resweep_core.io.clock import evenly
from resweep_core.io.column import Column
from resweep_core.io.spelling import DATE, TIME, WEEKDAY
from resweep_core.wording import quoted

_ORDERS = {
    "%Y %m %d": "year, month, day",
    "%d %m %Y": "day, month, year",
    "%m %d %Y": "month, day, year",
    "%d %m %y": "day, month, year",
    "%m %d %y": "month, day, year",
    "%y %m %d": "year, month, day",
    "%d %b %Y": "day, month, year",
    "%d %b %y": "day, month, year",
    "%b %d %Y": "month, day, year",
    "%Y %b %d": "year, month, day",
    "%Y %m": "year, month",
    "%m %Y": "month, year",
    "%b %Y": "month, year",
    "%b %y": "month, year",
    "%Y %b": "year, month",
}
_DAY_AND_TIME = r"^(?P<day>.{6,}?)(?:[ t_](?P<time>\d\d?[:.]\d\d.*))?$"
_ONLY_A_TIME = r"^00\.|\.00\.|^(1[3-9]|2\d)\.(1[3-9]|[2-5]\d)\."
_SAMPLE = 200


def parse_dates(name: str, cells: pa.Array, after_dates: bool) -> Parsed | None:
    """The column as dates or as times of day, if most of its cells are.

    `after_dates` says that the column before holds dates, which makes 18.10.05 a time.
    """
    sample = pc.utf8_lower(cells.drop_null()[:_SAMPLE])
    cannot_be_dates = matches(sample, _ONLY_A_TIME).any()
    marks = r"^\d+(:|\.\d\d\.)" if after_dates or cannot_be_dates else r"^\d+:"
    if _mostly(sample, f"^{TIME}$") and _mostly(sample, marks):
        return Parsed(Column(name, "date", time_of_day=True), _times(pc.utf8_lower(cells)))
    if not _mostly(sample, rf"^{DATE}(,?[ t_]+{TIME})?$"):
        return None
    column = Column(name, "date", in_seconds=True)
    for zone in (None, "UTC"):
        if (moments := cast_whole(cells, pa.timestamp("us", zone))) is not None:
            return Parsed(column, seconds_of(moments))
    parts = pc.extract_regex(pc.utf8_lower(cells), _DAY_AND_TIME)
    day, time = pc.struct_field(parts, "day"), pc.struct_field(parts, "time")
    seconds, orders = _days(day)
    if not orders:
        return None
    seconds += _times(pc.if_else(pc.equal(time, ""), "0:00", time))
    if len(orders) == 1:
        return Parsed(column, seconds)
    note = (
        f"The dates of column {quoted(name)} are read as {orders[0]}, though {orders[1]} fits as "
        "well. To be sure, write them as 2024-01-31."
    )
    return Parsed(column, seconds, (note,))


def _mostly(cells: pa.Array, pattern: str) -> bool:
    return bool(2 * matches(cells, pattern).sum() > len(cells))


def _days(cells: pa.Array) -> tuple[Floats, list[str]]:
    """The reading that fits most cells and spaces them most evenly, and the orders as good."""
    distinct, positions = distinct_cells(cells)
    distinct = pc.replace_substring_regex(distinct, f"^{WEEKDAY}", "")
    for quarter in range(4):
        distinct = pc.replace_substring(distinct, f"q{quarter + 1}", f" {3 * quarter + 1}")
    spaced = pc.replace_substring_regex(distinct, r"([a-z]{3})[a-z]*", r" \1 ")
    texts = pc.utf8_trim_whitespace(
        pc.replace_substring_regex(spaced, r"[-/.,_ ]+", " ")
    ).to_pandas()
    readings = []
    for pattern, order in _ORDERS.items():
        if pd.to_datetime(texts[:_SAMPLE], format=pattern, errors="coerce").notna().any():
            seconds = seconds_of(pa.array(pd.to_datetime(texts, format=pattern, errors="coerce")))
            readings.append((_misfit(seconds), order, seconds))
    if not readings:
        return np.zeros(0), []
    least, _, best = min(readings, key=lambda reading: reading[0])
    orders = dict.fromkeys(order for misfit, order, _ in readings if misfit == least)
    return by_row(best, positions), list(orders)


def _misfit(seconds: Floats) -> tuple[int, int, int]:
    unread = np.isnan(seconds)
    intervals = np.diff(evenly(seconds[~unread]))
    turns = min(np.sum(intervals > 0), np.sum(intervals < 0))
    uneven = np.sum(intervals != np.median(intervals)) if len(intervals) else 0
    return int(unread.sum()), int(turns), int(uneven)


def _times(cells: pa.Array) -> Floats:
    """Seconds since midnight, in UTC if a cell names its offset."""
    distinct, positions = distinct_cells(cells)
    parts = pc.extract_regex(distinct, f"^{TIME}$")

    def number(field: str) -> Floats:
        texts = pc.replace_substring(pc.struct_field(parts, field), ",", ".")
        return floats_of(pc.if_else(pc.equal(texts, ""), "0", texts))

    half = pc.struct_field(parts, "half").to_numpy(zero_copy_only=False)
    hours = np.where(half == "", number("hour"), number("hour") % 12 + 12 * (half == "pm"))
    zone = 60 * number("zone_hours") + np.copysign(number("zone_minutes"), number("zone_hours"))
    return by_row(3600 * hours + 60 * (number("minute") - zone) + number("second"), positions)
