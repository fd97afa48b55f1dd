"""Files of any size, stored as numbered rows.

Neither database takes a value of 1 GB, and `pg_dump` fails on one of half that size.
"""

from sqlalchemy import Connection, Table, delete, insert, select

_PIECE_BYTES = 16 << 20


def write_pieces(connection: Connection, table: Table, content: bytes, **key: object) -> None:
    """Store a file in a table with `piece` and `content`, in place of any that has this key."""
    connection.execute(delete(table).filter_by(**key))
    for piece, start in enumerate(range(0, len(content), _PIECE_BYTES)):
        row = {**key, "piece": piece, "content": content[start : start + _PIECE_BYTES]}
        connection.execute(insert(table), row)


def read_pieces(connection: Connection, table: Table, **key: object) -> bytes:
    """Return the file that has this key, which is empty if there is none."""
    query = select(table.c.content).filter_by(**key).order_by(table.c.piece)
    return b"".join(connection.scalars(query.execution_options(binary=True)))
