"""The functions by which a plugin registers its code."""

import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike

from resweep_core.arrays import Floats
from resweep_core.datasets.flows import UserFlow
from resweep_core.datasets.systems import System
from resweep_core.discovery import plugin_of
from resweep_core.errors import InputError
from resweep_core.evaluation.extra_metrics import ExtraMetric
from resweep_core.kinds.base import KINDS, Experiment
from resweep_core.models.esn.topologies import Stream, Topology
from resweep_core.models.functions import Activation, Feature
from resweep_core.registry import built_in, register
from resweep_core.terms import Direction

_Kind = TypeVar("_Kind", bound=type[Experiment])
_Metric = TypeVar("_Metric", bound=Callable[[Floats, Floats], float])
_Map = TypeVar("_Map", bound=Callable[[Floats], Floats])
_Draw = TypeVar("_Draw", bound=Callable[[int, float, np.random.Generator], Any])
_Velocity = TypeVar("_Velocity", bound=Callable[[Floats], ArrayLike])


def register_kind(kind: _Kind) -> _Kind:
    """Register a subclass of `Experiment` by the name in its field `kind: Literal["name"]`."""
    field = getattr(kind, "model_fields", {}).get("kind")
    names = get_args(field.annotation) if field and issubclass(kind, Experiment) else ()
    if len(names) != 1:
        raise InputError(f'{kind.__name__} must subclass Experiment, with kind: Literal["name"]')
    if names[0] == "function":
        raise InputError("'function' is the kind of resweep.run(trial=...): choose another name")
    lacking = [name for name in ("metrics", "task_fields") if not hasattr(kind, name)]
    if lacking := lacking + sorted(kind.__abstractmethods__):
        raise InputError(f"{kind.__name__} must define {', '.join(lacking)}")
    _register("kinds", names[0], kind)
    return kind


def register_system(
    name: str,
    *,
    variables: Sequence[str],
    start: Sequence[float],
    dt: float,
    transient: float | None = None,
    lyapunov: float | None = None,
) -> Callable[[_Velocity], _Velocity]:
    """Register the differential equation ds/dt = function(s), for `data: {system: name}`.

    Each series begins near `start` and leaves out its first `transient` units of time, by default
    1,000 steps. `dt` is the default step. `lyapunov`, the largest Lyapunov exponent, makes
    `valid_time` count Lyapunov times.
    """
    if len(start) != len(set(variables)) or len(start) != len(variables):
        raise InputError(f"the system {name} needs distinct variables, and a start for each")
    transient = 1000 * dt if transient is None else transient
    if not (dt > 0 and transient >= 0 and (lyapunov is None or lyapunov > 0)):
        raise InputError(f"the system {name} needs a dt, a transient and a lyapunov above 0")

    def decorate(function: _Velocity) -> _Velocity:
        flow = UserFlow(tuple(variables), dt, lyapunov, transient, function, tuple(start))
        _register("systems", name, System(flow))
        return function

    return decorate


def register_metric(name: str, *, direction: Direction = "min") -> Callable[[_Metric], _Metric]:
    """Register function(outputs, targets) as a metric of the series kinds.

    Both are [steps, columns] in the data's own units, without the steps that lack a target.
    """
    if direction not in get_args(Direction):
        raise InputError(f"the direction of {name} is 'min' or 'max', not {direction!r}")
    if any(name in KINDS[kind].metrics for kind in built_in("kinds")):
        raise InputError(f"{name!r} is one of the built-in metrics: choose another name")

    def decorate(function: _Metric) -> _Metric:
        _register("metrics", name, ExtraMetric(function, direction))
        return function

    return decorate


def register_activation(name: str) -> Callable[[_Map], _Map]:
    """Register a function of an array, element by element, for `reservoir.activation`."""

    def decorate(function: _Map) -> _Map:
        _register("activations", name, Activation(function, _is_compiled(function)))
        return function

    return decorate


def register_feature(
    name: str, *, of: Literal["state", "input"] = "state"
) -> Callable[[_Map], _Map]:
    """Register a function of one step's state or input, for `readout.features`.

    It returns a vector of the same length, and may combine the elements.
    """
    if of not in ("state", "input"):
        raise InputError(f"the feature {name} is of 'state' or of 'input', not of {of!r}")

    def decorate(function: _Map) -> _Map:
        _register("features", name, Feature(function, of, _is_compiled(function)))
        return function

    return decorate


def register_topology(name: str) -> Callable[[_Draw], _Draw]:
    """Register function(units, density, rng), which draws a matrix, for `reservoir.topology`.

    The matrix is dense or sparse, and its row i holds the weights into unit i.
    """

    def decorate(function: _Draw) -> _Draw:
        def draw(units: int, density: float, stream: Stream) -> Any:
            return function(units, density, stream("recurrent weights"))

        _register("topologies", name, Topology(draw))
        return function

    return decorate


def _is_compiled(function: object) -> bool:
    return hasattr(function, "py_func")


def _register(group: str, name: str, value: object) -> None:
    """Register a value as an entry of the plugin that called into this module."""
    if not (isinstance(name, str) and re.fullmatch(r"\w[\w-]*", name)):
        raise InputError(f"a name has only letters, digits, _ and -, unlike {name!r}")
    frame = inspect.currentframe()
    while frame and frame.f_globals is globals():
        frame = frame.f_back
    caller = frame.f_globals.get("__name__") if frame else None
    register(group, name, value, plugin_of(caller or "__main__"))
