"""Locating the table in a text file: its separator, its header, and its first and last rows."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from resweep_core.errors import InputError
from resweep_core.io.patterns import EMPTY_WORDS, is_value

BLANKS = " "
"""As a separator, this stands for any run of spaces and tabs."""
ONE_COLUMN = "\x1f"
"""A separator that no text holds."""
SEPARATORS = ("\t", ";", "|", ",", BLANKS)
_OPENS_QUOTE = re.compile(r'(^|[,;|\s])"[^"]*$')
_TOTAL = re.compile(r"(grand |sub)?totals?|sum(me)?|mean|average|avg|gesamt", re.IGNORECASE)
_UNIT = re.compile(
    r"[(\[].*[)\]]|\W|[cfkmsvw]|\S*[°%/²³]\S*|deg ?\w|ppm|hpa|k?wh?|[mck][mg]|units?|y+\W.*"
)


class Line(NamedTuple):
    number: int
    text: str

    def adjoins(self, following: "Line") -> bool:
        return self.number + self.text.count("\n") + 1 == following.number


@dataclass(frozen=True)
class Shape:
    """The separator and the columns of a row of data."""

    separator: str
    width: int
    value_columns: tuple[int, ...]
    """The positions that often hold numbers or dates."""

    def cells(self, line: Line) -> list[str]:
        return split(line.text, self.separator)

    def has_values(self, cells: Sequence[str]) -> bool:
        held = [cells[at] for at in self.value_columns if at < len(cells)]
        return any(map(is_value, held)) or (
            len(cells) == self.width and all(cell.casefold() in EMPTY_WORDS for cell in held)
        )

    def is_clean(self, cells: Sequence[str]) -> bool:
        return len(cells) == self.width and all(
            is_value(cells[at]) or cells[at].casefold() in EMPTY_WORDS for at in self.value_columns
        )


def split(text: str, separator: str) -> list[str]:
    if separator == BLANKS:
        text = " ".join(text.split())
    cells = next(
        csv.reader([text.replace("\n", " ")], delimiter=separator, skipinitialspace=True), []
    )
    return [cell.strip() for cell in cells]


def joined(lines: Sequence[Line]) -> list[Line]:
    """Join the consecutive lines that one quoted cell runs over."""
    result: list[Line] = []
    odd = [index for index, line in enumerate(lines) if line.text.count('"') % 2]
    odd = odd if any(_OPENS_QUOTE.search(lines[index].text) for index in odd) else []
    ends = {
        first: last for first, last in zip(odd[::2], odd[1::2], strict=False) if last - first < 5
    }
    index = 0
    while index < len(lines):
        end = ends.get(index, index) + 1
        result.append(Line(lines[index].number, "\n".join(line.text for line in lines[index:end])))
        index = end
    return result


def find_shape(head: Sequence[Line], sample: Sequence[Line], separators: Sequence[str]) -> Shape:
    """Choose the separator under which the sample's rows are alike, and most cells are values."""
    texts = [line.text for line in sample if re.search(r"\d", line.text)]
    ranked = []
    for separator in (*separators, ONE_COLUMN):
        rows = [split(text, separator) for text in texts]
        # Titles and footers are a large share of a short file, so rows are weighted by values.
        widths: dict[int, float] = defaultdict(float)
        for cells in rows:
            widths[len(cells)] += _share_of_values(cells, separator)
        if not any(widths.values()):
            continue
        width, weight = max(widths.items(), key=lambda entry: entry[1])
        rows = [cells for cells in rows if len(cells) == width]
        is_steady = width > 1 and len(rows) >= 0.9 * len(texts) and separator in "\t;|"
        # Commas and blanks also stand within cells, as in `Jan 13, 2021` and `Room 12`.
        if is_steady and not any(_holds_cells(cell) for cells in rows for cell in cells):
            return Shape(separator, width, _value_columns(rows))
        if width > 1 or separator == ONE_COLUMN:
            ranked.append((weight, Shape(separator, width, _value_columns(rows))))
    if not ranked:
        raise InputError("the file has no rows of numbers")
    shapes = {shape.separator: (weight, shape) for weight, shape in ranked}
    weight, best = max(ranked, key=lambda entry: entry[0])
    if best.separator == "," and ONE_COLUMN in shapes:
        # 13,6 is two cells or one number. A header of one name settles it.
        alone, single = shapes[ONE_COLUMN]
        first = next((at for at, line in enumerate(head) if is_value(line.text.strip())), 0)
        if alone >= 0.9 * weight and "," not in head[max(0, first - 1)].text:
            return single
    return best


def _holds_cells(cell: str) -> bool:
    """Whether a cell is itself a row of values, with commas or blanks between them."""
    if not cell or is_value(cell):
        return False
    return any(map(is_value, cell.split(","))) or all(map(is_value, cell.split()))


def _share_of_values(cells: Sequence[str], separator: str) -> float:
    if separator == BLANKS:
        # The blank in `2024-01-31 18:00,dry,1.5` separates nothing.
        pieces = (each for cell in cells if not is_value(cell) for each in re.split("[,;|]", cell))
        if any(map(is_value, pieces)):
            return 0
    return sum(map(is_value, cells)) / max(1, sum(map(bool, cells)))


def _value_columns(rows: Sequence[Sequence[str]]) -> tuple[int, ...]:
    positions = []
    for position, cells in enumerate(zip(*rows, strict=True)):
        filled = [cell for cell in cells if cell.casefold() not in EMPTY_WORDS]
        if 4 * sum(map(is_value, filled)) > len(filled):
            positions.append(position)
    return tuple(positions)


def find_start(head: Sequence[Line], shape: Shape) -> tuple[int, Line | None]:
    """Return the index of the first row of data in `head`, and the header if there is one."""
    rows = [shape.cells(line) for line in head]
    filled = [index for index, cells in enumerate(rows) if any(map(is_value, cells))]
    clean = [index for index in filled if shape.is_clean(rows[index])]
    candidates = clean or [index for index, cells in enumerate(rows) if shape.has_values(cells)]
    if not candidates:
        raise InputError(f"the first {head[-1].number:,} lines hold no row of numbers")
    start = candidates[0]
    while start > 0 and _is_damaged_row(head, rows, start - 1, shape):
        start -= 1
    if start + 1 < len(rows) and _is_numbered_header(rows[start], rows[start + 1], start):
        return start + 1, head[start]
    return start, _header(head[:start], rows[:start], head[start], shape)


def _is_damaged_row(
    head: Sequence[Line], rows: Sequence[Sequence[str]], index: int, shape: Shape
) -> bool:
    """Whether a line above the data is a damaged row, which must be reported and not dropped."""
    cells, adjoins = rows[index], head[index].adjoins(head[index + 1])
    if shape.width == 1:
        under_a_name = index > 0 and head[index - 1].adjoins(head[index])
        lettered = re.search(r"[^\W\d]", cells[0]) is not None
        numeric = re.search(r"\d[.,]\d|^#|^-?inf", cells[0], re.IGNORECASE) is not None
        return adjoins and (shape.is_clean(cells) or not lettered or (under_a_name and numeric))
    values = sum(map(is_value, cells))
    if len(cells) != shape.width:
        return is_value(cells[0]) and 2 * values >= len(cells)
    return shape.has_values(cells) and (adjoins or is_value(cells[0]))


def _is_numbered_header(cells: Sequence[str], following: Sequence[str], index: int) -> bool:
    """Detect a header such as `time,1,2,3`, or the `0,1,2` that pandas gives unnamed columns."""
    first, rest = cells[0], cells[1:]
    if index > 0 or not rest:
        return False
    if not is_value(first) and is_value(following[0]):
        if first == "":
            return list(rest) == [str(position) for position in range(len(rest))]
        named = first.casefold() not in EMPTY_WORDS and not re.search(r"\d|^#|inf$", first)
        if not (named and all(re.fullmatch(r"\d+(\.\d+)?", cell) for cell in rest)):
            return False
        rising = all(float(left) < float(right) for left, right in pairwise(rest))
        return rising and (len(rest) > 4 or all(map(str.isdecimal, rest)))
    positions = [str(position) for position in range(len(cells))]
    return len(cells) > 2 and list(cells) == positions and not all(map(str.isdecimal, following))


def _header(
    above: Sequence[Line], rows: Sequence[Sequence[str]], first_row: Line, shape: Shape
) -> Line | None:
    """Find the line of names just above the data, among any lines of units and titles."""
    if not above:
        return None
    if shape.width > 1 and len(rows[-1]) != shape.width:
        apart = not above[-1].adjoins(first_row)
        is_title = apart or sum(map(bool, rows[-1])) < 2 or shape.separator == BLANKS
        if not is_title:
            return above[-1]
    best, most = None, 0.0
    for index in reversed(range(max(0, len(above) - 3), len(above))):
        names = {cell for cell in rows[index] if cell}
        score = sum(0.5 if _UNIT.fullmatch(name.casefold()) else 1 for name in names)
        fits = len(rows[index]) == shape.width and (len(names) > 1 or shape.width <= 2)
        if fits and score > most:
            best, most = above[index], score
        if not names or (index > 0 and not above[index - 1].adjoins(above[index])):
            break
    return best


def find_footer(tail: Sequence[Line], shape: Shape) -> Sequence[Line]:
    """Return those of the last lines that are remarks or totals."""
    rows = [shape.cells(line) for line in tail]
    labels = Counter(cell for cells in rows for cell in set(cells))
    count = 0
    for index in reversed(range(1, len(rows))):
        cells = rows[index]
        is_total = any(_TOTAL.fullmatch(cell.rstrip(":")) and labels[cell] == 1 for cell in cells)
        if shape.width == 1:
            apart = not tail[index - 1].adjoins(tail[index])
            is_row = shape.is_clean(cells) or not (apart or re.search(r"\w \w+ \w|`", cells[0]))
        elif len(cells) == shape.width:
            is_row = shape.has_values(cells) or sum(map(bool, cells)) > 1
        else:
            is_row = is_value(cells[0])
        if is_row and not is_total:
            break
        count += 1
    return tail[len(tail) - count :]
