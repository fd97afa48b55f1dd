"""The names by which specs and model files refer to kinds, systems, models and their parts."""

from collections.abc import Iterator, Mapping
from functools import cache
from pkgutil import resolve_name
from typing import TypeVar

_Entry = TypeVar("_Entry")

_BUILT_IN = {
    "kinds": {
        "narma": "kinds.narma:Narma",
        "regression": "kinds.regression:Regression",
        "forecast": "kinds.forecast:Forecast",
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
        "filter": "models.filters.model:FilterModel",
    },
}
_load = cache(resolve_name)


class Registry(Mapping[str, _Entry]):
    """One group of entries by name. An entry's module is imported when it is first used."""

    def __init__(self, group: str) -> None:
        self._entries = _BUILT_IN[group]

    def __getitem__(self, name: str) -> _Entry:
        entry: _Entry = _load(f"resweep_core.{self._entries[name]}")
        return entry

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)
