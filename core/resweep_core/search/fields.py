"""Follow dotted paths through the models of a spec."""

import difflib
from collections.abc import Iterable, Iterator
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel

from resweep_core.section import Section


def alternatives(annotation: Any) -> list[Any]:
    """List the types that an annotation allows, other than None."""
    origin = get_origin(annotation)
    if origin is Annotated:
        return alternatives(get_args(annotation)[0])
    if origin in (Union, UnionType):
        return [each for member in get_args(annotation) for each in alternatives(member)]
    return [] if annotation is NoneType else [annotation]


def is_section(option: Any) -> bool:
    return get_origin(option) is None and isinstance(option, type) and issubclass(option, BaseModel)


def field_names(options: list[Any]) -> list[str]:
    return [name for option in options if is_section(option) for name in option.model_fields]


def field_types(options: list[Any], name: str) -> list[Any]:
    """List the types that the field `name` may have, in any section among `options`."""
    fields = (option.model_fields.get(name) for option in options if is_section(option))
    return [each for field in fields if field for each in alternatives(field.annotation)]


def types_at(model: type[BaseModel], path: str) -> list[Any]:
    """List the types of the field at a path. The list is empty if there is no such field."""
    options: list[Any] = [model]
    for name in path.split("."):
        options = field_types(options, name)
    return options


def all_paths(options: list[Any]) -> list[str]:
    paths = []
    for name in dict.fromkeys(field_names(options)):
        paths += [name, *(f"{name}.{below}" for below in all_paths(field_types(options, name)))]
    return paths


def scale_paths(model: type[Section]) -> Iterator[str]:
    """Yield the dotted paths of the `scale_fields` of a model and of its sections."""
    yield from model.scale_fields
    for name in model.model_fields:
        for section in filter(is_section, field_types([model], name)):
            yield from (f"{name}.{path}" for path in scale_paths(section))


def value_at(section: BaseModel, path: str) -> Any:
    """Return the value at a path, or None if a section on that path is absent."""
    value: Any = section
    for name in path.split("."):
        value = getattr(value, name, None)
    return value


def is_set(section: BaseModel, path: str) -> bool:
    """Whether the spec gave this field, or null in place of a section above it."""
    name, _, below = path.partition(".")
    if name not in section.model_fields_set:
        return False
    value = getattr(section, name)
    return is_set(value, below) if below and isinstance(value, BaseModel) else True


def covers(outer: str, path: str) -> bool:
    """Whether `path` is `outer` or lies within it."""
    return path == outer or path.startswith(f"{outer}.")


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return a "did you mean" ending for a message, or "" if no known name is close."""
    known = list(known)
    last = name.rpartition(".")[2]
    near = [path for path in known if path.rpartition(".")[2] == last]
    near = difflib.get_close_matches(name[:200], near or known, n=1, cutoff=0 if near else 0.6)
    return f"; did you mean {near[0]}?" if near else ""
