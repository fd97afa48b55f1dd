"""The cells of a comparison. Each is the spec with one value of every compared field."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from resweep_core.errors import InputError
from resweep_core.search import fields
from resweep_core.search.dimensions import identity
from resweep_core.search.parsing import parse_spec
from resweep_core.search.problems import (
    Problem,
    SpecError,
    explain,
    problems_of,
    refuse,
    unstorable,
)
from resweep_core.search.space import Params, without_null_sections
from resweep_core.search.spec import Compare, Spec

MAX_CELLS = 100

Document = dict[str, Any]
"""A spec as JSON data."""
_Result = TypeVar("_Result")


def is_comparison(document: object) -> bool:
    return isinstance(document, dict) and document.get("compare") is not None


def cell_documents(document: Document) -> list[tuple[Params, Document]]:
    """Return the compared values and the spec of each cell. Raises SpecError.

    The last compared field changes fastest. An axis that does nothing in a cell is left out there.
    """
    refuse(unstorable(document))
    compare = _compared(document)
    points = (
        dict(zip(compare, each, strict=True)) for each in itertools.product(*compare.values())
    )
    cells = list({identity(each): each for each in map(without_null_sections, points)}.values())
    documents = [_document_at(document, params) for params in cells]
    parsed = map_cells(cells, documents, parse_without_unused_axes)
    specs, unused = zip(*parsed, strict=True)
    refuse(each for each in unused[0] if all(each.path in dict(others) for others in unused))
    refuse(_comparison_problems(compare, specs))
    return [(params, spec.document()) for params, spec in zip(cells, specs, strict=True)]


def map_cells(
    cells: Sequence[Params], inputs: Sequence[Any], function: Callable[[Any], _Result]
) -> list[_Result]:
    """Apply the function to each cell's input. An InputError says which cell raised it."""
    results = []
    for params, each in zip(cells, inputs, strict=True):
        try:
            results.append(function(each))
        except InputError as error:
            raise SpecError(_in_cell(params, each) for each in problems_of(error)) from None
    return results


def parse_without_unused_axes(document: Document) -> tuple[Spec, list[Problem]]:
    """Parse a cell's spec without the axes that do nothing in it, and return those too."""
    try:
        return parse_spec(document), []
    except SpecError as error:
        if not all(each.message.startswith("does nothing") for each in error.problems):
            raise
        unused = error.problems

    def used(where: str, subspace: Document) -> Document:
        return {
            path: axis for path, axis in subspace.items() if f"{where}.{path}" not in dict(unused)
        }

    space = document["space"]
    if isinstance(space, list):
        space = [used(f"space.{index}", subspace) for index, subspace in enumerate(space)]
    else:
        space = used("space", space) if isinstance(space, dict) else space
    if space == document["space"]:
        raise SpecError(unused)
    spec, more = parse_without_unused_axes({**document, "space": space})
    return spec, unused + more


def _compared(document: Document) -> dict[str, list[Any]]:
    try:
        compare: dict[str, list[Any]] = TypeAdapter(Compare).validate_python(document["compare"])
    except ValidationError as error:
        problems = explain(error, Compare)
        raise SpecError(
            Problem(f"compare.{path}".removesuffix("."), message) for path, message in problems
        ) from None
    if (count := math.prod(map(len, compare.values()))) > MAX_CELLS:
        raise InputError(f"asks for {count:,} cells, and the limit is {MAX_CELLS}", "compare")
    if not isinstance(document.get("experiment"), dict):
        raise InputError("is required, as a map of names to values", "experiment")
    if "kind" in compare:
        raise InputError("cannot be compared: run one sweep for each kind", "compare.kind")
    space = document.get("space")
    subspaces = [each for each in _as_list(space) if isinstance(each, dict)]
    for path, swept in itertools.product(compare, itertools.chain(*subspaces)):
        if fields.covers(str(swept), path):
            message = f"is set by the space too, as {swept}: compare a field or tune it, not both"
            raise InputError(message, f"compare.{path}")
    return compare


def _document_at(document: Document, params: Params) -> Document:
    cell = deepcopy({name: value for name, value in document.items() if name != "compare"})
    if cell["experiment"].get("kind") == "function":  # Its parameters all come from the space.
        held = {path: {"values": [value]} for path, value in params.items()}
        space = cell.get("space") or {}
        subspaces = [
            subspace | held if isinstance(subspace, dict) else subspace
            for subspace in _as_list(space)
        ]
        return cell | {"space": subspaces if isinstance(space, list) else subspaces[0]}
    for path in sorted(params):
        *sections, name = path.split(".")
        parent = cell["experiment"]
        for section in sections:
            if not isinstance(parent := parent.setdefault(section, {}), dict):
                state = "null" if parent is None else "not a section"
                raise InputError(f"does nothing, since {section} is {state}", f"compare.{path}")
        parent[name] = deepcopy(params[path])
    defaults = cell.get("defaults")
    for path, value in defaults.items() if isinstance(defaults, dict) else ():
        section, _, name = str(path).partition(".")
        if isinstance(params.get(section), dict):
            cell["experiment"][section].setdefault(name, value)
    return cell


def _as_list(space: Any) -> list[Any]:
    return space if isinstance(space, list) else [space]


def _comparison_problems(compare: Mapping[str, Any], specs: Sequence[Spec]) -> Iterator[Problem]:
    if len(metrics := sorted({spec.metric for spec in specs})) > 1:
        yield Problem(
            "objective", f"is required, since the cells would use {' and '.join(metrics)}"
        )
    for path in compare:
        reasons = [_reason_to_ignore(spec, path) for spec in specs]
        if all(reasons):
            yield Problem(f"compare.{path}", f"does nothing here: {reasons[0]}")


def _reason_to_ignore(spec: Spec, path: str) -> str | None:
    """Return why no candidate of the cell uses the field, or None if one does."""
    reason = None
    for experiment in spec.search_space().examples():
        ignored = experiment.ignored_fields().items()
        if not (reason := next((why for at, why in ignored if fields.covers(at, path)), None)):
            break
    return reason


def _in_cell(params: Params, problem: Problem) -> Problem:
    """Attach a problem to the compared field that caused it, or else name its cell."""
    path, message = problem
    inner = path.removeprefix("experiment.")
    for compared, value in params.items():
        if inner != path and (fields.covers(compared, inner) or fields.covers(inner, compared)):
            return Problem(f"compare.{max(inner, compared, key=len)}", f"{value!r:.80}: {message}")
    cell = ", ".join(f"{compared} = {value!r:.80}" for compared, value in params.items())
    return Problem(path, f"{message} (in the cell {cell})")
