"""Upsert many rows at once: a row replaces any stored row that has the same key."""

from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import Any

from sqlalchemy import JSON, Connection, Table

from resweep.store.database import json_text

_MOST_ROWS = 512


def put_rows(
    connection: Connection,
    table: Table,
    rows: Sequence[dict[str, Any]],
    keep_if_null: tuple[str, ...] = (),
) -> None:
    """Upsert rows that have distinct keys and the same columns in the same order.

    They go straight to the driver, since SQLAlchemy would spend more on each than the database.
    One statement takes many rows, since a thread must wait for the GIL after each statement.
    """
    if not rows:
        return
    names, width = tuple(rows[0]), len(rows[0])
    values = list(chain.from_iterable(map(dict.values, rows)))
    for position, name in enumerate(names):
        if isinstance(table.c[name].type, JSON):
            values[position::width] = [
                None if value is None else json_text(value) for value in values[position::width]
            ]
    done = 0
    while left := len(rows) - done:
        # Powers of two, so that the driver has few statements to prepare.
        count = min(_MOST_ROWS, 1 << left.bit_length() - 1)
        sql = _statement(connection.dialect.name, table, names, keep_if_null, count)
        connection.exec_driver_sql(sql, tuple(values[done * width : (done + count) * width]))
        done += count


@cache
def _statement(
    dialect: str, table: Table, names: tuple[str, ...], keep_if_null: tuple[str, ...], count: int
) -> str:
    marks = ", ".join(["?" if dialect == "sqlite" else "%s"] * len(names))
    rows = ", ".join([f"({marks})"] * count)
    updates = ", ".join(
        f'"{name}" = coalesce(excluded."{name}", {table.name}."{name}")'
        if name in keep_if_null
        else f'"{name}" = excluded."{name}"'
        for name in names
        if not table.c[name].primary_key
    )
    columns = ", ".join(f'"{name}"' for name in names)
    key = ", ".join(f'"{column.name}"' for column in table.primary_key)
    return (
        f"INSERT INTO {table.name} ({columns}) VALUES {rows} "
        f"ON CONFLICT ({key}) DO UPDATE SET {updates}"
    )
