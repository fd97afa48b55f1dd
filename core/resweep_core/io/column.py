"""What one column of a table holds."""

from dataclasses import dataclass
from typing import Literal

ColumnKind = Literal["number", "date", "text", "counter"]


@dataclass(frozen=True)
class Column:
    """A column's name and nature. Its values are in the table."""

    name: str
    kind: ColumnKind = "number"
    labels: tuple[str, ...] = ()
    """The distinct cells of a text column, whose values are positions in this list."""
    time_of_day: bool = False
    """Whether the values are seconds since midnight."""
    in_seconds: bool = False
    """Whether the values are seconds since 1970, and not a part of a date, such as its year."""
    stray_rows: tuple[int, ...] = ()
    """The rows of a column of numbers that hold something else. Their values are NaN."""
    stray_cells: tuple[str, ...] = ()

    @property
    def is_numeric(self) -> bool:
        """Whether the file itself holds numbers here."""
        return not (self.kind == "text" or self.in_seconds or self.time_of_day)
