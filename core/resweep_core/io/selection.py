"""Making a dataset from the columns of a table that a model is given."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.caching import data_caches
from resweep_core.datasets.calendar import Calendar
from resweep_core.datasets.dataset import Categories, Dataset, indicator
from resweep_core.errors import InputError
from resweep_core.io.gaps import SKIPPED
from resweep_core.io.limits import check_shape
from resweep_core.io.markers import Declared, Suspect, describe_suspects, mask_markers
from resweep_core.io.options import NO_OPTIONS, DataOptions
from resweep_core.io.table import NAMES_SHOWN, Table
from resweep_core.io.timeline import Timeline, arrange
from resweep_core.wording import listed, quoted

_SUSPECTS_SHOWN = 3
_MAX_CATEGORIES = 100


def select(
    table: Table,
    columns: Sequence[int | str] | None = None,
    options: DataOptions = NO_OPTIONS,
    categories: Categories | None = None,
    calendar: Calendar | None = None,
) -> Dataset:
    """Make a dataset of columns given by header or position, or by default of all measurements.

    Text is refused unless `categories` is given. A text column then gets an indicator for each of
    its labels there, or else for each that it holds. Any other label is 0 in all of them. Raises
    InputError, whose path is the option at fault, or empty for the choice of columns.
    """
    wanted = None if columns is None else tuple(columns)
    known = None if categories is None else tuple(categories.items())
    return _select(table, wanted, options, known, calendar)


@lru_cache(maxsize=8)
def _select(
    table: Table,
    columns: tuple[int | str, ...] | None,
    options: DataOptions,
    known: tuple[tuple[str, tuple[str, ...]], ...] | None,
    calendar: Calendar | None,
) -> Dataset:
    declared = Declared.of(options.missing, options.real)
    steps, rows, _ = timeline = arrange(table, options.series, options.time, calendar)
    notes: list[str] = []
    columns = columns or _measurements(table, declared, timeline, notes)
    names, blocks, missing_counts, suspects = [], [], [], list[Suspect]()
    given, categories = dict(known or ()), {}
    for wanted in columns:
        at = table.find(wanted)
        column = table.columns[at]
        if wanted in given or (known == () and column.kind == "text"):
            name = str(wanted) if wanted in given else column.name
            categories[name], block = _indicators(table, at, declared, given.get(name), notes)
            names += [indicator(name, label) for label in categories[name]]
        elif column.is_numeric:
            values, found = mask_markers(table, at, declared)
            if not found and np.isnan(values).all():
                raise InputError(f"every value of column {quoted(column.name)} is missing")
            block, names, suspects = values[:, None], [*names, column.name], suspects + found
        else:
            held = f"text such as {quoted(column.labels[0])}" if column.labels else "times"
            raise InputError(f"column {quoted(column.name)} holds {held}, not numbers")
        blocks.append(np.where((rows == SKIPPED)[:, None], np.nan, block[rows]))
        if count := np.isnan(blocks[-1][:, 0]).sum():
            missing_counts.append(f"{count:,} in {quoted(column.name)}")
    if texts := describe_suspects(suspects):
        more = len(texts) - _SUSPECTS_SHOWN
        rest = [f"{more:,} more of this kind"] if more > 0 else []
        raise InputError(". Also, ".join(texts[:_SUSPECTS_SHOWN] + rest), "missing")
    notes += steps.notes
    notes += (
        [f"Missing values: {listed(missing_counts, len(missing_counts), NAMES_SHOWN)}."]
        if missing_counts
        else []
    )
    values = np.hstack(blocks)
    values.setflags(write=False)
    return replace(
        steps, names=tuple(names), values=values, categories=categories, notes=tuple(notes)
    )


def _indicators(
    table: Table, at: int, declared: Declared, known: tuple[str, ...] | None, notes: list[str]
) -> tuple[tuple[str, ...], Floats]:
    """Return a text column's categories, and a column of 0 and 1 for each."""
    name, (cells, codes) = quoted(table.names[at]), table.factorize(at)
    held = {str(cell) for cell in cells if str(cell).casefold() not in declared.words}
    labels = known or tuple(sorted(held))
    if not 0 < len(labels) <= _MAX_CATEGORIES:
        raise InputError(
            f"column {name} holds {len(labels):,} different texts, and an input may have 1 to "
            f"{_MAX_CATEGORIES} categories"
        )
    check_shape(table.rows, len(labels))
    if unseen := sorted(held - set(labels)):
        shown = listed(map(quoted, unseen), len(unseen))
        notes.append(f"Column {name} holds {shown}, unseen in training: no category is set there.")
    by_cell = [[str(cell) == label for label in labels] for cell in cells]
    block = np.array([*by_cell, [0] * len(labels)], np.float64)
    block[[*(str(cell) not in held for cell in cells), True]] = np.nan
    return labels, block[codes]


def _measurements(
    table: Table, declared: Declared, timeline: Timeline, notes: list[str]
) -> tuple[int, ...]:
    """Choose the columns that hold measurements, and note the choice."""
    steps, rows, used = timeline
    chosen, skipped = [], []
    for at, column in enumerate(table.columns):
        reason: str | None = None if column.kind == "number" else column.kind
        if reason is None:
            values, suspects = mask_markers(table, at, declared)
            if np.isnan(values).all():
                reason = "empty"
            elif np.nanmin(values) == np.nanmax(values) and not suspects:
                reason = "constant"
            elif steps.series_name and _counts_steps(values, rows, steps.starts):
                reason = "counter"
        if at not in used and reason:
            skipped.append(f"{quoted(column.name)} ({reason})")
        elif at not in used:
            chosen.append(at)
    left_out = listed(skipped, len(skipped), NAMES_SHOWN)
    if not chosen:
        raise InputError(f"no column looks like a measurement: {left_out}. Name the columns to use")
    names = listed((quoted(table.names[at]) for at in chosen), len(chosen), NAMES_SHOWN)
    notes.append(f"Chose {names}." + (f" Skipped {left_out}." if skipped else ""))
    return tuple(chosen)


def _counts_steps(values: Floats, rows: Integers, starts: tuple[int, ...]) -> bool:
    """Whether a column rises by one at each step of every series."""
    changes = np.diff(np.where(rows == SKIPPED, np.nan, values[rows]), prepend=np.nan)
    changes[list(starts)] = np.nan
    return bool(np.sum(changes == 1) == np.isfinite(changes).sum() >= 5)


data_caches.append(_select.cache_clear)
