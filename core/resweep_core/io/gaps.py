"""Placing rows on a regular grid of times, with a missing step for each time that is skipped."""

from dataclasses import replace

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.calendar import HOUR, SLACK, Calendar, duration
from resweep_core.datasets.dataset import Dataset
from resweep_core.datasets.frequency import REGULAR_SHARE, find_calendar, usual_step
from resweep_core.errors import InputError
from resweep_core.io.clock import Clock
from resweep_core.io.limits import MAX_CELLS
from resweep_core.io.ordering import clocks_may_change
from resweep_core.io.table import Table
from resweep_core.wording import counted

SKIPPED = -1
"""The row number of a step whose time the file skips."""
_MAX_SKIPPED = 10_000


def fill_skipped_times(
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
        whole[is_hour & clocks_may_change(times[:-1] + calendar.interval)] = 1
    skipped, within = whole.sum() + 1 - len(rows), apart[follows]
    is_uneven = is_off.sum() > (1 - REGULAR_SHARE) * len(within)
    if known and calendar:
        _check_grid(table, known, rows, exact, within, usual_step(times, follows))
        if skipped > max(len(rows), min(_MAX_SKIPPED, MAX_CELLS // len(table.columns))):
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
