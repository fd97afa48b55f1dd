"""JSON and YAML from users, read as plain data within limits."""

import re
from itertools import chain
from typing import Any

from pydantic_core import from_json
from yaml import AliasEvent, MappingNode, MarkedYAMLError, Node, ScalarNode, YAMLError
from yaml.composer import Composer
from yaml.constructor import ConstructorError, SafeConstructor
from yaml.cyaml import CParser
from yaml.resolver import BaseResolver

from resweep_core.errors import InputError

MAX_BYTES = 2**20
MAX_DEPTH = 32

_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"
_TAG = "tag:yaml.org,2002:"
# The types of YAML 1.2, with merge keys and `_` between digits. As in JSON, a date is text.
_PLAIN_TYPES = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(\d[\d_]*|0b[01_]+|0o[0-7_]+|0x[\da-fA-F_]+)",
    "float": r"[-+]?((\d[\d_]*(\.[\d_]*)?|\.\d[\d_]*)([eE][-+]?\d+)?|\.(inf|Inf|INF))"
    r"|\.(nan|NaN|NAN)",
    "merge": r"<<",
}


class _Loader(Composer, CParser, SafeConstructor, BaseResolver):
    """libyaml's parser with Python's composer, since libyaml's own has no limit on depth."""

    def __init__(self, content: bytes) -> None:
        CParser.__init__(self, content)
        for part in (Composer, SafeConstructor, BaseResolver):
            part.__init__(self)
        self._depth = 0

    def compose_node(self, parent: Node | None, index: Any) -> Node | None:
        if self._depth > MAX_DEPTH:
            raise InputError(_TOO_DEEP)
        if not self.check_event(AliasEvent):
            self.anchors.pop(self.peek_event().anchor, None)  # An anchor may be defined again.
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def compose_mapping_node(self, anchor: Any) -> MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in node.value if isinstance(key, ScalarNode)):
            if key.value in seen:
                problem = f"found duplicate key {key.value!r:.80}"
                raise ConstructorError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return node

    def construct_yaml_int(self, node: Any) -> int:
        """In YAML 1.2, a leading zero does not make a number octal."""
        text = str(self.construct_scalar(node)).replace("_", "")
        return int(text, 10 if text.lstrip("+-").isdecimal() else 0)


_Loader.add_constructor(f"{_TAG}int", _Loader.construct_yaml_int)
_Loader.add_constructor(f"{_TAG}timestamp", _Loader.construct_yaml_str)
for _name, _pattern in _PLAIN_TYPES.items():
    _Loader.add_implicit_resolver(_TAG + _name, re.compile(f"({_pattern})$", re.ASCII), None)


def read_json(content: bytes) -> Any:
    try:
        return from_json(content)
    except ValueError as error:
        raise InputError(f"not valid JSON: {error}") from error


def read_yaml(content: bytes) -> Any:
    """YAML 1.2, in which `1e-8` is a number and `no` is text."""
    loader = _Loader(content)
    try:
        if (root := loader.get_single_node()) is None:
            return None
        _expanded_size(root, 0, {})
        return loader.construct_document(root)
    except InputError:
        raise
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = ", ".join(filter(None, (error.context, error.problem)))
        raise InputError(f"not valid YAML at line {line}: {cause}") from error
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
