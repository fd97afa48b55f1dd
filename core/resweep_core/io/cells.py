"""Parsing columns of text into numbers, dates and labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from resweep_core.arrays import Floats, Integers
from resweep_core.errors import InputError
from resweep_core.io.arrow import by_row, cast_whole, floats_of, matches
from resweep_core.io.building import Parsed, numbers
from resweep_core.io.dates import parse_dates
from resweep_core.io.options import FileOptions
from resweep_core.io.patterns import EMPTY_WORDS, GROUPING, WITH_COMMA, WITH_POINT
from resweep_core.io.table import Column
from resweep_core.wording import place, quoted

_SAMPLE = 2000
_GROUPED = r"^[-+−]?[1-9]\d{0,2}[.,]\d{3}$"
"""1,234 and 1.234 are fractions or thousands, by the file's decimal mark."""
_DECORATED = r"^\W*\d[\d.,]*\W*$"
"""Cells such as (2.5) and <0.1 are not numbers, but do not make their column a text column."""
_STRAY_CELL_WIDTH = 100


class _Marks(NamedTuple):
    """The counts of cells that are numbers only with a decimal point, or only with a comma."""

    point: int
    comma: int


def parse_cells(
    names: Sequence[str],
    texts: Sequence[pa.Array],
    lines: Integers,
    options: FileOptions,
    is_typed: bool = False,
) -> list[Parsed]:
    """Parse each column as the type of most of its cells. `is_typed` marks a frame's strings."""
    columns = [_without_empty_words(cells) for cells in texts]
    marks = [_count_marks(cells) for cells in columns]
    in_file = _Marks(sum(count.point for count in marks), sum(count.comma for count in marks))
    parsed: list[Parsed] = []
    for name, given, cells, own in zip(names, texts, columns, marks, strict=True):
        after_dates = bool(parsed) and parsed[-1].column.in_seconds
        entry = parse_dates(name, cells, after_dates, options.date_format)
        if entry is None:
            comma = options.decimal == "," if options.decimal else own.comma > own.point
            if not (options.decimal or any(own)):
                comma = _infer_decimal_comma(cells, in_file, lines)
            entry = _numbers_or_text(name, cells, comma)
        if entry.column.kind == "text":
            # Among labels, NA and None may well be a region and a category.
            is_label = matches(given, "." if is_typed else "^(NA|None|none|NONE)$")
            entry = as_text(name, pc.if_else(is_label, given, cells))
        elif entry.column.is_numeric and (is_typed or matches(cells[:_SAMPLE], r"^0\d+$").any()):
            entry = entry._replace(
                column=replace(entry.column, digits=pc.min(pc.utf8_length(cells)).as_py() or 0)
            )
        parsed.append(entry)
    return parsed


def as_text(name: str, cells: pa.Array) -> Parsed:
    encoded = cells.dictionary_encode()
    column = Column(name, "text", labels=tuple(encoded.dictionary.to_pylist()))
    return Parsed(column, by_row(np.arange(len(column.labels), dtype=np.float64), encoded))


def are_long_ids(cells: pa.Array) -> bool:
    """Whether the cells are repeated ids with more digits than a float keeps, and not times."""
    is_long = matches(
        cells[:_SAMPLE].cast(pa.string()), r"^\d{13,}(?:[1-9]\d\d|\d[1-9]\d|\d\d[1-9])$"
    )
    return bool(is_long.any() and 2 * len(cells.unique()) <= len(cells))


def _without_empty_words(cells: pa.Array) -> pa.Array:
    cells = pc.utf8_trim_whitespace(cells)
    is_empty = pc.is_in(pc.ascii_lower(cells), pa.array(sorted(EMPTY_WORDS), cells.type))
    return pc.if_else(is_empty, None, cells)


def _count_marks(cells: pa.Array) -> _Marks:
    """Count the marks in a sample. A rare cell with the other mark is later reported as invalid."""
    cells = cells.drop_null()
    sample = cells.take(np.arange(0, len(cells), len(cells) // _SAMPLE + 1))
    point, comma = matches(sample, f"^{WITH_POINT}$"), matches(sample, f"^{WITH_COMMA}$")
    return _Marks(int(np.sum(point & ~comma)), int(np.sum(comma & ~point)))


def _infer_decimal_comma(cells: pa.Array, in_file: _Marks, lines: Integers) -> bool:
    """Decide from the other columns whether an ambiguous column has a decimal comma."""
    is_settled = bool(in_file.point) != bool(in_file.comma)
    comma = is_settled and in_file.comma > 0
    grouped = matches(cells, _GROUPED)
    if not grouped.any():
        return comma
    with_comma = matches(cells, ",")[grouped].any()
    # Three decimals throughout are common, but 1.046 beside 955 is unlikely to be a fraction.
    is_unlikely = with_comma == comma and matches(cells, r"^-?[1-9]\d\d$").any()
    if is_unlikely or (with_comma and not is_settled):
        row = int(grouped.argmax())
        cell = cells[row].as_py()
        raise InputError(
            f"{quoted(cell)} at {place(lines, row)} may be a fraction or a number in the "
            "thousands, and the file does not tell which. Give the decimal mark as `decimal`"
        )
    return comma


def _numbers_or_text(name: str, cells: pa.Array, decimal_comma: bool) -> Parsed:
    if are_long_ids(cells):
        return as_text(name, cells)
    if not decimal_comma and (plain := cast_whole(cells, pa.float64())) is not None:
        return numbers(name, floats_of(plain))
    encoded = cells.dictionary_encode()
    distinct = encoded.dictionary
    words = pc.ascii_lower(distinct[:3]).to_pylist()
    if len(words) <= 2 and set(words) <= {"true", "false"}:
        return numbers(name, by_row(np.array([word == "true" for word in words], float), encoded))
    values = _written_numbers(distinct, decimal_comma)
    is_stray = ~np.isfinite(values)
    stray_rows = np.flatnonzero(by_row(is_stray * 1.0, encoded) == 1)
    is_word = is_stray & ~matches(distinct, _DECORATED)
    few_strays = 2 * len(stray_rows) <= len(cells) - cells.null_count or is_word.mean() <= 0.5
    if not few_strays or (len(distinct) and is_stray.all()):
        return as_text(name, cells)
    strays = pc.utf8_slice_codeunits(cells.take(stray_rows), 0, _STRAY_CELL_WIDTH).to_pylist()
    column = Column(name, stray_rows=tuple(stray_rows.tolist()), stray_cells=tuple(strays))
    return Parsed(column, by_row(np.where(is_stray, np.nan, values), encoded))


def _written_numbers(cells: pa.Array, decimal_comma: bool) -> Floats:
    """Read numbers that may have marks between thousands, with NaN for any other cell."""
    pattern, grouping = (WITH_COMMA, ".") if decimal_comma else (WITH_POINT, ",")
    plain = pc.if_else(matches(cells, f"^{pattern}$"), cells, None)
    plain = pc.replace_substring_regex(plain, f"[{grouping}{GROUPING}]", "")
    return floats_of(pc.replace_substring(pc.replace_substring(plain, ",", "."), "−", "-"))
