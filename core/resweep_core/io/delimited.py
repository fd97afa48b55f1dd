"""Delimited text: CSV and its relatives."""

import io
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from resweep_core.arrays import Flags, Integers
from resweep_core.errors import InputError
from resweep_core.io.arrow import matches
from resweep_core.io.building import build_table
from resweep_core.io.cells import parse_cells
from resweep_core.io.layout import (
    BLANKS,
    SEPARATORS,
    Line,
    Shape,
    find_footer,
    find_shape,
    find_start,
    joined,
)
from resweep_core.io.limits import check_shape
from resweep_core.io.options import FileOptions
from resweep_core.io.patterns import is_value
from resweep_core.io.table import Table
from resweep_core.wording import counted, listed, quoted

_HEAD_LINES = 300
"""The table must begin within this many lines, not counting comments."""
_SAMPLE_LINES = 60
_MAX_LINE_BYTES = 100_000
_EMPTY_ROW = r"^[\s,;|]*$|^\s*\"\"([\s,;|]+\"\")+[\s,;|]*$|^[-=+|\s]{3,}$"
_COMMENT = r'^\s*"?[#%]'
_NO_COMMENT = r'^\s*"?#(\d|N/A|[A-Z/0]+[!?])'
"""Labels such as #1 and a spreadsheet's errors start like comments, but are cells."""


def read_delimited(content: bytes, options: FileOptions) -> Table:
    text, notes = _decoded(content, options.encoding)
    texts = _lines(text)
    is_empty = matches(texts, _EMPTY_ROW)
    is_comment = matches(texts, _COMMENT)
    if is_comment.any():
        is_comment &= ~matches(texts, _NO_COMMENT)
    numbers = np.flatnonzero(~is_empty & ~is_comment) + 1
    if not len(numbers):
        raise InputError("the file has no rows")

    def lines(chosen: Integers) -> list[Line]:
        return list(map(Line, chosen.tolist(), texts.take(chosen - 1).to_pylist()))

    head = joined(lines(numbers[:_HEAD_LINES]))
    separators = [each for each in SEPARATORS if each != options.decimal]
    if options.separator:
        separators = [options.separator if len(options.separator) == 1 else "\t"]
    sample = joined(lines(numbers[:: len(numbers) // _SAMPLE_LINES + 1]))
    shape = find_shape(head, sample, separators)
    start, header = find_start(head, shape)
    body = numbers[numbers >= head[start].number]
    footer = find_footer(joined(lines(body[-_SAMPLE_LINES:])), shape)
    body = body[body < footer[0].number] if footer else body
    check_shape(len(body), shape.width)
    if header is None and body[0] > 1 and is_comment[body[0] - 2]:
        header = _commented_header(lines(body[:1] - 1)[0], shape)
    columns, row_lines = _split(texts.take(body - 1), body, shape)
    names, columns = _name(columns, header, shape, int(body[0]))

    notes += _skipped([line for line in (*head[:start], *footer) if line != header])
    if header is None:
        notes.append("The file has no header, so columns are named by their position from 0.")
        if shape.separator == "," and not options.separator and is_value(head[start].text.strip()):
            notes.append(
                f"{quoted(head[start].text)} is read as {shape.width} cells. If it is one number, "
                "give a comma as `decimal`."
            )
    if len(columns) == 1:
        columns[0], row_lines = _with_blank_rows(columns[0], row_lines, is_comment)
        if blank := columns[0].null_count:
            notes.append(f"Blank lines amid the only column are missing steps: {blank:,} in all.")
    elif between := int(body[-1] - body[0] + 1 - len(body)):
        first = body[np.argmax(np.diff(body) > 1)] + 1
        notes.append(
            f"Skipped among the rows, as empty or a comment: {counted(between, 'line')} (first: "
            f"line {first}). To mark a missing value, write NaN."
        )
    return build_table(parse_cells(names, columns, row_lines, options), row_lines, notes)


def _with_blank_rows(
    cells: pa.Array, lines: Integers, is_comment: Flags
) -> tuple[pa.Array, Integers]:
    """In a single column, make each blank line a missing value, unless one follows every row."""
    apart = np.diff(np.cumsum(~is_comment)[lines - 1])
    places = np.append(0, np.cumsum(apart // apart.min() if len(apart) > 1 else apart))
    rows = np.searchsorted(places, np.arange(places[-1] + 1), "right") - 1
    after = np.arange(len(rows)) - places[rows]
    return cells.take(pa.array(rows, mask=after > 0)), lines[rows] + after


def _decoded(content: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """Return the text, with a note if some of its bytes had to be written as escapes."""
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding or "utf-8").read(), []
    except (LookupError, UnicodeError) as error:
        if encoding:
            raise InputError(str(error), "encoding") from None
    note = (
        "The file is not UTF-8, so some letters are shown as escapes such as \\xe9. Give its "
        "`encoding`, which is cp1252 for a CSV file from Excel in Western Europe or the Americas."
    )
    return io.TextIOWrapper(io.BytesIO(content), "utf-8", "backslashreplace").read(), [note]


def _lines(text: str) -> pa.Array:
    text = text.removeprefix("\ufeff").rstrip("\0")  # Loggers pad the end of a file.
    if (at := text.find("\0")) >= 0:
        line = text.count("\n", 0, at) + 1
        raise InputError(
            f"line {line} holds a zero byte: the file is damaged, or is not UTF-8 text. If it is "
            "UTF-16 text, give utf-16 as its `encoding`"
        )
    check_shape(text.count("\n") - _HEAD_LINES, 1)
    texts = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    too_long = pc.index(pc.greater(pc.binary_length(texts), _MAX_LINE_BYTES), True).as_py()
    if too_long >= 0:
        raise InputError(
            f"line {too_long + 1} is longer than the limit of {_MAX_LINE_BYTES:,} bytes. "
            "Each line must be one step in time"
        )
    return texts


def _commented_header(comment: Line, shape: Shape) -> Line | None:
    """The last comment is the header if it has a name for each column, as numpy writes it."""
    header = Line(comment.number, comment.text.lstrip("#% "))
    names = shape.cells(header)
    return header if len(names) == shape.width and not any(map(is_value, names)) else None


def _split(texts: pa.Array, numbers: Integers, shape: Shape) -> tuple[list[pa.Array], Integers]:
    """Return the cells of each column, and the line on which each row begins."""
    separator, rows = shape.separator, texts
    if separator == BLANKS:
        rows = pc.binary_join(
            pc.ascii_split_whitespace(pc.ascii_trim_whitespace(rows)), pa.scalar(" ", rows.type)
        )
    elif matches(rows[:_HEAD_LINES], f'{re.escape(separator)} +"').any():
        rows = pc.replace_substring_regex(rows, f'{re.escape(separator)} +"', f'{separator}"')
    whole = pa.LargeListArray.from_arrays([0, len(rows)], rows)
    content = pc.binary_join(whole, pa.scalar("\n", rows.type))[0].as_buffer().to_pybytes()
    bad_rows = []

    def on_bad_row(row: pyarrow.csv.InvalidRow) -> str:
        bad_rows.append(row)
        return "error"

    names = [str(position) for position in range(shape.width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content + b"\n"),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=on_bad_row
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        if not bad_rows:
            raise InputError("a quotation mark in the file is never closed") from None
        first_line, *others = bad_rows[0].text.split("\n")
        index = max(0, pc.index(rows, first_line).as_py())
        cause = (
            "opens a quotation mark that it does not close"
            if len(others) > 1
            else f"has {counted(bad_rows[0].actual_columns, 'cell')}, and most have {shape.width}"
        )
        raise InputError(f"line {numbers[index]} {cause}: {quoted(texts[index].as_py())}") from None
    columns = [column.combine_chunks() for column in table.columns]
    if table.num_rows == len(numbers):
        return columns, numbers
    return columns, _first_lines(columns, numbers, shape)


def _first_lines(columns: list[pa.Array], numbers: Integers, shape: Shape) -> Integers:
    """Find the line on which each row begins, where quoted cells run over several lines."""
    breaks = sum(pc.count_substring(cells, "\n").to_numpy() for cells in columns)
    first: Integers = numbers[np.cumsum(breaks + 1) - breaks - 1]
    for cells in columns:
        for row in np.flatnonzero(matches(cells, "\n")):
            inner = cells[row].as_py().split("\n")[1:]
            if any(shape.is_clean(shape.cells(Line(0, text))) for text in inner if text):
                raise InputError(f"line {first[row]} opens a quotation mark that it does not close")
    return first


def _name(
    columns: list[pa.Array], header: Line | None, shape: Shape, first_line: int
) -> tuple[list[str], list[pa.Array]]:
    """Match names to columns, without the empty, unnamed columns on the right."""
    names = [] if header is None else [" ".join(name.split()) for name in shape.cells(header)]
    given = len(names)
    while names and not names[-1]:
        names.pop()
    while len(columns) > max(1, len(names)) and not matches(columns[-1], r"\S").any():
        columns = columns[:-1]
    if header is not None and not len(names) <= len(columns) <= given:
        raise InputError(
            f"the header at line {header.number} has {counted(len(names), 'name')}, but the rows "
            f"from line {first_line} on have {counted(len(columns), 'cell')}, so names cannot be "
            "matched to columns. Give each column a name, or remove the header"
        )
    return names + [""] * (len(columns) - len(names)), columns


def _skipped(outside: list[Line]) -> list[str]:
    shown = (f"line {line.number} ({quoted(line.text.strip())})" for line in outside)
    return [f"Skipped as not part of the table: {listed(shown, len(outside))}."] if outside else []
