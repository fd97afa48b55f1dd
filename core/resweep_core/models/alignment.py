"""Aligning one series of newer data in time with what a model has already seen."""

from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.datasets.calendar import SLACK, Calendar
from resweep_core.datasets.dataset import Dataset
from resweep_core.errors import InputError
from resweep_core.wording import counted


class LastStep(NamedTuple):
    """The time of the last step that a model has seen."""

    calendar: Calendar
    position: int

    def time(self, ahead: int = 0) -> str:
        return self.calendar.format(self.calendar.times(self.position + ahead))[0]


def continuation(
    new: Dataset, last: LastStep, memory: int, keep_seen: bool
) -> tuple[Floats, list[str]] | None:
    """Return the values from the step after `last` on and any notes, or None if they do not join.

    `memory` is the number of steps that the model needs to start afresh. With `keep_seen`, data
    that overlaps by that much does not join either, so that all of it gets an output.
    """
    skipped = _skipped(new, last)
    if skipped is None or (keep_seen and -skipped >= memory):
        return None
    if -len(new.values) <= skipped <= 0:
        note = f"Left out {counted(-skipped, 'step')} that the model has seen already."
        return new.values[-skipped:], [note] if skipped else []
    if 0 < skipped <= max(2, memory // 10):
        blanks = np.full((skipped, len(new.names)), np.nan)
        note = f"The data {_where(new, last)}: {counted(skipped, 'step')} between count as missing."
        return np.vstack([blanks, new.values]), [note]
    return None


def restart_note(new: Dataset, last: LastStep, memory: int) -> str:
    """Return the note for data that does not join, or refuse it if it is shorter than a washout."""
    if len(new.values) < memory:
        raise InputError(
            f"the data {_where(new, last)}. Give the rows from {last.time(1)} on, or at least "
            f"{memory:,} steps for the model to start afresh from; there are {len(new.values):,}"
        )
    return (
        f"The data {_where(new, last)}: the model starts afresh, and needs {memory:,} steps to "
        "settle."
    )


def values_after(new: Dataset, last: LastStep) -> Floats:
    """Return the values from the step after `last` on, which the data must cover."""
    skipped = _skipped(new, last)
    if skipped is None or skipped > 0:
        message = f"the data {_where(new, last)}. It must cover the steps from {last.time(1)} on"
        raise InputError(message)
    return new.values[-skipped:]


def _skipped(new: Dataset, last: LastStep) -> int | None:
    """Count the steps between the two, which is negative for an overlap and None if not whole."""
    assert new.calendar
    shift = new.calendar.times(last.position)[0] - last.calendar.times(last.position)[0]
    is_whole = abs(shift.total_seconds()) < SLACK * last.calendar.interval
    return int(new.origins[0]) - last.position - 1 if is_whole else None


def _where(new: Dataset, last: LastStep) -> str:
    assert new.calendar
    first = LastStep(new.calendar, int(new.origins[0])).time()
    return f"starts at {first}, and what the model has seen ends at {last.time()}"
