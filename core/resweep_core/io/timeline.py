"""From the rows of a file to steps in time: grouped by series, oldest first, evenly spaced."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.calendar import DAY, MONTH, SLACK, Calendar
from resweep_core.errors import InputError
from resweep_core.io.clock import evenly, find_moments
from resweep_core.io.table import Table
from resweep_core.wording import counted, quoted

SKIPPED = -1
"""In place of a row, for a time that the file skips."""
REGULAR_SHARE = 0.9
"""Of the intervals, that must be one step long. Working days, at 0.8, are steps as they stand."""


class Timeline(NamedTuple):
    rows: Integers
    """The table's row for each step."""
    starts: tuple[int, ...]
    notes: list[str]


def arrange(table: Table, series: int | None) -> Timeline:
    """Lay out the rows; `series` is the position of the column that tells recordings apart."""
    groups = [np.arange(table.rows)] if series is None else _groups(table, series)
    notes: dict[str, str] = {}
    if series is not None:
        notes["series"] = (
            f"Column {quoted(table.names[series])} tells {len(groups):,} series apart."
        )
    if len(table.clock):
        if series is None:
            _refuse_mixed_series(table)
        groups = [_spaced(table, _oldest_first(table, rows, notes), notes) for rows in groups]
    else:
        notes["unchecked"] = " ".join(_doubts_of_order(table, series))
    starts = np.cumsum([0] + [len(rows) for rows in groups[:-1]])
    rows = np.concatenate(groups)
    if skipped := int(np.sum(rows == SKIPPED)):
        notes["skipped"] += f" Skipped times count as missing steps: {skipped:,} in all."
    return Timeline(rows, tuple(starts.tolist()), list(filter(None, notes.values())))


def _groups(table: Table, series: int) -> list[Integers]:
    """The rows of each series, in the order in which the series first appear."""
    column = table.columns[series]
    _, keys = np.unique(table.values[:, series], return_inverse=True)
    unnamed = np.isnan(table.values[:, series])
    if column.stray_rows:
        _, words = np.unique(np.array(column.stray_cells, object), return_inverse=True)
        keys[list(column.stray_rows)] = -1 - words
        unnamed[list(column.stray_rows)] = False
    if unnamed.any():
        place = table.place(int(unnamed.argmax()))
        raise InputError(f"{place} names no series in column {quoted(column.name)}", "series")
    order = np.argsort(keys, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    if 2 * len(groups) > table.rows:
        raise InputError(
            f"column {quoted(column.name)} has {len(groups):,} different values in "
            f"{counted(table.rows, 'row')}, so it does not tell recordings apart",
            "series",
        )
    return sorted(groups, key=lambda rows: int(rows[0]))


def _doubts_of_order(table: Table, series: int | None) -> Iterator[str]:
    """Without a clock the file's order stands, even where a column hints at another."""
    for position, column in enumerate(table.columns):
        name, values = quoted(column.name), table.values[:, position]
        if column.kind == "counter" and np.all(np.diff(values) < 0):
            yield f"Column {name} counts down, but rows are taken in the file's order."
        elif column.labels and position != series and len(column.labels) > 1:
            if re.search(r"\b(19|20)\d\d", column.labels[0]):
                yield (
                    f"Column {name} seems to hold dates in an unknown spelling, so rows are taken "
                    "in the file's order, unchecked. Write dates as 2024-01-31."
                )
            elif (
                series is None
                and np.ptp(np.unique(values, return_counts=True)[1]) == 0
                and 10 * len(column.labels) <= table.rows
            ):
                yield f"If column {name} tells recordings apart, give it as the series."


def _refuse_mixed_series(table: Table) -> None:
    """Times that recur are several recordings if they start over, or if a label sets them apart."""
    times, moment = np.unique(table.clock, return_inverse=True)
    if len(times) > REGULAR_SHARE * table.rows:
        return
    intervals = np.diff(table.clock)
    starts_over = (intervals > 0).any() and (intervals < 0).any()
    culprit = None
    for position, column in enumerate(table.columns):
        labels, label = np.unique(table.values[:, position], return_inverse=True)
        # Numbers may also count the hours or half hours of a day.
        could_label = column.kind == "text" or (
            column.kind != "date" and len(labels) not in (24, 48, 96)
        )
        could_label = could_label and len(labels) * max(4, len(times)) <= 2 * table.rows
        if could_label and len(np.unique(moment * len(labels) + label)) == table.rows:
            culprit = column.name
            break
    if culprit is not None or starts_over:
        order = np.argsort(table.clock, kind="stable")
        at = int(np.argmax(np.diff(table.clock[order]) == 0))
        remedy = "" if culprit is None else f", probably {quoted(culprit)}"
        raise InputError(
            f"{table.place(order[at + 1])} has the same time as {table.place(order[at])}, and so "
            f"on: the file seems to hold several series. Give the column that tells them apart"
            f"{remedy}, as the series",
            "series",
        )


def _oldest_first(table: Table, rows: Integers, notes: dict[str, str]) -> Integers:
    intervals = np.diff(table.clock[rows])
    if np.sum(intervals < 0) > np.sum(intervals > 0):
        notes["reversed"] = "The newest row comes first, so the rows are taken in reverse."
        rows, intervals = rows[::-1], -intervals[::-1]
    if not (intervals <= 0).any():
        return rows
    place = table.place(rows[np.argmax(intervals <= 0) + 1])
    repeats = len(rows) - len(np.unique(table.clock[rows]))
    # When clocks go back, times recur in rows that are in their true order.
    if repeats and np.sum(intervals < 0) <= min(repeats, (1 - REGULAR_SHARE) * len(rows)):
        notes.setdefault(
            "repeats", f"Times recur (first at {place}); each row is one step of one series."
        )
        return rows
    notes.setdefault("sorted", f"Rows are out of order (first at {place}), and are sorted by time.")
    return rows[np.argsort(table.clock[rows], kind="stable")]


def _spaced(table: Table, rows: Integers, notes: dict[str, str]) -> Integers:
    """The rows with a blank for each skipped time, if the times are otherwise regular."""
    intervals = np.diff(table.clock[rows])
    if not (intervals > 0).any():
        return rows
    steps: Floats = intervals / np.median(intervals[intervals > 0])
    single = np.abs(steps - 1) < 0.25
    if np.all(single | (steps <= 0)):
        return rows
    place = table.place(rows[np.argmin(single | (steps <= 0)) + 1])
    steps = np.maximum(1, np.round(steps))
    if single.mean() < REGULAR_SHARE or steps.sum() > 2 * len(rows):
        notes.setdefault(
            "uneven", f"Times are unevenly spaced (first at {place}); each row is one step."
        )
        return rows
    positions = np.concatenate([[0], np.cumsum(steps)]).astype(np.int64)
    if positions[-1] < len(rows):
        return rows
    notes.setdefault("skipped", f"A time is skipped before {place}.")
    spaced = np.full(positions[-1] + 1, SKIPPED)
    spaced[positions] = rows
    return spaced


def find_calendar(table: Table, timeline: Timeline, is_one_series: bool) -> Calendar | None:
    """Return the calendar of the table's dates, or None unless they are evenly spaced."""
    moments = find_moments(table.columns, list(table.values.T))
    if not len(moments):
        return None
    times = moments[timeline.rows[timeline.rows != SKIPPED]]
    clock = evenly(times)
    intervals = np.diff(clock) * (1 if clock is times else MONTH)
    interval = round(float(np.median(intervals)), 6) if len(intervals) else 0
    single = np.abs(intervals - interval) < SLACK * interval
    if interval <= 0 or single.sum() < REGULAR_SHARE * np.sum(intervals > 0):
        return None
    days = (times // DAY).astype(np.int64).astype("M8[D]")
    latest_day = int((days - days.astype("M8[M]")).astype(np.int64).max()) + 1
    return Calendar(float(times[-1]) if is_one_series else None, interval, latest_day)
