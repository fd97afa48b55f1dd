"""Formatting names, lists and numbers for messages."""

from collections.abc import Iterable
from itertools import islice

from resweep_core.arrays import Integers

_SHOWN = 5
_CELL_WIDTH = 70


def quoted(text: str) -> str:
    """Quote a user's text, shortened and with its control characters escaped."""
    return repr(text if len(text) <= _CELL_WIDTH else text[:_CELL_WIDTH] + "…")


def listed(items: Iterable[str], total: int, shown: int = _SHOWN) -> str:
    """Join the first few of `total` items, and say how many more there are."""
    text = ", ".join(islice(items, shown))
    return text if total <= shown else f"{text} and {total - shown:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rounded(value: float) -> str:
    """Write three significant digits, with no exponent below a million."""
    return f"{float(f'{value:.3g}'):g}"


def place(lines: Integers, row: int) -> str:
    """Name a row for a message: by its line from 1 in text, or by its index from 0 in an array."""
    return f"line {lines[row]}" if len(lines) else f"row {row}"
