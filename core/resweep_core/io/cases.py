"""Finding the cases in a table, and what a column says about each of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from resweep_core.arrays import Integers
from resweep_core.datasets.cases import Cases
from resweep_core.datasets.dataset import Label
from resweep_core.errors import InputError
from resweep_core.io.case_tables import CASE, channels_of, holds_cases
from resweep_core.io.inputs import Reader
from resweep_core.io.options import DataOptions, is_file_order
from resweep_core.io.selection import select
from resweep_core.io.table import Table
from resweep_core.wording import quoted


def read_cases(
    table: Table,
    options: DataOptions,
    channels: Sequence[int | str] | None,
    excluded: Sequence[str],
) -> Cases:
    """Make a case of each series. The `excluded` columns are neither channels nor times.

    A table with no column of series is one case. Raises InputError as `select` does.
    """
    names = tuple(table.names[table.find(each)] for each in channels or ())
    if taken := [name for name in names if name in excluded]:
        raise InputError(f"{quoted(taken[0])} describes whole cases, and cannot be a channel")
    if holds_cases(table) and not options.missing and options.series in (None, CASE):
        names = names or tuple(name for name in channels_of(table) if name not in excluded)
        starts = np.flatnonzero(np.diff(table.values[:, 0], prepend=-np.inf))
        values = np.ascontiguousarray(table.values[:, list(map(table.find, names))])
        ids = [table.cell(0, each) for each in table.values[starts, 0].tolist()]
        return Cases(names, values, np.append(starts, table.rows), ids, CASE).filled()
    named = {"series": CASE} if options.series is None and holds_cases(table) else {}
    for option in ("series", "time"):
        if (column := getattr(options, option)) is not None and not is_file_order(column):
            named[option] = table.names[table.find(column, option)]
    kept = [
        at for at, name in enumerate(table.names) if name not in excluded or name in named.values()
    ]
    table = replace(
        table, columns=tuple(table.columns[at] for at in kept), values=table.values[:, kept]
    )
    found = select(table, names or None, options.model_copy(update=named))
    bounds = np.array([*found.starts, len(found.values)])
    series, labels = found.series_name or "", found.labels if found.series_name else [0]
    return Cases(found.names, found.values, bounds, labels, series, found.notes).filled()


def read_new_cases(
    table: Table, reader: Reader, channels: Sequence[str], excluded: Sequence[str]
) -> Cases:
    """Read cases as the training data was read. Those of `.ts` files and arrays go by position."""
    options, wanted = reader.options_for(table), channels
    if holds_cases(table):
        wanted = channels_of(table)
        if set(channels) < set(wanted):
            wanted = channels
        elif len(wanted) != len(channels):
            raise InputError(f"the cases have {len(wanted):,} channels, and not {len(channels):,}")
    cases = replace(read_cases(table, options, wanted, excluded), channels=tuple(channels))
    if cases.series_name:
        return cases
    note = f"There is no column {quoted(str(reader.options.series))}, so all rows are one case."
    return replace(cases, notes=(*cases.notes, note))


def per_case(table: Table, cases: Cases, column: str, path: str) -> tuple[list[Label], Integers]:
    """Return a column's distinct cells, sorted, and each case's place among them.

    A case needs its cell in only one of its rows. No number counts as a marker of a missing value.
    """
    cells, codes = table.factorize(table.find(column, path))
    names, owners = table.factorize(table.find(cases.series_name))
    lowest, highest = np.full(len(names), len(cells)), np.full(len(names), -1)
    np.minimum.at(lowest, owners[codes >= 0], codes[codes >= 0])
    np.maximum.at(highest, owners, codes)
    if len(faulty := np.flatnonzero(lowest != highest)):
        at = faulty[0]
        held, hint = "nothing", ". In a file, a word such as null or N/A counts as nothing"
        if highest[at] >= 0:
            held, hint = f"both {cells[lowest[at]]!r:.70} and {cells[highest[at]]!r:.70}", ""
        fault = f"case {names[at]!r:.70} has {held} in column {quoted(column)}"
        raise InputError(f"{fault}; each needs one value{hint}", path)
    place = {name: at for at, name in enumerate(names)}
    order = sorted(range(len(cells)), key=lambda at: (isinstance(cells[at], str), cells[at]))
    found = highest[[place[name] for name in cases.names]]
    return [cells[at] for at in order], np.argsort(order)[found]
