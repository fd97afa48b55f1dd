"""Arranging a table's rows as steps in time: grouped by series, oldest first, evenly spaced."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Flags, Floats, Integers
from resweep_core.caching import data_caches
from resweep_core.datasets.calendar import DAY, HOUR, SLACK, Calendar, as_times, duration, written
from resweep_core.datasets.dataset import Dataset, Label
from resweep_core.datasets.frequency import REGULAR_SHARE, find_calendar, usual_step
from resweep_core.errors import InputError
from resweep_core.io.clock import Clock, find_clock
from resweep_core.io.limits import MAX_CELLS
from resweep_core.io.table import Table
from resweep_core.wording import counted, quoted

SKIPPED = -1
"""The row number of a step whose time the file skips."""
_MOST_SKIPPED = 10_000


class Timeline(NamedTuple):
    steps: Dataset
    """The series, their times and the notes on them, with no columns yet."""
    rows: Integers
    """The table's row for each step."""
    used: tuple[int | None, ...]
    """The positions of the columns that give the series and the time."""


@lru_cache(maxsize=2)
def arrange(
    table: Table, series: int | str | None, time: int | str | None, known: Calendar | None = None
) -> Timeline:
    """Lay out the rows as steps. Dates are put on the `known` calendar, or else on their own."""
    at, labels, keys = _series(table, series)
    name = None if at is None else table.names[at]
    notes = []
    if name and len(labels) > 1:
        notes.append(f"Column {quoted(name)} tells {len(labels):,} series apart.")
    rows, clock = np.argsort(keys, kind="stable"), None
    is_unordered = isinstance(time, str) and time.casefold() == "none"
    named = None if time is None or is_unordered else table.find(time, "time")
    if not is_unordered:
        clock = find_clock(table, named, at, rows, np.diff(keys[rows]) == 0)
        notes += [] if clock else _notes_on_order(table, at)
    if clock and named is None and sum(column.in_seconds for column in table.columns) > 1:
        used = quoted(table.names[clock.column])
        notes.append(f"Of the columns of dates, {used} is the time. For another, give the `time`.")
    if clock:
        rows, clock = _in_order(table, clock, keys, rows, notes)
    keys = keys[rows]
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    steps = Dataset((), np.empty((len(rows), 0)), tuple(starts.tolist()), None, labels, name)
    if clock:
        steps, rows = _fill_skipped_times(table, clock, steps, rows, known, notes)
    rows.setflags(write=False)
    return Timeline(replace(steps, notes=tuple(notes)), rows, (at, named))


def _series(
    table: Table, series: int | str | None
) -> tuple[int | None, tuple[Label, ...], Integers]:
    """Return the series' column, their labels as they first appear, and each row's series."""
    one = None, (None,), np.zeros(table.rows, np.int64)
    if series is None and "unique_id" not in map(str.casefold, table.names):
        return one
    at = table.find("unique_id" if series is None else series, "series")
    labels, codes = table.factorize(at)
    if series is None and 2 * len(labels) > table.rows:
        return one  # It names rows, not series.
    if codes.min() < 0:
        place = table.place(int(codes.argmin()))
        raise InputError(f"{place} names no series in column {quoted(table.names[at])}", "series")
    order = np.argsort(np.unique(codes, return_index=True)[1])
    return at, tuple(labels[each] for each in order), np.argsort(order)[codes]


def _notes_on_order(table: Table, series: int | None) -> Iterator[str]:
    """Yield a note for each column that suggests another order than the file's."""
    for at, column in enumerate(table.columns):
        name, values = quoted(column.name), table.values[:, at]
        if column.kind == "counter" and np.all(np.diff(values) < 0):
            yield _file_order_note(name, "counts down")
        elif at != series and len(column.labels) > 1:
            is_balanced = np.ptp(np.unique(values, return_counts=True)[1]) == 0
            if re.search(r"\b(19|20)\d\d", column.labels[0]):
                yield (
                    f"Column {name} seems to hold dates in an unknown spelling, so rows are taken "
                    "in the file's order, unchecked. To read them, give the `date_format`."
                )
            elif series is None and is_balanced and 10 * len(column.labels) <= table.rows:
                yield f"If column {name} tells recordings apart, give it as the series."


def _file_order_note(name: str, finding: str) -> str:
    return (
        f"Column {name} {finding}, but holds no dates, so rows are taken in the file's order. "
        "To order them by it, give it as the time."
    )


def _in_order(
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
    return np.asarray(_clocks_may_change(times[repeats]) & is_hourly & is_rare)


def _clocks_may_change(times: Floats) -> Flags:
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
        [time] = written(as_times([clock.times[one]], clock.zone), style)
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


def _fill_skipped_times(
    table: Table,
    clock: Clock,
    steps: Dataset,
    rows: Integers,
    known: Calendar | None,
    notes: list[str],
) -> tuple[Dataset, Integers]:
    """Give each step its position, and add a step for each time that a regular series skips."""
    times, starts = clock.times[rows], np.asarray(steps.starts)
    follows = np.ones(len(rows), bool)
    follows[starts] = False
    follows, ends = follows[1:], np.cumsum(steps.lengths) - 1
    calendar = known if clock.kind == "dates" else None
    if clock.kind == "dates" and not known:
        found = find_calendar(times, follows, clock.zone)
        calendar = found and replace(found, style=clock.style)
    if calendar:
        exact = calendar.locate(times, clock.is_utc)
    else:
        exact = np.minimum((times - times.min()) / (usual_step(times, follows) or 1), 1e18)
    apart = np.where(follows, np.diff(exact), 1)
    whole = np.maximum(1, np.round(apart))
    is_off = np.abs(apart - whole) >= SLACK
    if calendar and np.any(np.diff(times)[follows] <= 0):
        # If the hour repeated in autumn counts as steps, filling the hour skipped in spring would
        # add an hour each year, and shift the daily season.
        is_hour = np.isclose((whole - 1) * calendar.interval, HOUR)
        whole[is_hour & _clocks_may_change(times[:-1] + calendar.interval)] = 1
    skipped, within = whole.sum() + 1 - len(rows), apart[follows]
    is_uneven = is_off.sum() > (1 - REGULAR_SHARE) * len(within)
    if known and calendar:
        _check_grid(table, known, rows, exact, within, usual_step(times, follows))
        if skipped > max(len(rows), min(_MOST_SKIPPED, MAX_CELLS // len(table.columns))):
            raise InputError(f"the rows skip {skipped:,.0f} steps. Give only those after the gap")
        if clock.zone and not known.zone:
            notes.append("The model's dates have no zone, so these times are taken in UTC.")
    elif (is_uneven and not calendar) or skipped > len(rows):
        is_single = np.abs(apart - 1) < SLACK
        place = table.place(rows[np.argmin(is_single) + 1])
        notes.append(f"Times are unevenly spaced (first at {place}); each row is one step.")
        if not calendar or np.mean(is_single[follows]) < REGULAR_SHARE:
            calendar, exact = None, np.unique(times, return_inverse=True)[1].astype(np.float64)
        whole, skipped = np.ones(len(apart)), -1
    if clock.kind == "dates" and not calendar and len(within):
        notes.append("No calendar fits the dates, so forecasts are numbered by step.")
    last = np.round(exact[ends])
    off = (exact[ends] - last) * (np.abs(exact[ends] - last) > 0.05)
    shifts = np.round(off * calendar.interval, 6) if calendar and off.any() else None
    if skipped < 0:
        positions = np.round(exact).astype(np.int64)
        return replace(steps, calendar=calendar, positions=positions, shifts=shifts), rows
    if (is_off := is_off & (np.diff(times) > 0)).any():
        notes.append(
            f"Rounded to whole steps: {counted(is_off.sum(), 'interval')} (first before "
            f"{table.place(rows[is_off.argmax() + 1])})."
        )
    if skipped:
        place = table.place(rows[np.argmax(whole > 1) + 1])
        notes.append(
            f"A time is skipped before {place}. Skipped times count as missing steps: "
            f"{skipped:,.0f} in all."
        )
    places = np.append(0, np.cumsum(whole)).astype(np.int64)
    spaced = np.full(places[-1] + 1, SKIPPED)
    spaced[places] = rows
    # Counting back from each series' end keeps its forecast right even if its clock has drifted.
    lengths = places[ends] - places[starts] + 1
    positions = np.arange(len(spaced)) + np.repeat(last.astype(np.int64) - places[ends], lengths)
    return replace(
        steps,
        values=np.empty((len(spaced), 0)),
        starts=tuple(places[starts].tolist()),
        calendar=calendar,
        positions=positions,
        shifts=shifts,
    ), spaced


def _check_grid(
    table: Table, known: Calendar, rows: Integers, exact: Floats, apart: Floats, seconds: float
) -> None:
    """Refuse new data whose times are not those of a model's steps."""
    is_off = np.abs(exact - np.round(exact)) > 0.01
    if len(known.slots) > 1 and not known.offset and is_off.any():
        raise InputError(
            f"the time at {table.place(rows[is_off.argmax()])} is not on the model's calendar, "
            f"which has {known.phrase}. Remove the row, or tune a model on such data"
        )
    usual = np.quantile(apart[apart > 0], 0.25) if np.any(apart > 0) else 1
    # Among very few rows, a long interval may as well be a gap.
    if usual < 1 - SLACK or (usual > 1 + SLACK and len(apart) > 2):
        raise InputError(
            f"the rows are {duration(seconds)} apart, but the model's steps are {known.phrase} "
            "apart. Resample the data, or tune a model on it"
        )


data_caches.append(arrange.cache_clear)
