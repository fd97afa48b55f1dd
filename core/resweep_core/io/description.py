"""What `resweep inspect` shows of a table, and what a sweep records of it."""

from typing import Any

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.calendar import as_times, format_times
from resweep_core.datasets.dataset import Dataset
from resweep_core.datasets.holdout import default_steps, forecast_split
from resweep_core.datasets.splits import PARTS, Split
from resweep_core.errors import InputError
from resweep_core.io.case_tables import CASE, holds_cases
from resweep_core.io.column_types import numeric_dates
from resweep_core.io.markers import Declared, describe_suspects, mask_markers
from resweep_core.io.options import NO_OPTIONS, DataOptions
from resweep_core.io.table import NAMES_SHOWN, Table
from resweep_core.io.timeline import arrange

SUSPECTED_MARKER = "Counted as missing here, and refused by a sweep"
"""The start of the note on a value that may be a marker of a missing one."""


def describe(
    table: Table,
    options: DataOptions = NO_OPTIONS,
    split: Split | None = None,
    ahead: int | None = None,
) -> dict[str, Any]:
    """Return the `rows`, `columns`, `series`, `calendar`, `parts` and `notes`, as strict JSON.

    The parts are those of `split`, or else those of a direct forecast of `ahead` steps. What a
    sweep would refuse is a note.
    """
    declared = Declared.of(options.missing, options.real)
    is_of_cases = not (options.series or options.missing or split) and holds_cases(table)
    columns, suspects = [], []
    for at, column in enumerate(table.columns):
        values, found = (
            mask_markers(table, at, declared)
            if column.is_numeric and not is_of_cases
            else (table.values[:, at], [])
        )
        columns.append(_summary(table, at, values))
        suspects += found
    notes = [
        *table.notes,
        *(f"{SUSPECTED_MARKER}: {text}." for text in describe_suspects(suspects)),
    ]
    description = {"rows": table.rows, "columns": columns, "notes": notes}
    try:
        steps = arrange(table, CASE if is_of_cases else options.series, options.time).steps
    except InputError as error:
        notes.append(_sentence(error))
        return description | {"series": None, "calendar": None, "parts": []}
    notes += steps.notes
    lengths, calendar = np.array(steps.lengths), steps.calendar
    ahead = ahead or default_steps(lengths, calendar.seasons() if calendar else ())
    try:
        split = None if is_of_cases else split or forecast_split(steps, ahead, options.hold_out)
    except InputError as error:
        notes.append(_sentence(error))
    return description | {
        "series": {
            "column": steps.series_name,
            "count": len(lengths),
            "labels": list(steps.labels[:NAMES_SHOWN]) if steps.series_name else [],
            "shortest": int(lengths.min()),
            "longest": int(lengths.max()),
        },
        "calendar": calendar
        and {"interval": calendar.phrase, "zone": calendar.zone, "seasons": [*calendar.seasons()]}
        | _span(steps, 0 * lengths, lengths),
        "parts": [] if split is None else _parts(steps, split),
    }


def describe_columns(table: Table) -> list[dict[str, Any]]:
    """Return the `columns` of `describe`, with every number taken as it stands."""
    return [_summary(table, at, values) for at, values in enumerate(table.values.T)]


def _sentence(error: InputError) -> str:
    return f"{error.message[0].upper()}{error.message[1:]}."


def _parts(steps: Dataset, split: Split) -> list[dict[str, Any]]:
    begins = np.maximum(np.pad(split.ends[:, :2], ((0, 0), (1, 0))), split.washout)
    return [
        {"name": name.removesuffix("_steps"), "steps": split.sizes[name]}
        | {"series": int(np.sum(stop > begin))}
        | _span(steps, begin, stop)
        for name, begin, stop in zip(PARTS, begins.T, split.ends.T, strict=False)
    ]


def _span(steps: Dataset, begin: Integers, stop: Integers) -> dict[str, Any]:
    """Return the first and last time of the given ranges of steps, or their numbers from 1."""
    begin, stop, starts = (np.asarray(each)[stop > begin] for each in (begin, stop, steps.starts))
    if steps.calendar is None or steps.positions is None:
        return {"first": int(begin.min()) + 1, "last": int(stop.max())}
    span = [steps.positions[starts + begin].min(), steps.positions[starts + stop - 1].max()]
    first, last = steps.calendar.format(steps.calendar.times(span))
    return {"first": first, "last": last}


def _summary(table: Table, at: int, values: Floats) -> dict[str, Any]:
    column, present = table.columns[at], values[~np.isnan(values)]
    ends: list[Any] = present[[0, -1]].tolist() if len(present) else [None, None]
    dates = column.kind == "date" and column.is_numeric and numeric_dates(column.name, present)
    has_mean = len(present) > 0 and column.is_numeric
    if dates and not dates[1]:
        ends = [
            text.removesuffix("T00:00:00")
            for text in format_times(as_times(dates[0][[0, -1]]), "%Y-%m-%dT%H:%M:%S")
        ]
    elif len(present) and column.zone:
        ends = [time.isoformat() for time in as_times(ends, column.zone)]
    elif len(present) and not column.is_numeric:
        ends = [table.cell(at, value) for value in ends]
    return {
        "name": column.name,
        "kind": column.kind,
        "missing": len(values) - len(present),
        "first": ends[0],
        "last": ends[1],
        # Dividing first keeps the sum of the largest numbers finite.
        "mean": float(np.sum(present / len(present))) if has_mean else None,
    }
