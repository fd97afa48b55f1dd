"""The names by which specs and model files refer to code, whether built in or a user's own."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any, NamedTuple, TypeVar

from pydantic_core import PydanticCustomError, core_schema

from resweep_core.discovery import HOW_TO_LOAD, Plugin, load_plugins
from resweep_core.errors import InputError

_Value = TypeVar("_Value")

_BUILT_IN = {
    "kinds": {
        "narma": "kinds.narma:Narma",
        "regression": "kinds.regression:Regression",
        "forecast": "kinds.forecast:Forecast",
        "classification": "kinds.classification.experiment:Classification",
        "memory_capacity": "kinds.memory_capacity:MemoryCapacity",
        "pattern": "kinds.pattern.experiment:Pattern",
        "assimilation": "kinds.assimilation.experiment:Assimilation",
        "delayed_recognition": "kinds.delayed_recognition.experiment:DelayedRecognition",
    },
    "systems": {
        "lorenz63": "datasets.systems:LORENZ63",
        "lorenz96": "datasets.systems:LORENZ96",
        "rossler": "datasets.systems:ROSSLER",
        "mackey_glass": "datasets.systems:MACKEY_GLASS",
        "kuramoto_sivashinsky": "datasets.systems:KURAMOTO_SIVASHINSKY",
        "kitagawa": "datasets.systems:KITAGAWA",
        "linear": "datasets.systems:LINEAR",
    },
    "activations": {
        name: f"models.functions:{name.upper()}"
        for name in ("tanh", "identity", "relu", "sigmoid", "sin")
    },
    "features": {
        name: f"models.functions:{name.upper()}" for name in ("state", "squared", "input")
    },
    "topologies": {
        name: f"models.esn.topologies:{name.upper()}"
        for name in ("random", "ring", "line", "small_world", "orthogonal")
    },
    "models": {
        "reservoir": "models.forecaster:ReservoirModel",
        "direct": "models.direct.model:DirectModel",
        "classifier": "models.classifier.model:ClassifierModel",
        "filter": "models.filters.model:FilterModel",
    },
}
_load = cache(resolve_name)


class Entry(NamedTuple):
    value: Any
    """The object, or else its `module:name`, which is imported when it is first used."""
    plugin: Plugin | None


class Requirement(NamedTuple):
    """An entry that is not built in, and that a sweep or a model cannot do without."""

    group: str
    name: str
    plugin: str


_groups: dict[str, dict[str, Entry]] = defaultdict(dict)
on_change: list[Callable[[], object]] = []
"""Functions that clear the caches keyed by an entry's name. They run when an entry is replaced."""
_holders: list[tuple[str, str]] = []
_recorded: ContextVar[set[Requirement] | None] = ContextVar("recorded", default=None)


def register(group: str, name: str, value: object, plugin: Plugin | None = None) -> None:
    """Add an entry. A plugin may replace its own, as when a notebook's cell runs again."""
    if earlier := _groups[group].get(name):
        if earlier.plugin is None:
            raise InputError(f"{name!r} is one of the built-in {group}: choose another name")
        if plugin is None or earlier.plugin.name != plugin.name:
            raise InputError(f"the plugin {earlier.plugin.name} has registered {name!r} already")
        for clear in on_change:
            clear()
    _groups[group][name] = Entry(value, plugin)


@contextmanager
def registered(group: str, name: str, value: object, plugin: Plugin) -> Iterator[None]:
    """Register an entry until every block that registers this name has ended."""
    register(group, name, value, plugin)
    _holders.append((group, name))
    try:
        yield
    finally:
        _holders.remove((group, name))
        if (group, name) not in _holders:
            _groups[group].pop(name, None)


for _group, _entries in _BUILT_IN.items():
    for _name, _path in _entries.items():
        register(_group, _name, f"resweep_core.{_path}")


class Registry(Mapping[str, _Value]):
    """One group of entries by name. Using a built-in entry never looks for plugins."""

    def __init__(self, group: str) -> None:
        self.group = group

    def __getitem__(self, name: str) -> _Value:
        if name not in _groups[self.group]:
            load_plugins()
        given, plugin = _groups[self.group][name]
        if plugin and (recorded := _recorded.get()) is not None:
            recorded.add(Requirement(self.group, name, plugin.name))
        value: _Value = _load(given) if isinstance(given, str) else given
        return value

    def __iter__(self) -> Iterator[str]:
        load_plugins()
        return iter(list(_groups[self.group]))

    def __len__(self) -> int:
        return sum(1 for _ in self)


@dataclass(frozen=True, eq=False)
class NameIn:
    """Annotates a `str` field whose value must be in a registry at the time of validation."""

    registry: Registry[Any]
    is_allowed: Callable[[Any], object] = lambda _: True

    def names(self) -> list[str]:
        return [name for name, value in self.registry.items() if self.is_allowed(value)]

    def check(self, name: str) -> str:
        is_registered = name in self.registry
        if is_registered and self.is_allowed(self.registry[name]):
            return name
        lack = f". No loaded plugin registers {name!r:.100}: {HOW_TO_LOAD}"
        raise PydanticCustomError(
            "unregistered",
            "should be one of {expected}{lack}",
            {"expected": ", ".join(map(repr, self.names())), "lack": "" if is_registered else lack},
        )

    def __get_pydantic_core_schema__(self, *_: object) -> core_schema.CoreSchema:
        return core_schema.no_info_after_validator_function(self.check, core_schema.str_schema())

    def __get_pydantic_json_schema__(self, *_: object) -> dict[str, Any]:
        return {"enum": names, "type": "string"} if (names := self.names()) else {"type": "string"}


def built_in(group: str) -> list[str]:
    return list(_BUILT_IN[group])


def own_entries() -> dict[tuple[str, str], Entry]:
    """Return the entries that are not built in, by group and name."""
    return {
        (group, name): entry
        for group, entries in list(_groups.items())
        for name, entry in list(entries.items())
        if entry.plugin
    }


def plugins() -> dict[str, Plugin]:
    """Return the files and packages that have registered an entry, by name."""
    found = (entry.plugin for entry in own_entries().values())
    return {plugin.name: plugin for plugin in found if plugin and plugin.digest}


@contextmanager
def recording() -> Iterator[set[Requirement]]:
    """Collect the entries that are looked up within the block, other than built-in ones."""
    token = _recorded.set(found := set[Requirement]())
    try:
        yield found
    finally:
        _recorded.reset(token)


def describe_unmet(requirements: Iterable[Iterable[str]]) -> str | None:
    """Describe the first requirement that this process lacks, or return None if it has all."""
    for group, name, plugin in requirements:
        if name in Registry(group):
            continue
        if group == "functions":
            return f"the function {plugin}, which only resweep.run(spec, trial=...) can supply"
        if plugin == "__main__":
            return f"{name!r}, which a script or a notebook registered: register it again"
        return f"the plugin {plugin}, which registers {name!r}: {HOW_TO_LOAD}"
    return None
