"""Aligning newer data in time with what a model has already seen."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from resweep_core.arrays import Floats
from resweep_core.datasets.calendar import DAY, MONTH, SLACK, Calendar, as_times
from resweep_core.errors import InputError
from resweep_core.io.clock import find_moments
from resweep_core.io.limits import MAX_CELLS
from resweep_core.io.selection import Selection
from resweep_core.io.table import Table
from resweep_core.io.timeline import SKIPPED
from resweep_core.wording import counted

_UNITS = {"month": MONTH, "day": DAY, "hour": 3600, "minute": 60}
_MOST_SKIPPED = 10_000


class NewSeries(NamedTuple):
    """Values to feed a model, a row per step."""

    values: Floats
    calendar: Calendar | None
    """The model's calendar after it has been fed these values."""
    notes: tuple[str, ...] = ()


def spaced(values: Floats, times: Floats, known: Calendar) -> NewSeries:
    """One recording's rows at a model's interval, with a blank for each skipped time."""
    interval = known.interval
    apart = np.diff(times) / interval
    usual = float(np.median(apart[apart > 0])) if (apart > 0).any() else 1
    # Among very few rows, a long interval may as well be a gap.
    if usual < 1 - SLACK or (usual > 1 + SLACK and len(apart) > 2):
        raise InputError(
            f"the rows are {_span(usual * interval)} apart, but the model's steps are "
            f"{_span(interval)} apart. Resample the data, or tune a model on it"
        )
    positions = np.cumsum([0, *np.maximum(1, np.round(apart))]).astype(np.int64)
    skipped = int(positions[-1]) + 1 - len(values)
    if skipped > max(len(values), min(_MOST_SKIPPED, MAX_CELLS // values.shape[1])):
        raise InputError(f"the rows skip {skipped:,} steps. Give only those after the long gap")
    steps = np.full((positions[-1] + 1, values.shape[1]), np.nan)
    steps[positions] = values
    return NewSeries(steps, known._replace(end=float(times[-1])))


def recordings(table: Table, selection: Selection, calendar: Calendar | None) -> list[NewSeries]:
    """Each series of a selection. It has a calendar only if both it and the model have dates."""
    moments = find_moments(table.columns, list(table.values.T))
    pieces = np.split(selection.values, selection.starts[1:])
    if calendar is None or not len(moments):
        return [NewSeries(values, None) for values in pieces]
    return [
        spaced(values[rows != SKIPPED], moments[rows[rows != SKIPPED]], calendar)
        for values, rows in zip(pieces, np.split(selection.rows, selection.starts[1:]), strict=True)
    ]


def join(new: NewSeries, known: Calendar, memory: int, keep_seen: bool) -> NewSeries:
    """What to feed a model that has seen a series up to `known`, and remembers `memory` steps.

    Data long enough to replace that memory may lie anywhere in time. With `keep_seen`, such
    data is fed whole even where it overlaps.
    """
    values, (skipped, is_on_step, where) = new.values, _start(new, known)
    seen = -skipped
    if is_on_step and 0 <= seen <= len(values) and not (keep_seen and seen >= memory):
        note = f"Left out {counted(seen, 'step')} that the model has seen already."
        return new._replace(values=values[seen:], notes=(note,) if seen else ())
    if is_on_step and 0 < skipped <= max(2, memory // 10):
        blanks = np.full((skipped, values.shape[1]), np.nan)
        note = f"The data {where}: {counted(skipped, 'step')} between count as missing."
        return new._replace(values=np.vstack([blanks, values]), notes=(note,))
    if len(values) < memory:
        raise InputError(
            f"the data {where}. Give the rows from {_time(known.at(1))} on, or at least "
            f"{memory:,} steps for the model to start afresh from; there are {len(values):,}"
        )
    note = f"The data {where}: the model starts afresh, and needs {memory:,} steps to settle."
    return new._replace(notes=(note,))


def following(new: NewSeries, known: Calendar) -> Floats:
    """The values from the step after `known` on."""
    skipped, is_on_step, where = _start(new, known)
    if skipped > 0 or not is_on_step:
        raise InputError(f"the data {where}. It must cover the steps from {_time(known.at(1))} on")
    return new.values[-skipped:]


def _start(new: NewSeries, known: Calendar) -> tuple[int, bool, str]:
    """The steps between the two (negative for an overlap), whether they are whole, and in words."""
    assert new.calendar
    assert known.end is not None
    first = float(new.calendar.at(1 - len(new.values)))
    skipped = (first - known.end) / known.interval - 1
    where = f"starts at {_time(first)}, and what the model has seen ends at {_time(known.end)}"
    return round(skipped), abs(skipped - round(skipped)) < SLACK, where


def _time(seconds: ArrayLike) -> str:
    return str(as_times(seconds))


def _span(seconds: float) -> str:
    unit, size = next((each for each in _UNITS.items() if seconds >= each[1]), ("second", 1))
    return f"{seconds / size:.3g} {unit}{'' if seconds == size else 's'}"
