"""Validation errors of a spec, as paths and messages that its author can act on."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from resweep_core.errors import InputError
from resweep_core.search import fields

MAX_NESTING = 16
MAX_ITEMS = 2_000_000
_MAX_PROBLEMS = 20
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Problem(NamedTuple):
    path: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class SpecError(InputError):
    """A spec cannot be used. `path` and `message` are those of the first of its `problems`."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(dict.fromkeys(problems))[:_MAX_PROBLEMS]
        super().__init__(self.problems[0].message, self.problems[0].path)
        self.args = (self.problems,)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def problems_of(error: InputError) -> list[Problem]:
    """Return all problems of a SpecError, or the single one of any other InputError."""
    return error.problems if isinstance(error, SpecError) else [Problem(error.path, error.message)]


def refuse(problems: Iterable[Problem]) -> None:
    """Raise SpecError with the problems, if there are any."""
    if found := list(problems):
        raise SpecError(found)


def unstorable(document: object) -> Iterator[Problem]:
    """Find values that JSON or a database cannot hold, and documents that are too large."""
    pending: list[tuple[tuple[object, ...], object]] = [((), document)]
    items = 0
    while pending:
        path, value = pending.pop()
        if isinstance(value, str) and _UNSTORABLE.search(value):
            yield Problem(_dotted(path), "holds a NUL or an unpaired surrogate character")
        elif isinstance(value, float) and not math.isfinite(value):
            yield Problem(_dotted(path), "must be a finite number")
        elif isinstance(value, int) and value.bit_length() > 64:
            yield Problem(_dotted(path), "is too large a whole number")
        elif isinstance(value, dict | list | tuple):
            items += len(value)
            if len(path) >= MAX_NESTING or items > MAX_ITEMS:
                limits = f"{MAX_NESTING} levels and {MAX_ITEMS:,} items"
                yield Problem(_dotted(path), f"is too large: a spec may have {limits}")
                return
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                pending.append(((*path, key), item))
                if isinstance(key, str):
                    pending.append(((*path, key), key))


def explain(error: ValidationError, annotation: Any) -> list[Problem]:
    """Convert a pydantic error into one problem for each path that it refused."""
    messages: dict[str, str] = {}
    for details in error.errors(include_url=False)[: 10 * _MAX_PROBLEMS]:
        for path, message in _explain(details, annotation):
            # A list whose only items were refused is also reported as empty, which would mislead.
            if not any(fields.covers(path, earlier) for earlier in messages):
                messages[path] = message
    return [Problem(*entry) for entry in messages.items()]


def _explain(details: ErrorDetails, annotation: Any) -> list[Problem]:
    path, parent = _locate(details, annotation)
    context = details.get("ctx", {})
    message = details["msg"].removeprefix("Input ")
    match details["type"]:
        case "extra_forbidden":
            message = "unknown field" + fields.suggestion(str(path[-1]), fields.all_paths(parent))
        case "missing":
            message = "is required"
        case "model_type" | "model_attributes_type" | "dict_type":
            message = "should be a map of names to values"
        case "literal_error" if isinstance(details["input"], str):
            message += fields.suggestion(details["input"], _quoted(context["expected"]))
        case "unregistered":
            if hint := fields.suggestion(details["input"], _quoted(context["expected"])):
                message = message.removesuffix(context["lack"]) + hint + context["lack"][1:]
        case "union_tag_not_found":
            path += _quoted(context["discriminator"])
            message = "is required"
        case "union_tag_invalid":
            path += _quoted(context["discriminator"])
            message = f"should be one of {context['expected_tags']}"
            message += fields.suggestion(context["tag"], _quoted(context["expected_tags"]))
        case "value_error" if isinstance(cause := context["error"], SpecError):
            return [
                Problem(".".join(filter(None, [_dotted(path), below])), text)
                for below, text in cause.problems
            ]
        case "value_error" if isinstance(cause := context["error"], InputError):
            path += [cause.path] if cause.path else []
            message = cause.message
        case "value_error":
            message = str(context["error"])
    return [Problem(_dotted(path), message)]


def _locate(details: ErrorDetails, annotation: Any) -> tuple[list[object], list[Any]]:
    """Return an error's path without pydantic's union tags, and the types of its parent."""
    path: list[object] = []
    parent: list[Any] = []
    options = fields.alternatives(annotation)
    for depth, part in enumerate(details["loc"], 1):
        # An unknown field is no tag, even if it has the name of its section's kind.
        if details["type"] == "extra_forbidden" and depth == len(details["loc"]):
            return [*path, part], options
        named = [option for option in options if part in _tags(option)]
        if named or len(options) > 1:
            holders = [option for option in options if part in fields.field_names([option])]
            options = (named or holders or options)[:1]
        elif part != "[key]":
            path.append(part)
            parent, options = options, _inside(options, part)
    return path, parent


def _tags(option: Any) -> tuple[str, ...]:
    if get_origin(option) is list:
        return ("list",)
    if not fields.is_section(option):
        return ()
    kind = option.model_fields.get("kind")
    return (option.__name__, *(get_args(kind.annotation) if kind else ()))


def _inside(options: list[Any], part: int | str) -> list[Any]:
    if options and (arguments := get_args(options[0])):
        return fields.alternatives(arguments[-1 if get_origin(options[0]) is dict else 0])
    return fields.field_types(options, str(part))


def _quoted(text: str) -> list[str]:
    return re.findall(r"'([^']*)'", text)


def _dotted(parts: Iterable[object]) -> str:
    path = ".".join(str(part)[:100] for part in parts)
    return _UNSTORABLE.sub("\ufffd", path)
