"""Read a binary column of any size."""

from sqlalchemy import Column, ColumnElement, Connection, LargeBinary, func, select

# PostgreSQL sends bytes as hex text, and no text of more than 1 GB.
_PIECE_BYTES = 128 << 20


def read_blob(
    connection: Connection, column: Column[bytes], row: ColumnElement[bool]
) -> bytes | None:
    """Return the column's content, or None if there is no such row."""
    size = connection.scalar(select(func.length(column)).where(row))
    if size is None:
        return None
    starts = range(1, size + 1, _PIECE_BYTES)
    pieces = (func.substr(column, start, _PIECE_BYTES, type_=LargeBinary) for start in starts)
    return b"".join(connection.scalars(select(piece).where(row)).one() for piece in pieces)
