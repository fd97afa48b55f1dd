"""Upsert many rows at once: a row replaces any stored row that has the same key."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import JSON, Connection, Table

from resweep.store.database import json_text

Columns = Mapping[str, Sequence[Any]]
"""Rows as the values of each column. Those of a JSON column are `json_texts`."""

_MOST_ROWS = 512


def json_texts(values: Iterable[object]) -> list[str | None]:
    return [None if value is None else json_text(value) for value in values]


def put_rows(connection: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    """Upsert rows that have distinct keys and the same columns."""
    if rows:
        columns = {name: [row[name] for row in rows] for name in rows[0]}
        for name, values in columns.items():
            if isinstance(table.c[name].type, JSON):
                columns[name] = json_texts(values)
        put_columns(connection, table, columns)


def put_columns(
    connection: Connection, table: Table, columns: Columns, keep_if_null: tuple[str, ...] = ()
) -> None:
    """Upsert rows that have distinct keys.

    They go straight to the driver, since SQLAlchemy would spend more on each than the database.
    One statement takes many rows, since a thread must wait for the GIL after each statement.
    """
    [length] = {len(values) for values in columns.values()}
    # A null takes the driver ten times as long to bind as a number.
    nulls = tuple(name for name, values in columns.items() if all(v is None for v in values))
    bound = [values for name, values in columns.items() if name not in nulls]
    width, done = len(bound), 0
    values: list[Any] = [None] * (length * width)
    for position, column in enumerate(bound):
        values[position::width] = column
    while left := length - done:
        # Powers of two, so that the driver has few statements to prepare.
        count = min(_MOST_ROWS, 1 << left.bit_length() - 1)
        sql = _statement(connection.dialect.name, table, tuple(columns), nulls, keep_if_null, count)
        connection.exec_driver_sql(sql, tuple(values[done * width : (done + count) * width]))
        done += count


@cache
def _statement(
    dialect: str,
    table: Table,
    names: tuple[str, ...],
    nulls: tuple[str, ...],
    keep_if_null: tuple[str, ...],
    count: int,
) -> str:
    mark = "?" if dialect == "sqlite" else "%s"
    marks = ", ".join("NULL" if name in nulls else mark for name in names)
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
