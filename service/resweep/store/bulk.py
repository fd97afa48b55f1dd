"""Upsert many rows at once: a row replaces any stored row that has the same key."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from cachetools import cached
from sqlalchemy import ColumnElement, Connection, Table

from resweep.store.database import upsert

Updates = Callable[[Any], Mapping[str, ColumnElement[Any]]]
"""A function that takes the new row's columns, and gives the values to set on a conflict."""


class _Prepared(NamedTuple):
    sql: str
    encoders: Sequence[tuple[str, Callable[[Any], Any]]]
    arrange: Callable[[dict[str, Any]], Any]


def put_rows(
    connection: Connection, table: Table, rows: list[dict[str, Any]], updates: Updates | None = None
) -> None:
    """Upsert rows that all have the same columns. Their values are encoded in place.

    They go straight to the driver, since SQLAlchemy would spend more on each than the database.
    """
    if not rows:
        return
    sql, encoders, arrange = _prepare(connection, table, tuple(rows[0]), updates)
    for name, encode in encoders:
        for row in rows:
            row[name] = encode(row[name])
    connection.exec_driver_sql(sql, list(map(arrange, rows)))


@cached({}, key=lambda connection, *shape: (connection.dialect.name, *shape))
def _prepare(
    connection: Connection, table: Table, names: tuple[str, ...], updates: Updates | None
) -> _Prepared:
    statement, dialect = upsert(connection, table), connection.dialect
    new = statement.excluded
    values = {name: new[name] for name in names if not table.c[name].primary_key}
    compiled = statement.on_conflict_do_update(
        index_elements=list(table.primary_key), set_={**values, **(updates(new) if updates else {})}
    ).compile(dialect=dialect, column_keys=list(names))
    types = {name: table.c[name].type.dialect_impl(dialect) for name in names}
    encoders = [(name, each) for name in names if (each := types[name].bind_processor(dialect))]
    order = compiled.positiontup
    return _Prepared(str(compiled), encoders, itemgetter(*order) if order else dict)
