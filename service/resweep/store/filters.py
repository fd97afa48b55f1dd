"""Translate a query's `where` and `sort` to SQL. A user's text only ever becomes a bound value."""

import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Double, Integer, Table, cast, func, literal, type_coerce

from resweep.store.database import by_code_point
from resweep.store.paging import Ordering
from resweep.store.summary import SweepSummary, parameter_name, value_type
from resweep.store.tables import candidates
from resweep_core.errors import InputError
from resweep_core.search.ranking import WORST

Fields = Mapping[str, ColumnElement[Any]]
"""The SQL expression for each name that a query may use."""

_CONDITION = re.compile(r"([^<>=!]+)(<=|>=|!=|<|>|=)([^\0]+)")
_OPERATORS = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_FLAGS = {"false": 0.0, "true": 1.0}


@dataclass(frozen=True)
class Query:
    sort: str
    status: Sequence[str] = ()
    where: Sequence[str] = ()


def parameter_paths(summary: SweepSummary) -> dict[str, str]:
    """Return the path of each parameter that can be queried, by its name in a query."""
    return {
        parameter_name(path, summary.metrics): path
        for path, axis in summary.axes.items()
        if value_type(axis) != "mixed"
    }


def parameter_field(
    path: str, axis: Mapping[str, Any], params: ColumnElement[Any] = candidates.c.params
) -> ColumnElement[Any]:
    value, kind = params[path], value_type(axis)
    if kind == "flag":
        return cast(value.as_boolean(), Integer)
    field: ColumnElement[Any] = value.as_string() if kind == "text" else value.as_float()
    return field


def parameter_fields(
    summary: SweepSummary, params: ColumnElement[Any] = candidates.c.params
) -> dict[str, ColumnElement[Any]]:
    paths = parameter_paths(summary)
    return {name: parameter_field(path, summary.axes[path], params) for name, path in paths.items()}


class Condition(NamedTuple):
    name: str
    compare: Callable[[Any, Any], Any]
    value: float | str


def parse_condition(fields: Fields, text: str) -> Condition:
    if (parts := _CONDITION.fullmatch(text)) is None:
        raise InputError(f"{text!r} is not a condition such as reservoir.units>=100", "where")
    name, symbol, given = (part.strip() for part in parts.groups())
    name = field_name(fields, name, "where")
    value = given if _is_text(fields[name]) else _number(name, given)
    return Condition(name, _OPERATORS[symbol], value)


def condition(fields: Fields, text: str) -> ColumnElement[bool]:
    """Translate a condition such as `reservoir.units>=100`."""
    name, compare, value = parse_condition(fields, text)
    field = by_code_point(fields[name]) if isinstance(value, str) else fields[name]
    result: ColumnElement[bool] = compare(field, literal(value))
    return result


def ordering(fields: Fields, sort: str, table: Table) -> Ordering:
    """Order by a field, then by the table's key. A leading minus reverses it; nulls come last.

    Scores and metrics compare only within a stage, so the furthest stage comes first.
    """
    descending, name = sort.startswith("-"), field_name(fields, sort.removeprefix("-"), "sort")
    field = fields[name]
    ties = [column for column in table.primary_key if column.name != "sweep_id"]
    if field is ties[0]:
        return Ordering(ties, descending)
    if _is_text(field):
        nulls_last = cast(field.is_not(None) if descending else field.is_(None), Integer)
        return Ordering([nulls_last, by_code_point(func.coalesce(field, "")), *ties], descending)
    last = literal(-WORST if descending else WORST, Double)
    keys = [type_coerce(func.coalesce(field, last), Double), *ties]
    if field is table.c.score or name.startswith("metrics."):
        return Ordering([table.c.stage if descending else -table.c.stage, *keys], descending)
    return Ordering(keys, descending)


def field_name(fields: Fields, given: str, path: str) -> str:
    """Look a name up. `params.` may be put before a parameter, and `metrics.` left off a metric."""
    for name in (given, given.removeprefix("params."), f"metrics.{given}"):
        if name in fields:
            return name
    raise InputError(f"{given!r} is not one of {', '.join(fields)}", path)


def _is_text(field: ColumnElement[Any]) -> bool:
    return field.type.python_type is str


def _number(name: str, given: str) -> float:
    with suppress(ValueError):
        if math.isfinite(number := _FLAGS[given] if given in _FLAGS else float(given)):
            return number
    raise InputError(f"{name} is compared with a finite number, not {given!r}", "where")
