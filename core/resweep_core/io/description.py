"""What `resweep inspect` shows of a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.errors import InputError
from resweep_core.io.column import Column
from resweep_core.io.markers import Declared, screen, worded
from resweep_core.io.table import Table
from resweep_core.io.timeline import arrange

IN_DOUBT = "Counted as missing here, and refused by a sweep"
"""How the note on a value in doubt begins."""


def describe(
    table: Table, missing: Sequence[float | str] = (), real: Sequence[float] = ()
) -> dict[str, Any]:
    """Return `{rows, columns: [{name, kind, missing, first, last, mean}], notes}`, as strict JSON.

    A value that may be a marker counts as missing, and gets a note.
    """
    declared = Declared.of(missing, real)
    columns, doubts = [], []
    for position, column in enumerate(table.columns):
        values = table.values[:, position]
        if column.is_numeric:
            values, found = screen(table, position, declared)
            doubts += found
        columns.append(_summary(column, values))
    notes = [*table.notes, *(f"{IN_DOUBT}: {text}." for text in worded(doubts))]
    try:
        notes += arrange(table, None).notes
    except InputError as error:
        notes.append(f"{error.message[0].upper()}{error.message[1:]}.")
    return {"rows": table.rows, "columns": columns, "notes": notes}


def _summary(column: Column, values: Floats) -> dict[str, Any]:
    present = values[~np.isnan(values)]
    has_mean = len(present) > 0 and column.is_numeric
    return {
        "name": column.name,
        "kind": column.kind,
        "missing": len(values) - len(present),
        "first": _cell(column, present[0]) if len(present) else None,
        "last": _cell(column, present[-1]) if len(present) else None,
        # Dividing first keeps the sum of the largest numbers finite.
        "mean": float(np.sum(present / len(present))) if has_mean else None,
    }


def cell_of(table: Table, row: int, position: int) -> float | str:
    """One cell, much as the file has it."""
    column = table.columns[position]
    if row in column.stray_rows:
        return column.stray_cells[column.stray_rows.index(row)]
    cell = _cell(column, table.values[row, position])
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _cell(column: Column, value: float) -> float | str:
    if column.kind == "text":
        return column.labels[int(value)]
    if column.is_numeric:
        return float(value)
    moment = np.datetime64(round(value * 1000), "ms")
    if column.time_of_day:
        return str(moment).partition("T")[2].removesuffix(".000")
    return str(np.datetime_as_string(moment, unit="auto"))
