"""Phrases that messages about a file share."""

from collections.abc import Iterable
from itertools import islice

from resweep_core.arrays import Integers

_SHOWN = 5
_CELL_WIDTH = 70


def quoted(text: str) -> str:
    """A user's text, cut short and with its control characters spelt out."""
    return repr(text if len(text) <= _CELL_WIDTH else text[:_CELL_WIDTH] + "…")


def listed(items: Iterable[str], total: int, shown: int = _SHOWN) -> str:
    """The first few of `total` items."""
    text = ", ".join(islice(items, shown))
    return text if total <= shown else f"{text} and {total - shown:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def place(lines: Integers, row: int) -> str:
    """Where a user finds a row: lines of text count from 1, the rows of an array from 0."""
    return f"line {lines[row]}" if len(lines) else f"row {row}"
