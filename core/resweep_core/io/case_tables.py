"""Making a long table of the cases in a `.ts` file or in arrays."""

import re
from os import PathLike
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.cases import stacked
from resweep_core.errors import InputError
from resweep_core.io.limits import check_shape
from resweep_core.io.options import FileOptions
from resweep_core.io.table import Column, Table
from resweep_core.wording import quoted

CASE, LABEL, GROUP = "case", "label", "group"
"""Such a table has the case, the channels `dim_0`, `dim_1` and so on, and any label and group."""

_TS_START = re.compile(rb"(\xef\xbb\xbf)?(\s*[#%].*\n)*+\s*@(problemname|timestamps)\b", re.I)


def channel_names(count: int) -> tuple[str, ...]:
    return tuple(f"dim_{at}" for at in range(count))


def channels_of(table: Table) -> tuple[str, ...]:
    return tuple(name for name in table.names[1:] if name not in (LABEL, GROUP))


def holds_cases(table: Table) -> bool:
    """Whether a table has the form of `case_table`, whose rows need no sorting or checking."""
    channels = channels_of(table)
    return (
        table.names[0] == CASE
        and channels == channel_names(len(channels) or 1)
        and all(each.is_numeric for each in table.columns[: 1 + len(channels)])
        and not len(table.lines)
        and bool(np.all(np.diff(table.values[:, 0]) >= 0))
    )


def case_table(
    values: Floats, bounds: Integers, labels: ArrayLike | None, groups: Integers | None = None
) -> Table:
    """Make the table of cases that lie end to end. Labels are all numbers, or else text."""
    columns = [Column(CASE, "counter"), *map(Column, channel_names(values.shape[1]))]
    lengths = np.diff(bounds)
    blocks = [np.repeat(np.arange(len(lengths), dtype=float), lengths), values]
    if labels is not None:
        codes = np.asarray(labels)
        if codes.dtype.kind in "iuf":
            columns.append(Column(LABEL))
        else:
            texts, codes = np.unique(codes.astype(str), return_inverse=True)
            columns.append(Column(LABEL, "text", tuple(texts.tolist())))
        blocks.append(np.repeat(codes, lengths))
    if groups is not None:
        columns.append(Column(GROUP))
        blocks.append(np.repeat(groups, lengths))
    return Table(tuple(columns), np.column_stack(blocks), np.zeros(0, np.int64))


def is_labelled_pair(data: object) -> bool:
    """Whether the data is `(X, y)`, cases and their labels, and not two rows of numbers."""
    if not (isinstance(data, tuple) and len(data) == 2 and all(map(np.iterable, data))):
        return False
    cases = np.asarray(data[0]) if hasattr(data[0], "iloc") else data[0]
    return [np.ndim(next(iter(each), 0)) > 0 for each in (cases, data[1])] == [True, False]


def is_tabular(data: object) -> bool:
    """Whether the data is read as a table: a file, a frame or `(X, y)`, but no array of cases."""
    if isinstance(data, str | bytes | PathLike | Table) or is_labelled_pair(data):
        return True
    if hasattr(data, "iloc") and np.ndim(cast("Any", data)) == 1:  # A Series may hold arrays.
        return np.ndim(next(iter(cast("Any", data)), 0)) == 0
    return hasattr(data, "iloc") or hasattr(data, "__arrow_c_stream__")


def long_columns(cases: Any, labels: Any = None, groups: Any = None) -> dict[str, Any]:
    """Return the columns of the long table of some arrays of cases, by name."""
    values, bounds = stacked(np.asarray(cases) if hasattr(cases, "iloc") else cases)
    lengths = np.diff(bounds)
    columns = {CASE: np.repeat(np.arange(len(lengths)), lengths)}
    columns |= dict(zip(channel_names(values.shape[1]), values.T, strict=True))
    for name, given in ((LABEL, labels), (GROUP, groups)):
        if given is not None:
            if (count := np.size(given)) != len(lengths):
                raise InputError(f"there are {len(lengths):,} cases, but {count:,} {name}s")
            columns[name] = np.repeat(np.asarray(given), lengths)
    return columns


def is_ts(content: bytes) -> bool:
    return _TS_START.match(content) is not None


def read_ts(content: bytes, options: FileOptions) -> Table:
    """Read the format of the UCR and UEA archives: a line for each case, with `?` where missing."""
    try:
        text = content.decode(options.encoding or "utf-8-sig")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"cannot decode the .ts file ({error})", "encoding") from None
    lines = [(at, line.strip()) for at, line in enumerate(text.split("\n"), 1)]
    lines = [(at, line) for at, line in lines if line and line[0] not in "#%"]
    header = {line.split()[0].lower(): line.split()[1:] for _, line in lines if line[0] == "@"}
    is_on = {name for name, words in header.items() if words and words[0].lower() == "true"}
    if "@timestamps" in is_on:
        raise InputError("a .ts file with time stamps is not read. Save it as a long table")
    if "@targetlabel" in is_on:
        raise InputError("this .ts file has a number to predict for each case, and no classes")
    if not (rows := [(at, line.split(":")) for at, line in lines if line[0] != "@"]):
        raise InputError("the .ts file has no cases")
    labels: list[Any] | None = None
    if "@classlabel" in is_on:
        labels = [parts.pop().strip() for _, parts in rows]
        declared = {word.casefold() for word in header["@classlabel"][1:]}
        for (at, _), label in zip(rows, labels, strict=True):
            if declared and label.casefold() not in declared:
                raise InputError(f"line {at} ends in {quoted(label)}, which @classLabel lacks")
        if all(re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?", each) for each in labels):
            is_distinct = len(set(map(float, labels))) == len(set(labels))
            labels = list(map(float, labels)) if is_distinct else labels
    channels = len(rows[0][1])
    steps = sum(max((part.count(",") for part in parts), default=0) + 1 for _, parts in rows)
    check_shape(steps, channels + 2)
    return case_table(*stacked([_case(at, parts, channels) for at, parts in rows]), labels)


def _case(line: int, parts: list[str], channels: int) -> Floats:
    if len(parts) != channels or not parts:
        raise InputError(f"line {line} has {len(parts)} channels, and not {channels or 'any'}")
    try:
        readings = [np.array(part.replace("?", "nan").split(","), float) for part in parts]
    except ValueError as error:
        raise InputError(f"line {line}: {error!s:.100}") from None
    case = np.full((channels, max(map(len, readings))), np.nan)
    for row, channel in zip(case, readings, strict=True):
        row[: len(channel)] = channel
    return case
