"""JSON and YAML from users, read as plain data within limits."""

from typing import Any

from pydantic_core import from_json
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from resweep_core.errors import InputError

MAX_BYTES = 2**20
MAX_DEPTH = 32
MAX_VALUES = 500_000
"""About what MAX_BYTES can spell out, so that only aliases can pass it."""

_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"


class _Constructor(SafeConstructor):
    """As in JSON, a date is text."""


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", _Constructor.construct_yaml_str)


def read_json(content: bytes) -> Any:
    try:
        return from_json(content)
    except ValueError as error:
        raise InputError(f"not valid JSON: {error}") from error


def read_yaml(content: bytes) -> Any:
    """YAML 1.2, in which `1e-8` is a number and `no` is text."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    yaml.max_depth = MAX_DEPTH + 1
    try:
        root = yaml.compose(content)
        _check_expansion(root)
        return None if root is None else yaml.constructor.construct_document(root)
    except InputError:
        raise
    except MarkedYAMLError as error:
        problem = _TOO_DEEP if "max_depth" in str(error) else error.problem
        line = error.problem_mark.line + 1
        raise InputError(f"not valid YAML at line {line}: {problem}") from error
    # The constructors of tagged values, such as `!!int x`, let Python's own errors through.
    except (YAMLError, ValueError, LookupError, TypeError, AssertionError) as error:
        raise InputError(f"not valid YAML: {error}") from error


def _check_expansion(root: Node | None) -> None:
    """Aliases can make a short text stand for a huge or endless document."""
    pending, values, characters = [(root, 0)], 0, 0
    while pending:
        node, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise InputError(_TOO_DEEP)
        if isinstance(node, MappingNode):
            children = [child for pair in node.value for child in pair]
        elif isinstance(node, SequenceNode):
            children = node.value
        else:
            children = []
            characters += len(node.value) if node else 0
        values += len(children)
        if values > MAX_VALUES or characters > MAX_BYTES:
            raise InputError(f"its aliases expand to over {MAX_VALUES:,} values or 1 MiB of text")
        pending.extend((child, depth + 1) for child in children)
