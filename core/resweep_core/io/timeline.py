"""Arranging a table's rows as steps in time: grouped by series, oldest first, evenly spaced."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Integers
from resweep_core.caching import data_caches
from resweep_core.datasets.calendar import Calendar
from resweep_core.datasets.dataset import Dataset, Label
from resweep_core.errors import InputError
from resweep_core.io.clock import find_clock
from resweep_core.io.gaps import fill_skipped_times
from resweep_core.io.options import is_file_order
from resweep_core.io.ordering import notes_on_order, sort_by_time
from resweep_core.io.table import Table
from resweep_core.wording import quoted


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
    """Arrange the rows as steps. Dates go on the `known` calendar, or else on an inferred one."""
    at, labels, keys = _series(table, series)
    name = None if at is None else table.names[at]
    notes = []
    if name and len(labels) > 1:
        notes.append(f"Column {quoted(name)} tells {len(labels):,} series apart.")
    rows, clock = np.argsort(keys, kind="stable"), None
    is_unordered = is_file_order(time)
    named = None if time is None or is_unordered else table.find(time, "time")
    if not is_unordered:
        clock = find_clock(table, named, at, rows, np.diff(keys[rows]) == 0)
        notes += [] if clock else notes_on_order(table, at)
    if clock and named is None and sum(column.in_seconds for column in table.columns) > 1:
        used = quoted(table.names[clock.column])
        notes.append(f"Of the columns of dates, {used} is the time. For another, give the `time`.")
    if clock:
        rows, clock = sort_by_time(table, clock, keys, rows, notes)
    keys = keys[rows]
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    steps = Dataset((), np.empty((len(rows), 0)), tuple(starts.tolist()), None, labels, name)
    if clock:
        steps, rows = fill_skipped_times(table, clock, steps, rows, known, notes)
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


data_caches.append(arrange.cache_clear)
