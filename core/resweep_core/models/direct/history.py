"""The series that a direct forecaster has seen, and how newer data joins them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.calendar import Calendar
from resweep_core.datasets.dataset import Dataset, Label
from resweep_core.datasets.panel import Panel
from resweep_core.errors import InputError
from resweep_core.wording import counted, quoted

_MOST_SEPARATE_COLUMNS = 4
_LEAST_REPEATED = 16


class Series(NamedTuple):
    label: Label
    id: int
    """Its number in the fitted model, or -1 for a series that the model was not fitted to."""
    calendar: Calendar | None
    start: int
    """The position of its first step."""
    values: Floats
    """[steps, columns]"""

    @property
    def stop(self) -> int:
        return self.start + len(self.values)

    def time(self, position: int) -> str:
        return self.calendar.format(self.calendar.times(position))[0] if self.calendar else ""

    def named(self, text: str) -> str:
        return text if self.label is None else f"{text} of series {quoted(str(self.label))}"


def series_of(dataset: Dataset) -> list[Series]:
    pieces = np.split(dataset.values, dataset.starts[1:])
    return [
        Series(label, id, dataset.calendar_of(id), start, values)
        for id, (label, start, values) in enumerate(
            zip(dataset.labels, dataset.origins.tolist(), pieces, strict=True)
        )
    ]


class Roles(NamedTuple):
    """How many columns are targets, then further inputs, and then known inputs."""

    targets: int
    inputs: int
    known: int

    @property
    def groups(self) -> list[list[int]]:
        """The targets that share a model. Many columns are taken as series of one quantity."""
        if self.targets <= _MOST_SEPARATE_COLUMNS or self.inputs or self.known:
            return [[column] for column in range(self.targets)]
        return [list(range(self.targets))]

    def observed_steps(self, series: Series) -> int:
        """Count the steps before any last rows that only give the known inputs in advance."""
        if not self.known:
            return len(series.values)
        rows = np.nonzero(~np.isnan(series.values[:, : self.targets]))[0]
        return int(rows[-1]) + 1 if rows.size else len(series.values)

    def panels(self, series: Sequence[Series], training: Integers, fitted: int) -> list[Panel]:
        """Make a panel for each group, column after column. `fitted` series have an id."""
        values = np.vstack([each.values for each in series])
        lengths, starts, ids = np.array([(len(s.values), s.start, s.id) for s in series]).T
        inputs, known = np.split(values[:, self.targets :], [self.inputs], axis=1)
        return [
            Panel(
                values[:, group].T.flatten(),
                np.append(0, np.cumsum(np.tile(lengths, len(group)))),
                np.tile(starts, len(group)),
                np.tile(known, (len(group), 1)),
                np.tile(inputs, (len(group), 1)),
                np.where(ids < 0, -1, ids + fitted * np.arange(len(group))[:, None]).ravel(),
                np.tile(training, len(group)),
            )
            for group in self.groups
        ]


class Joined(NamedTuple):
    series: Series
    given: int
    """The step of `series` at which the newer data begins."""
    unseen: int
    """The step from which the model has not seen it."""
    note: str | None = None


def join(old: Series | None, new: Series, memory: int, keeps_all: bool = False) -> Joined:
    """Lay newer data over a series, which then ends where that data does.

    Data with no dates follows on, unless it repeats the series from its start. After a long gap
    the newer data stands alone, and must have `memory` steps. With `keeps_all` nothing is dropped.
    """
    if old is None:
        return Joined(new._replace(id=-1), 0, 0)
    new = (
        new._replace(id=old.id, label=old.label, calendar=new.calendar or old.calendar)
        if new.calendar
        else _undated(old, new)
    )
    gap = max(new.start - old.stop, old.start - new.stop)
    if gap > (10 * len(old.values) if keeps_all else max(2, memory // 10)):
        where = (
            f"{new.named('data')} starts at {new.time(new.start)}, and what the model has seen "
            f"ends at {old.time(old.stop - 1)}"
        )
        if len(new.values) < memory:
            raise InputError(
                f"the {where}. Give the rows from {old.time(old.stop)} on, or at least {memory:,} "
                f"steps for the model to start afresh from; there are {len(new.values):,}"
            )
        return Joined(new, 0, 0, f"The {where}: the model starts afresh.")
    start = min(old.start, new.start)
    values = np.full((max(old.stop, new.stop) - start, old.values.shape[1]), np.nan)
    values[old.start - start : old.stop - start] = old.values
    overlap = values[new.start - start : new.stop - start]
    np.copyto(overlap, new.values, where=~np.isnan(new.values))
    series = new._replace(start=start, values=values if keeps_all else values[: new.stop - start])
    skipped = f"{counted(gap, 'step')} before the {new.named('new data')} count as missing."
    return Joined(series, new.start - start, old.stop - start, skipped if gap > 0 else None)


def _undated(old: Series, new: Series) -> Series:
    shared = min(len(old.values), len(new.values))
    first, again = old.values[:shared], new.values[:shared]
    is_repeat = shared >= _LEAST_REPEATED and np.array_equal(first, again, equal_nan=True)
    # A series that is exactly periodic may start again in the same way and still be new.
    is_repeat = is_repeat and len(new.values) >= len(old.values)
    return old._replace(start=old.start if is_repeat else old.stop, values=new.values)
