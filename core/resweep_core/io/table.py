"""A user's file once it is read: named columns of numbers."""

import hashlib
import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.io.column import Column
from resweep_core.wording import place


@dataclass(frozen=True, eq=False)
class Table:
    """Rows in the file's order. Tables with the same content are equal."""

    columns: tuple[Column, ...]
    values: Floats
    """[rows, columns], NaN where a cell is empty or no number."""
    lines: Integers
    """Each row's line in a text file, from 1. Empty for other formats."""
    clock: Floats
    """Each row's time, in a unit that spaces regular samples evenly. Empty without dates."""
    notes: tuple[str, ...] = ()
    """What the reader skipped or decided."""

    def __post_init__(self) -> None:
        for array in (self.values, self.lines, self.clock):
            array.setflags(write=False)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def rows(self) -> int:
        return len(self.values)

    @cached_property
    def id(self) -> str:
        """A digest of the content."""
        digest = hashlib.sha256(self._header())
        for array in (self.values, self.lines, self.clock):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:32]

    def __hash__(self) -> int:
        return hash(self.id)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and self.id == other.id

    def __getstate__(self) -> dict[str, Any]:
        # The id travels along, so that no worker has to work it out again.
        return {**vars(self), "id": self.id}

    def to_bytes(self) -> bytes:
        """Arrays and JSON, for storage."""
        buffer = io.BytesIO()
        header = np.frombuffer(self._header(), np.uint8)
        np.savez(buffer, header=header, values=self.values, lines=self.lines, clock=self.clock)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """The inverse of `to_bytes`. Users' files go through `read_table`."""
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            header = json.loads(arrays["header"].tobytes())
            columns = tuple(Column(**_with_tuples(fields)) for fields in header["columns"])
            notes = tuple(header["notes"])
            return cls(columns, arrays["values"], arrays["lines"], arrays["clock"], notes)

    def place(self, row: int) -> str:
        """Where a user finds a row in their file."""
        return place(self.lines, row)

    def _header(self) -> bytes:
        columns = [vars(column) for column in self.columns]
        return json.dumps({"columns": columns, "notes": self.notes}).encode()


Tables = Mapping[str, Table]
"""Uploaded datasets by id."""


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(item) if isinstance(item, list) else item for key, item in fields.items()}
