"""JSON and YAML from users, read as plain data within limits."""

from itertools import chain
from typing import Any

from pydantic_core import from_json
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from resweep_core.errors import InputError

MAX_BYTES = 2**20
MAX_DEPTH = 32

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
        if (root := yaml.compose(content)) is None:
            return None
        _expanded_size(root, 0, {})
        return yaml.constructor.construct_document(root)
    except InputError:
        raise
    except MarkedYAMLError as error:
        problem = _TOO_DEEP if "max_depth" in str(error) else error.problem
        line = error.problem_mark.line + 1
        raise InputError(f"not valid YAML at line {line}: {problem}") from error
    # The constructors of tagged values, such as `!!int x`, let Python's own errors through.
    except (YAMLError, ValueError, LookupError, TypeError, AssertionError) as error:
        raise InputError(f"not valid YAML: {error}") from error


def _expanded_size(node: Node, depth: int, known: dict[tuple[int, int], int]) -> int:
    """At most its length if written out. Aliases can make a short text huge or endless."""
    if depth > MAX_DEPTH:
        raise InputError(_TOO_DEEP)
    if isinstance(node, ScalarNode):
        return 1 + len(node.value)
    if (id(node), depth) not in known:
        children = chain(*node.value) if isinstance(node, MappingNode) else node.value
        size = 1 + sum(_expanded_size(child, depth + 1, known) for child in children)
        if size > MAX_BYTES:
            raise InputError("its aliases expand to over 1 MiB, the limit for a spec")
        known[id(node), depth] = size
    return known[id(node), depth]
