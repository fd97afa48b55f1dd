"""Choosing the columns that a model is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.dataset import Dataset
from resweep_core.errors import InputError
from resweep_core.io.markers import Declared, screen, worded
from resweep_core.io.table import Table
from resweep_core.io.timeline import SKIPPED, arrange, find_calendar
from resweep_core.wording import listed, quoted

_NAMES_SHOWN = 20
_DOUBTS_SHOWN = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class Selection(Dataset):
    """The dataset made from some columns of a table, and how it was made."""

    notes: tuple[str, ...]
    """What was chosen, skipped and rearranged."""
    series: int | None
    """The position of the column that tells the series apart."""
    rows: Integers
    """The table's row for each step; -1 for a time that the file skips."""


def select(
    table: Table,
    columns: Sequence[int | str] | None = None,
    missing: Sequence[float | str] = (),
    series: int | str | None = None,
    real: Sequence[float] = (),
) -> Selection:
    """Make a dataset of columns given by header or position, or by default of all measurements.

    Selections with the same `series` have the same steps. Raises InputError, whose path is
    `missing`, `series`, or empty when the choice of columns is at fault.
    """
    wanted = None if columns is None else tuple(columns)
    return _select(table, wanted, Declared.of(missing, real), series)


@lru_cache(maxsize=8)
def _select(
    table: Table,
    columns: tuple[int | str, ...] | None,
    declared: Declared,
    series: int | str | None,
) -> Selection:
    series_position = None if series is None else _find(table, series, "series")
    if columns is None:
        positions, notes = _measurements(table, declared, series_position)
    else:
        positions, notes = [_find(table, column) for column in columns], []
    timeline = arrange(table, series_position)
    values = np.empty((len(timeline.rows), len(positions)))
    doubts = []
    for index, position in enumerate(positions):
        column = table.columns[position]
        if not column.is_numeric:
            held = f"text such as {quoted(column.labels[0])}" if column.labels else "times"
            raise InputError(f"column {quoted(column.name)} holds {held}, not numbers")
        screened = screen(table, position, declared)
        doubts += screened.doubts
        values[:, index] = screened.values[timeline.rows]
        if not screened.doubts and np.isnan(screened.values).all():
            raise InputError(f"every value of column {quoted(column.name)} is missing")
    if texts := worded(doubts):
        more = len(texts) - _DOUBTS_SHOWN
        rest = [f"{more:,} more of this kind"] if more > 0 else []
        raise InputError(". Also, ".join(texts[:_DOUBTS_SHOWN] + rest), "missing")
    values[timeline.rows == SKIPPED] = np.nan
    names = tuple(table.names[position] for position in positions)
    notes += timeline.notes + _missing_notes(names, values)
    for array in (values, timeline.rows):
        array.setflags(write=False)
    calendar = find_calendar(table, timeline, series is None)
    return Selection(
        names,
        values,
        timeline.starts,
        calendar,
        notes=tuple(notes),
        series=series_position,
        rows=timeline.rows,
    )


def _find(table: Table, column: int | str, path: str = "") -> int:
    """A column's position, from its header (in any letter case) or its position."""
    names = table.names
    if isinstance(column, str):
        if column in names:
            return names.index(column)
        folded = [name.casefold() for name in names]
        wanted = column.strip().casefold()
        if folded.count(wanted) == 1:
            return folded.index(wanted)
        if not (wanted.isdecimal() and len(wanted) < 10):
            near = get_close_matches(wanted, folded, 1) or [n for n in folded if wanted in n]
            hint = f"did you mean {quoted(names[folded.index(near[0])])}? " if near else ""
            known = listed(map(quoted, names), len(names), _NAMES_SHOWN)
            raise InputError(
                f"there is no column {quoted(column)}; {hint}the file has {known}", path
            )
    if not 0 <= int(column) < len(names):
        raise InputError(f"there is no column {column}: positions are 0 to {len(names) - 1}", path)
    return int(column)


def _measurements(
    table: Table, declared: Declared, series: int | None
) -> tuple[list[int], list[str]]:
    """The columns that hold measurements, and a note of the choice."""
    chosen, skipped = [], []
    for position, column in enumerate(table.columns):
        if position == series:
            continue
        reason: str | None = None if column.kind == "number" else column.kind
        if reason is None:
            screened = screen(table, position, declared)
            distinct = np.unique(screened.values[~np.isnan(screened.values)])
            if len(distinct) == 0 or (len(distinct) == 1 and not screened.doubts):
                reason = "constant" if len(distinct) else "empty"
        if reason is None:
            chosen.append(position)
        else:
            skipped.append(f"{quoted(column.name)} ({reason})")
    left_out = listed(skipped, len(skipped), _NAMES_SHOWN)
    if not chosen:
        raise InputError(f"no column looks like a measurement: {left_out}. Name the columns to use")
    names = listed(
        (quoted(table.names[position]) for position in chosen), len(chosen), _NAMES_SHOWN
    )
    return chosen, [f"Chose {names}." + (f" Skipped {left_out}." if skipped else "")]


def _missing_notes(names: tuple[str, ...], values: Floats) -> list[str]:
    counts = np.isnan(values).sum(axis=0)
    holes = [f"{count:,} in {quoted(n)}" for n, count in zip(names, counts, strict=True) if count]
    return [f"Missing values: {listed(holes, len(holes), _NAMES_SHOWN)}."] if holes else []
