"""Sorting each series by time, and resolving rows that have the same time."""

import re
from collections.abc import Iterator

import numpy as np

from resweep_core.arrays import Flags, Floats, Integers
from resweep_core.datasets.calendar import (
    DAY,
    HOUR,
    as_times,
    format_times,
)
from resweep_core.datasets.frequency import REGULAR_SHARE, usual_step
from resweep_core.errors import InputError
from resweep_core.io.clock import Clock
from resweep_core.io.table import Table
from resweep_core.wording import counted, quoted


def notes_on_order(table: Table, series: int | None) -> Iterator[str]:
    """Yield a note for each column that suggests another order than the file's."""
    for at, column in enumerate(table.columns):
        name, values = quoted(column.name), table.values[:, at]
        if column.kind == "counter" and np.all(np.diff(values) < 0):
            yield _file_order_note(name, "counts down")
        elif at != series and len(column.labels) > 1:
            is_balanced = np.ptp(np.unique(values, return_counts=True)[1]) == 0
            if re.search(r"\b(19|20)\d\d", column.labels[0]):
                yield (
                    f"Column {name} seems to hold dates in an unknown format, so rows are taken "
                    "in the file's order, unchecked. To read them, give the `date_format`."
                )
            elif series is None and is_balanced and 10 * len(column.labels) <= table.rows:
                yield f"If column {name} tells recordings apart, give it as the series."


def _file_order_note(name: str, finding: str) -> str:
    return (
        f"Column {name} {finding}, but holds no dates, so rows are taken in the file's order. "
        "To order them by it, give it as the time."
    )


def sort_by_time(
    table: Table, clock: Clock, keys: Integers, rows: Integers, notes: list[str]
) -> tuple[Integers, Clock | None]:
    """Sort each series by time and resolve repeated times. Drop the clock if it is unusable."""
    name = quoted(table.names[clock.column])
    changes = np.diff(clock.times[rows]) * (np.diff(keys[rows]) == 0)
    rises, falls = np.sum(changes > 0), np.sum(changes < 0)
    if falls > rises:
        if clock.kind == "elapsed":
            notes.append(_file_order_note(name, "counts down"))
            return rows, None
        notes.append("The newest row comes first, so the rows are taken in reverse.")
        rows = rows[np.lexsort((-rows, keys[rows]))]
    ordered = rows[np.lexsort((clock.times[rows], keys[rows]))]
    times = clock.times[ordered]
    repeats = np.flatnonzero((np.diff(times) == 0) & (np.diff(keys[ordered]) == 0)) + 1
    if len(repeats) and clock.kind == "dates" and not clock.is_utc:
        is_folded = _clocks_went_back(times, repeats)
        if is_folded.any():
            place = table.place(ordered[repeats[is_folded][0]])
            notes.append(f"Times recur as clocks go back (first at {place}); each row is a step.")
            is_second = np.isin(np.arange(len(rows)), repeats[is_folded])
            order = np.lexsort((times, is_second, times // HOUR, keys[ordered]))
            ordered, repeats = ordered[order], np.argsort(order)[repeats[~is_folded]]
    later, earlier = ordered[repeats], ordered[repeats - 1]
    compared = [column.kind in ("number", "text") for column in table.columns]
    one, other = table.values[later][:, compared], table.values[earlier][:, compared]
    differs = ((one != other) & ~(np.isnan(one) & np.isnan(other))).any(axis=1)
    if differs.any():
        id_name = _series_column(table, clock.times, keys)
        counts = np.unique(times, return_counts=True)[1]
        is_even = np.mean(np.abs(counts - np.median(counts)) <= 1) >= 0.8
        is_even |= table.columns[clock.column].is_numeric
        is_coarse = clock.kind == "elapsed" or (is_even and 2 * len(repeats) > len(rows))
        if clock.kind == "elapsed" and rises and falls and not id_name:
            notes.append(_file_order_note(name, "is out of order"))
            return np.argsort(keys, kind="stable"), None
        if id_name or (rises and falls) or not is_coarse:
            raise _repeated_time_error(
                table, clock, earlier[differs][0], later[differs][0], id_name
            )
        notes.append(f"Several rows share each time of column {name}; each row is one step.")
        return rows, None
    is_repeat = np.isin(np.arange(table.rows), later)
    rows, ordered = rows[~is_repeat[rows]], ordered[~is_repeat[ordered]]
    if np.any(rows != ordered):
        if clock.kind == "elapsed":
            notes.append(_file_order_note(name, "is out of order"))
            return np.argsort(keys, kind="stable"), None
        place = table.place(rows[np.argmax(rows != ordered)])
        notes.append(f"Rows are out of order (first at {place}), and are sorted by time.")
    if len(later):
        repeated = f"{counted(len(later), 'row')} (first at {table.place(later[0])})"
        notes.append(f"Left out as exact repeats of another row: {repeated}.")
    return ordered, clock


def _clocks_went_back(times: Floats, repeats: Integers) -> Flags:
    """Flag the repeated times that lie in the hour repeated when daylight saving time ends."""
    is_hourly = 0 < usual_step(times, np.diff(times) > 0) <= HOUR
    is_rare = 2 * len(repeats) < len(times) - 2 and not np.any(np.diff(repeats) == 1)
    return np.asarray(clocks_may_change(times[repeats]) & is_hourly & is_rare)


def clocks_may_change(times: Floats) -> Flags:
    """Flag the local times that lie in the night of a Sunday in spring or autumn."""
    when = as_times(times)
    is_night = (when.day_of_week == 6) & np.isin(when.hour, (1, 2, 3))
    return np.asarray(is_night & np.isin(when.month, (3, 4, 9, 10, 11)))


def _series_column(table: Table, times: Floats, keys: Integers) -> str | None:
    """Find a column that would tell the rows with equal times apart."""
    moments, moment = np.unique(times, return_inverse=True)
    if keys.any() or len(moments) > REGULAR_SHARE * table.rows:
        return None
    for at, column in enumerate(table.columns):
        labels, label = np.unique(table.values[:, at], return_inverse=True)
        # Numbers may also count the hours or half hours of a day.
        is_label = column.kind == "text" or (
            column.kind != "date"
            and len(labels) not in (24, 48, 96)
            and len(labels) * len(moments) <= 2 * table.rows
        )
        is_label = is_label and 2 * len(labels) <= table.rows
        if is_label and len(np.unique(moment * len(labels) + label)) == table.rows:
            return column.name
    return None


def _repeated_time_error(
    table: Table, clock: Clock, one: int, other: int, id_name: str | None
) -> InputError:
    time = table.cell(clock.column, float(table.values[one, clock.column]))
    if clock.kind == "dates":
        style = clock.style or "%Y-%m-%d" + " %H:%M:%S" * bool(clock.times[one] % DAY or clock.zone)
        [time] = format_times(as_times([clock.times[one]], clock.zone), style)
    first, second = map(table.place, sorted((one, other)))
    finding = f"{second} has the same time as {first} ({time}), but other values"
    if id_name:
        remedy = f"Give the column that tells them apart, probably {quoted(id_name)}, as the series"
        return InputError(f"{finding}: the file seems to hold several series. {remedy}", "series")
    return InputError(
        f"{finding}. Remove one of them, give the column that tells several series apart as the "
        "series, or give `none` as the time to take each row as a step",
        "time",
    )
