"""Writing out `auto` and the defaults of a spec, so that an upgrade cannot change its meaning."""

from typing import Any

from pydantic_core import to_jsonable_python

from resweep_core.errors import InputError
from resweep_core.io.table import Tables
from resweep_core.kinds.base import Experiment
from resweep_core.search import fields
from resweep_core.search.space import Params, Space
from resweep_core.search.spec import Spec
from resweep_core.search.strategy import Strategy

RESULTS_REVISION = 2
"""Raise this when a resolved spec would give other results than before, beyond rounding."""


def resolve(
    spec: Spec, space: Space, strategy: Strategy, tables: Tables, has_winner: bool
) -> dict[str, Any]:
    """Return the resolved spec. A default that differs between candidates stays null."""
    experiment, defaults = spec.experiment.model_dump(mode="json"), dict(spec.defaults)
    swept = [{each.path for each in subspace.dimensions} for subspace in space.subspaces]
    opened = _sections_of_candidates(spec.experiment, set().union(*swept))
    for section, model in opened.items():
        for name, field in model.model_fields.items():
            if not field.is_required() and field.default is not None:
                defaults.setdefault(f"{section}.{name}", field.default)
        if section not in spec.experiment.model_fields_set and experiment[section] is None:
            del experiment[section]  # An explicit null would switch the section off.
    for inner in {path.rpartition(".")[0] for path in set().union(*swept) if path.count(".") == 2}:
        outer, _, name = inner.partition(".")
        if not fields.is_set(spec.experiment, inner):
            (experiment.get(outer) or {}).pop(name, None)  # The same holds within a section.
    nulled = {
        path
        for subspace in spec.subspaces
        for path, axis in subspace.items()
        if axis.values == [None]
    }
    for path, value in _implied_by_all(space, tables).items():
        section, _, name = path.rpartition(".")
        if any(fields.covers(section or path, each) for each in nulled - {section}):
            continue  # An axis that only asks for the default would no longer get it.
        if section in opened:
            defaults.setdefault(path, value)
        parent = experiment.get(section) if section else experiment
        if parent is not None and not all(section in paths for paths in swept):
            parent[name] = value
    subspaces = [
        {path: axis.model_dump(exclude_none=True) for path, axis in subspace.items()}
        for subspace in spec.subspaces
    ]
    is_grid = strategy.sampler == "grid"
    resolved: dict[str, Any] = to_jsonable_python(
        spec.model_dump(exclude={"experiment"})
        | {
            "experiment": experiment,
            "space": subspaces if isinstance(spec.space, list) else subspaces[0],
            "defaults": defaults,
            "search": vars(strategy) | {"candidates": None if is_grid else strategy.candidates},
            "objective": spec.metric,
            "confirm": spec.confirm if has_winner else None,
        }
    )
    return {name: resolved[name] for name in Spec.model_fields if name in resolved}


def _sections_of_candidates(base: Experiment, swept: set[str]) -> dict[str, Any]:
    """Find the sections that candidates replace or switch on, and the model of each."""
    return {
        name: model
        for name in sorted({path.partition(".")[0] for path in swept})
        if name in swept or getattr(base, name, None) is None
        for model in filter(fields.is_section, fields.types_at(type(base), name))
    }


def _implied_by_all(space: Space, tables: Tables) -> Params:
    """Find the fields that are null in every candidate and imply the same value in all."""
    try:
        first, *others = (
            {
                path: value
                for path, value in experiment.implied_fields(tables).items()
                if fields.value_at(experiment, path) is None
            }
            for experiment in space.examples()
        )
    except InputError:  # Filling in a field could make an invalid candidate valid.
        return {}
    return {
        path: value
        for path, value in first.items()
        if all(each.get(path) == value for each in others)
    }
