"""Keyset pagination: a page starts after the last row's sort key, so each costs the same."""

import base64
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json
from sqlalchemy import (
    BigInteger,
    BindParameter,
    ColumnElement,
    Connection,
    Row,
    Select,
    literal,
    tuple_,
    union_all,
)

from resweep_core.errors import InputError


@dataclass(frozen=True)
class Window:
    limit: int = 100
    cursor: str | None = None


@dataclass(frozen=True)
class Ordering:
    """Sort keys that are never null, and that together are unique to a row."""

    keys: Sequence[ColumnElement[Any]]
    descending: bool = False


def read_page(
    connection: Connection,
    query: Select[*tuple[Any, ...]],
    ordering: Ordering,
    window: Window,
    parts: Sequence[ColumnElement[bool]] = (),
) -> tuple[Sequence[Row[*tuple[Any, ...]]], str | None]:
    """Return the rows of one page, and the cursor of the next page.

    `parts` are mutually exclusive conditions, of which a row must meet one. Each is queried
    separately, since an index gives the rows of one in order, but not those of all together.
    """
    keys = ordering.keys
    if window.cursor:
        row, last = tuple_(*keys), tuple_(*_decode(window.cursor, keys))
        query = query.where(row < last if ordering.descending else row > last)
    query = query.add_columns(*(key.label(f"key_{index}") for index, key in enumerate(keys)))

    def first(rows: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
        labelled = list(rows.selected_columns)[-len(keys) :]
        order = (key.desc() if ordering.descending else key for key in labelled)
        return rows.order_by(*order).limit(window.limit + 1)

    if parts:
        firsts = (first(query.where(part)).subquery().select() for part in parts)
        query = union_all(*firsts).subquery().select()
    rows = connection.execute(first(query)).all()
    if len(rows) <= window.limit:
        return rows, None
    position = json.dumps(rows[-2][-len(keys) :]).encode()
    return rows[:-1], base64.urlsafe_b64encode(position).decode().rstrip("=")


def cursor_value(cursor: str, ordering: Ordering, key: ColumnElement[Any]) -> Any:
    """Return the value of one of the sort keys in the row that the cursor points to."""
    [position] = (at for at, each in enumerate(ordering.keys) if each is key)
    return _decode(cursor, ordering.keys)[position].value


def _decode(cursor: str, keys: Sequence[ColumnElement[Any]]) -> list[BindParameter[Any]]:
    try:
        values = from_json(base64.urlsafe_b64decode(f"{cursor}=="))
        return [_bound(value, key) for value, key in zip(values, keys, strict=True)]
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError("is not the `next` of a page with this sort", "cursor") from error


def _bound(value: object, key: ColumnElement[Any]) -> BindParameter[Any]:
    expected = key.type.python_type
    match value:
        case str() if expected is str and "\0" not in value:
            return literal(value, key.type)
        case int() if expected is int and abs(value) < 2**63:
            return literal(int(value), BigInteger)
        case int() | float() if expected is float and math.isfinite(value):
            return literal(float(value), key.type)
    raise ValueError(value)
