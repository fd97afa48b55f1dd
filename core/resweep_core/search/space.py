"""The space of a sweep: its points, and the experiment that each one stands for."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from resweep_core.errors import InputError
from resweep_core.kinds.base import Experiment
from resweep_core.kinds.function import Function
from resweep_core.search import fields
from resweep_core.search.dimensions import Dimension, Positions, dimension
from resweep_core.search.problems import SpecError, explain
from resweep_core.search.settings import Axis

Params = dict[str, Any]
"""A point: values by dotted path."""

_SAMPLE_SIZE = 32


@dataclass(frozen=True)
class Subspace:
    """The Cartesian product of some dimensions: one map of a spec's `space`."""

    dimensions: Sequence[Dimension]

    @property
    def size(self) -> float:
        return math.prod(float(each.size) for each in self.dimensions)

    def points(self) -> Iterator[Params]:
        """Yield every point of the subspace, whose size must be finite."""
        paths = [each.path for each in self.dimensions]
        for values in itertools.product(*(each.values for each in self.dimensions)):
            yield dict(zip(paths, values, strict=True))

    def at(self, positions: Positions) -> list[Params]:
        points: list[Params] = [{} for _ in positions]
        for each, column in zip(self.dimensions, positions.T, strict=True):
            for point, value in zip(points, each.at(column), strict=True):
                point[each.path] = value
        return points

    def positions(self, points: Sequence[Params], rng: np.random.Generator) -> Positions:
        """Map points to the unit cube. A field that a point ignores gets a random position."""
        positions = rng.random((len(points), len(self.dimensions)))
        for row, point in zip(positions, points, strict=True):
            for column, each in enumerate(self.dimensions):
                if each.path in point:
                    row[column] = each.position(point[each.path])
        return positions

    @cached_property
    def sample(self) -> list[Params]:
        """A fixed sample of the subspace's points, for checks and estimates."""
        if self.size <= 4 * _SAMPLE_SIZE:
            return list(self.points())
        rng = np.random.default_rng(0)
        strata = np.tile(np.arange(_SAMPLE_SIZE) + 0.5, (len(self.dimensions), 1)) / _SAMPLE_SIZE
        return self.at(rng.permuted(strata, axis=1).T)

    def around(self, path: str, value: Any) -> Iterator[Params]:
        """Yield the points of the sample, with one field held at a value."""
        return ({**point, path: value} for point in self.sample)


class Space:
    """The points of one or more subspaces, each a change to one experiment."""

    def __init__(
        self, base: Experiment, subspaces: Sequence[Mapping[str, Axis]], defaults: Params
    ) -> None:
        self.base, self._defaults = base, defaults
        # Sorted, since a database need not keep the order of a map; and a section must come
        # before the fields within it.
        self.subspaces = [
            Subspace(
                [dimension(path, subspace[path], is_whole(base, path)) for path in sorted(subspace)]
            )
            for subspace in subspaces
        ]
        self._given = _given_fields(base)
        self._examples: dict[int, list[tuple[Params, Experiment]]] = {}

    @property
    def size(self) -> float:
        return sum(subspace.size for subspace in self.subspaces)

    def experiment(self, params: Params) -> Experiment:
        """Build a point's experiment, or raise SpecError with paths relative to the experiment."""
        if isinstance(self.base, Function):
            return self.base.model_copy(update={"params": params})
        document = self._given.copy()
        for path in sorted(params):
            *sections, name = path.split(".")
            parent = document
            default: object = self.base
            for section in sections:
                default = getattr(default, section, None)
                opened = _as_dict(parent.get(section, default))
                parent[section] = opened
                parent = opened
            parent[name] = params[path]
        for path, value in self._defaults.items():
            section, _, name = path.partition(".")
            if isinstance(given := document.get(section), dict):
                document[section] = {name: value} | given
        try:
            return self.base.model_validate(document)
        except ValidationError as error:
            raise SpecError(explain(error, type(self.base))) from None

    def canonicalize(self, point: Params) -> tuple[Params, Experiment]:
        """Drop the fields that the point ignores, and return it with its experiment."""
        point = without_null_sections(point)
        experiment = self.experiment(point)
        ignored = tuple(f"{path}." for path in experiment.ignored_fields())
        used = {path: value for path, value in point.items() if not f"{path}.".startswith(ignored)}
        return used, experiment if len(used) == len(point) else self.experiment(used)

    def examples(self) -> Iterator[Experiment]:
        """Yield valid experiments that together cover the extremes of every dimension."""
        return (
            experiment
            for subspace in self.subspaces
            for _, experiment in self.canonical_examples(subspace)
        )

    def canonical_examples(self, subspace: Subspace) -> list[tuple[Params, Experiment]]:
        if id(subspace) not in self._examples:  # Every check goes through them.
            self._examples[id(subspace)] = list(self._canonicalize_examples(subspace))
        return self._examples[id(subspace)]

    def _canonicalize_examples(self, subspace: Subspace) -> Iterator[tuple[Params, Experiment]]:
        yield from self._valid(subspace.sample)
        if subspace.size > len(subspace.sample):
            for each in subspace.dimensions:
                for value in each.extremes:
                    yield from itertools.islice(self._valid(subspace.around(each.path, value)), 1)

    def _valid(self, points: Iterable[Params]) -> Iterator[tuple[Params, Experiment]]:
        for point in points:
            with suppress(InputError):
                yield self.canonicalize(point)

    def describe(self) -> dict[str, dict[str, Any]]:
        """Each swept path with its range or values, over all subspaces."""
        axes: dict[str, dict[str, Any]] = {}
        values: dict[str, list[Any]] = {}
        for each in (each for subspace in self.subspaces for each in subspace.dimensions):
            if each.path not in axes:
                axes[each.path] = each.describe()
            if len(self.subspaces) > 1:
                values.setdefault(each.path, []).extend(each.values)
        for path, joined in values.items():
            axes[path] = dimension(path, Axis.model_construct(values=joined), False).describe()
        return axes


def without_null_sections(point: Params) -> Params:
    """Leave out the fields of each section that is null at this point."""
    null = tuple(f"{path}." for path, value in point.items() if value is None)
    return {path: value for path, value in point.items() if not path.startswith(null)}


def is_whole(experiment: Experiment, path: str) -> bool:
    options = fields.types_at(type(experiment), path)
    return int in options and float not in options


def _given_fields(section: BaseModel) -> dict[str, Any]:
    values = vars(section)
    return {name: values[name] for name in section.model_fields_set}


def _as_dict(section: object) -> dict[str, Any]:
    """Copy a section as a dict. Sections that stay models are not validated again."""
    if isinstance(section, dict):
        return section.copy()
    return _given_fields(section) if isinstance(section, BaseModel) else {}
