"""Putting a table together from columns that have been read."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.errors import InputError
from resweep_core.io.column_types import number_kind
from resweep_core.io.table import Column, Table
from resweep_core.wording import quoted

NO_LINES: Integers = np.zeros(0, np.int64)


class Parsed(NamedTuple):
    column: Column
    values: Floats
    notes: tuple[str, ...] = ()


def numbers(name: str, values: Floats) -> Parsed:
    """Make a column of numbers. An infinite value counts as a cell with no number."""
    rows = np.flatnonzero(np.isinf(values))
    cells = tuple(map(str, values[rows].tolist()))
    column = Column(name, stray_rows=tuple(rows.tolist()), stray_cells=cells)
    return Parsed(column, np.where(np.isinf(values), np.nan, values))


def build_table(
    parsed: Sequence[Parsed], lines: Integers = NO_LINES, notes: Sequence[str] = ()
) -> Table:
    """Give each column a unique name, and classify it as a measurement, date or counter."""
    if not parsed or not len(parsed[0].values):
        raise InputError("the file has no rows")
    notes = [*notes, *(note for entry in parsed for note in entry.notes)]
    columns: dict[str, Column] = {}
    for position, (column, values, _) in enumerate(parsed):
        if column.kind == "number" and len(parsed) > 1:
            kind = number_kind(column.name, values, position)
            column = replace(
                column, kind="counter" if column.is_index and kind == "number" else kind
            )
        if column.in_seconds:  # Python's dates end with the years 1 and 9999.
            values[(values < -6.2e10) | (values > 2.53e11)] = np.nan
        name = column.name or str(position)
        while name in columns:
            name += f" ({position})"
            notes.append(f"A column's name recurs; column {position} is called {quoted(name)}.")
        columns[name] = replace(column, name=name)
    values = np.stack([entry.values for entry in parsed], axis=1)
    return Table(tuple(columns.values()), values, lines, tuple(notes))
