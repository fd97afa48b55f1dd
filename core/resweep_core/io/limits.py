"""How large a user's file may be."""

from resweep_core.errors import InputError

MAX_FILE_BYTES = 256 * 2**20
"""This holds for a file, and for its content once unpacked."""
MAX_ROWS = 10_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 25_000_000


def check_bytes(size: int, what: str = "the file") -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{what} is too large; the limit is {MAX_FILE_BYTES >> 20} MiB")


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"the file has {columns:,} columns; the limit is {MAX_COLUMNS:,}. "
            "Each row must be one step in time"
        )
    if rows > MAX_ROWS:
        raise InputError(f"the file has {rows:,} rows; the limit is {MAX_ROWS:,}")
    if rows * columns > MAX_CELLS:
        raise InputError(f"the file has {rows * columns:,} cells; the limit is {MAX_CELLS:,}")
