"""A user's file in memory, as named columns of numbers."""

import hashlib
import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.errors import InputError
from resweep_core.wording import listed, place, quoted

ColumnKind = Literal["number", "date", "text", "counter"]
NAMES_SHOWN = 20


@dataclass(frozen=True)
class Column:
    """A column's name and type. Its values are in the table."""

    name: str
    kind: ColumnKind = "number"
    labels: tuple[str, ...] = ()
    """The distinct cells of a text column, whose values are positions in this list."""
    time_of_day: bool = False
    """Whether the values are seconds since midnight."""
    in_seconds: bool = False
    """Whether the values are seconds since 1970, which are in UTC if there is a `zone`."""
    stray_rows: tuple[int, ...] = ()
    """The rows of a column of numbers that hold something else. Their values are NaN."""
    stray_cells: tuple[str, ...] = ()
    zone: str | None = None
    style: str | None = None
    """How the file writes these times, as `Calendar.style` has it."""
    digits: int = 0
    """If above 0, the file has these whole numbers as text, padded with zeros to this length."""
    is_index: bool = False
    """Whether it was the index of a DataFrame."""

    @property
    def is_numeric(self) -> bool:
        """Whether the file itself holds numbers here."""
        return not (self.kind == "text" or self.in_seconds or self.time_of_day)


@dataclass(frozen=True, eq=False)
class Table:
    """Rows in the file's order. Tables with the same content are equal."""

    columns: tuple[Column, ...]
    values: Floats
    """[rows, columns], NaN where a cell is empty or no number."""
    lines: Integers
    """Each row's line in a text file or sheet, from 1. Empty for other formats."""
    notes: tuple[str, ...] = ()
    """What the reader skipped or decided."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The `FileOptions` that it was read with."""

    def __post_init__(self) -> None:
        for array in (self.values, self.lines):
            array.setflags(write=False)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def rows(self) -> int:
        return len(self.values)

    @cached_property
    def id(self) -> str:
        """A digest of the content. A stored table stays under the id that it was stored with."""
        digest = hashlib.sha256(self._header())
        for array in (self.values, self.lines):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:32]

    def __hash__(self) -> int:
        return hash(self.id)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and self.id == other.id

    def __getstate__(self) -> dict[str, Any]:
        # The id is pickled too, so that no worker has to compute it again.
        return {**vars(self), "id": self.id}

    def to_bytes(self) -> bytes:
        """Return arrays and JSON, for storage."""
        buffer = io.BytesIO()
        header = np.frombuffer(self._header(), np.uint8)
        np.savez(buffer, header=header, values=self.values, lines=self.lines)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Undo `to_bytes`. Users' files go through `read_table`."""
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            header = json.loads(arrays["header"].tobytes())
            columns = tuple(Column(**_with_tuples(fields)) for fields in header["columns"])
            notes, options = tuple(header["notes"]), header.get("options", {})
            return cls(columns, arrays["values"], arrays["lines"], notes, options)

    def place(self, row: int) -> str:
        """Name a row as a user finds it in their file, for a message."""
        return place(self.lines, row)

    def find(self, column: int | str, path: str = "") -> int:
        """Return a column's position, given its header in any letter case or its position."""
        names = self.names
        if isinstance(column, str):
            if column in names:
                return names.index(column)
            folded, wanted = [name.casefold() for name in names], column.strip().casefold()
            if folded.count(wanted) == 1:
                return folded.index(wanted)
            if not (wanted.isdecimal() and len(wanted) < 10):
                near = get_close_matches(wanted, folded, 1) or [n for n in folded if wanted in n]
                hint = f"did you mean {quoted(names[folded.index(near[0])])}? " if near else ""
                known = listed(map(quoted, names), len(names), NAMES_SHOWN)
                message = f"there is no column {quoted(column)}; {hint}the file has {known}"
                raise InputError(message, path)
        if not 0 <= int(column) < len(names):
            message = f"there is no column {column}: positions are 0 to {len(names) - 1}"
            raise InputError(message, path)
        return int(column)

    def factorize(self, position: int) -> tuple[list[Any], Integers]:
        """Return a column's distinct cells, and each row's place among them or -1 if empty."""
        column, values = self.columns[position], self.values[:, position]
        distinct, codes = np.unique(values, return_inverse=True)
        cells = [self.cell(position, value) for value in distinct[~np.isnan(distinct)].tolist()]
        codes[np.isnan(values)] = -1
        words, among = np.unique(np.array(column.stray_cells, object), return_inverse=True)
        codes[list(column.stray_rows)] = len(cells) + among
        return cells + words.tolist(), codes

    def cell(self, position: int, value: float) -> str | int | float:
        """Return the cell that a value stands for. Times are in ISO 8601, and in UTC if zoned."""
        column = self.columns[position]
        if column.kind == "text":
            return column.labels[int(value)]
        if not column.is_numeric:
            day, _, time = str(np.datetime64(round(value * 1000), "ms")).partition("T")
            time = time.removesuffix(".000")
            return time if column.time_of_day else f"{day}T{time}".removesuffix("T00:00:00")
        if not value.is_integer():
            return value
        return str(int(value)).zfill(column.digits) if column.digits else int(value)

    def _header(self) -> bytes:
        columns = [vars(column) for column in self.columns]
        header = {"columns": columns, "notes": self.notes, "options": self.options}
        return json.dumps(header).encode()


Tables = Mapping[str, Table]
"""Uploaded datasets by id."""


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(item) if isinstance(item, list) else item for key, item in fields.items()}
