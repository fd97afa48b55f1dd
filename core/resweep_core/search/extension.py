"""The spec and the first candidates of a sweep that extends an earlier one."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from resweep_core.errors import InputError
from resweep_core.io.table import Tables
from resweep_core.kinds.base import Experiment
from resweep_core.search import fields, limits
from resweep_core.search.cells import Document
from resweep_core.search.decide import Search
from resweep_core.search.parsing import parse_spec
from resweep_core.search.problems import Problem, refuse, unstorable
from resweep_core.search.space import Params, Space
from resweep_core.search.spec import Spec

_FIXED = {
    "experiment": "the old trials were trained for another one",
    "defaults": "the old trials were trained with other ones",
    "seed": "it decides the matrices and the data of the old trials",
}
_MERGED = ("space", "compare", "search", "confirm")


def checked_changes(changes: object, submitted: Document, resolved: Document) -> Document:
    """Return the changes, less the fixed fields that they only repeat. Raises InputError."""
    refuse(unstorable(changes))
    if not isinstance(changes, dict):
        raise InputError("expected a map of the fields of the spec that change")
    refuse(
        Problem(name, f"cannot change, since {why}. Start a new sweep, or add a `compare`")
        for name, why in _FIXED.items()
        if name in changes and changes[name] not in (submitted.get(name, ()), resolved[name])
    )
    return {name: value for name, value in changes.items() if name not in _FIXED}


def changed(document: Document, changes: Document) -> Document:
    """Apply changes to a spec. A map keeps the entries that they do not name."""
    result = document | changes
    for name in _MERGED:
        if isinstance(old := document.get(name), dict) and isinstance(changes.get(name), dict):
            result[name] = old | changes[name]
    for name in ("space", "compare"):
        if isinstance(result.get(name), dict):
            result[name] = {path: each for path, each in result[name].items() if each is not None}
    return result


def spec_to_extend(submitted: Document, resolved: Document, tables: Tables) -> Document:
    """Return the resolved spec, with the experiment as it was submitted if that means the same.

    A default that all old candidates shared is then free to differ for a new one.
    """
    unresolved = resolved | {name: submitted.get(name, {}) for name in ("experiment", "defaults")}
    with suppress(InputError):
        first, second = (
            Search(parse_spec(each), tables).resolved_spec() for each in (unresolved, resolved)
        )
        if first == second:
            return unresolved
    return resolved


def with_rounds(document: Document, changes: Document, done: int, is_wider: bool) -> Document:
    """Turn off early stopping where more rounds are asked for. A wider space doubles the rounds."""
    search, asked = dict(document["search"]), changes.get("search") or {}
    if search["sampler"] == "grid" or not (is_wider or "rounds" in asked):
        return document
    if "patience" not in asked:
        search.pop("patience", None)
    if "rounds" not in asked:
        search["rounds"] = min(2 * done, limits.MAX_ROUNDS) or search["rounds"]
    return document | {"search": search}


def experiment_digest(experiment: Experiment, tables: Tables) -> str:
    """Return a digest that is the same whether or not the experiment's defaults are written out."""
    document = _all_fields(experiment)
    for path, value in experiment.implied_fields(tables).items():
        *sections, name = path.split(".")
        parent: Any = document
        for section in sections:
            parent = parent and parent.get(section)
        if parent and parent.get(name) is None:
            parent[name] = value
    text = json.dumps(to_jsonable_python(document), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _all_fields(section: BaseModel) -> dict[str, Any]:
    """Unlike `model_dump`, keep the fields that no spec holds, such as a function's parameters."""
    return {name: _all_fields(v) if isinstance(v, BaseModel) else v for name, v in section}


def carried_points(points: Iterable[Params], old: Space, new: Spec) -> list[Params]:
    """Return the old candidates' points in the new space. Raises InputError if one lies outside."""
    dimensions = {each.path: each for each in new.search_space().subspaces[0].dimensions}
    swept = old.describe()
    if dropped := sorted(swept.keys() - dimensions.keys()):
        raise InputError("must stay, since the old candidates differ in it", f"space.{dropped[0]}")
    added = dimensions.keys() - swept.keys()
    carried = []
    for params in points:
        point = params | _values_of(added, params, old)
        for path, value in point.items():
            if not dimensions[path].holds(value):
                message = (
                    f"must hold {value!r:.80}, since the search goes on from its old candidates"
                )
                raise InputError(message, f"space.{path}")
        carried.append(point)
    return carried


def _values_of(paths: Iterable[str], params: Params, space: Space) -> Params:
    """Return the values that a candidate had for fields that were not swept."""
    with suppress(InputError):
        return {path: fields.value_at(space.experiment(params), path) for path in paths}
    return {}
