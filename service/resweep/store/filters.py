"""Translate a query's `where` and `sort` to SQL. A user's text only ever becomes a bound value."""

import math
import operator
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from sqlalchemy import ColumnElement, Double, Integer, Table, cast, func, literal, type_coerce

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


def parameter_fields(summary: SweepSummary) -> dict[str, ColumnElement[Any]]:
    fields: dict[str, ColumnElement[Any]] = {}
    for path, axis in summary.axes.items():
        name, value = parameter_name(path, summary.metrics), candidates.c.params[path]
        match value_type(axis):
            case "number":
                fields[name] = value.as_float()
            case "text":
                fields[name] = value.as_string()
            case "flag":
                fields[name] = cast(value.as_boolean(), Integer)
    return fields


def condition(fields: Fields, text: str) -> ColumnElement[bool]:
    """Translate a condition such as `reservoir.units>=100`."""
    if (parts := _CONDITION.fullmatch(text)) is None:
        raise InputError(f"{text!r} is not a condition such as reservoir.units>=100", "where")
    name, symbol, given = (part.strip() for part in parts.groups())
    field = _field(fields, name, "where")
    value = literal(given) if _is_text(field) else literal(_number(name, given), Double)
    result: ColumnElement[bool] = _OPERATORS[symbol](field, value)
    return result


def ordering(fields: Fields, sort: str, table: Table) -> Ordering:
    """Order by a field, then by the table's key. A leading minus reverses it; nulls come last.

    Scores and metrics compare only within a stage, so the furthest stage comes first.
    """
    descending, name = sort.startswith("-"), sort.removeprefix("-")
    field = _field(fields, name, "sort")
    ties = [column for column in table.primary_key if column.name != "sweep_id"]
    if field is ties[0]:
        return Ordering(ties, descending)
    if _is_text(field):
        return Ordering([func.coalesce(field, "" if descending else "~"), *ties], descending)
    last = literal(-WORST if descending else WORST, Double)
    keys = [type_coerce(func.coalesce(field, last), Double), *ties]
    if name == "score" or name.startswith("metrics."):
        return Ordering([table.c.stage if descending else -table.c.stage, *keys], descending)
    return Ordering(keys, descending)


def _field(fields: Fields, name: str, path: str) -> ColumnElement[Any]:
    """Look a field up. A parameter's dotted path may have `params.` before it."""
    field = fields.get(name.removeprefix("params."))
    if field is None:
        raise InputError(f"{name!r} is not one of {', '.join(fields)}", path)
    return field


def _is_text(field: ColumnElement[Any]) -> bool:
    return field.type.python_type is str


def _number(name: str, given: str) -> float:
    with suppress(ValueError):
        if math.isfinite(number := _FLAGS[given] if given in _FLAGS else float(given)):
            return number
    raise InputError(f"{name} is compared with a finite number, not {given!r}", "where")
