"""The experiment of `resweep.run(spec, trial=function)`: a user's function is the whole trial."""

import pickle
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import lru_cache
from typing import Any, Literal

from pydantic import Field, JsonValue

from resweep_core.errors import DivergenceError, InputError, describe
from resweep_core.io.table import Tables
from resweep_core.kinds.base import Experiment, Plan, Trial
from resweep_core.randomness import TrialSeed
from resweep_core.registry import Registry
from resweep_core.terms import Direction, Metrics, Part
from resweep_core.trace import Trace

FUNCTIONS: Registry[bytes] = Registry("functions")
"""The pickled functions that `resweep.run` has been handed in this process, by digest."""

_FULL_STEPS = 3**6 * 1000
"""The steps that stand for the full training. Thirds and decimals of it are whole numbers."""
_DEFAULT_OBJECTIVE = "score"


class Function(Experiment):
    """The stored description of a function, which itself is never stored."""

    task_fields = frozenset()
    has_test = False

    kind: Literal["function"]
    name: str
    digest: str
    takes_share: bool
    objective: str = _DEFAULT_OBJECTIVE
    direction: Direction = "min"
    params: dict[str, JsonValue] = Field(default_factory=dict, exclude=True)
    """The candidate's values, which its space puts here."""

    @property
    def directions(self) -> Mapping[str, Direction]:
        return {self.objective: self.direction}

    def auto_space(self) -> dict[str, dict[str, Any]]:
        raise InputError("a function has no `auto`: give each parameter an axis", "space")

    def plan(self, tables: Tables) -> Plan:
        if self.digest not in FUNCTIONS:
            raise InputError("a function runs only through resweep.run(spec, trial=...)", "kind")
        earliest_cut = 1 if self.takes_share else _FULL_STEPS
        return Plan(
            0, _FULL_STEPS, earliest_cut, 1e-12, score_seconds=1, state_bytes=0, memory_bytes=0
        )

    def trial(self, seed: TrialSeed, tables: Tables) -> "FunctionTrial":
        return FunctionTrial(self, int(seed.stream("function").integers(2**31)))


class FunctionTrial(Trial[list[int]]):
    """Advancing only notes the share that is asked for. Scoring calls the function."""

    def __init__(self, experiment: Function, seed: int) -> None:
        self._experiment, self._seed = experiment, seed

    def start(self) -> list[int]:
        return [0]

    def advance(self, state: list[int], stop: int) -> int:
        state[0] = stop
        return stop

    def score(self, state: list[int], part: Part) -> Metrics:
        experiment = self._experiment
        share = {"share": state[0] / _FULL_STEPS} if experiment.takes_share else {}
        function = _unpickled(FUNCTIONS[experiment.digest])
        try:
            returned = function(deepcopy(experiment.params), self._seed, **share)
        except DivergenceError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(describe(error)) from error
        return _metrics_of(returned, experiment.objective)

    def trace(self, state: list[int], part: Part) -> Trace:
        raise InputError("a function returns only metrics")


@lru_cache(1)
def _unpickled(content: bytes) -> Callable[..., object]:
    # These bytes come from the process that started this worker, and from nowhere else.
    function: Callable[..., object] = pickle.loads(content)
    return function


def _metrics_of(returned: Any, objective: str) -> Metrics:
    if not isinstance(returned, Mapping):
        returned = {objective: returned} if hasattr(returned, "__float__") else None
    if not returned:
        raise InputError('the function must return a dict of metrics, such as {"loss": 0.1}')
    metrics: Metrics = {}
    for name, value in returned.items():
        if not (isinstance(name, str) and name.isprintable()):
            raise InputError(f"the name of a metric must be printable text, not {name!r:.80}")
        try:
            metrics[name] = None if value is None else float(value)
        except (TypeError, ValueError):
            raise InputError(f"the metric {name} is not a number: {value!r:.80}") from None
    if objective == _DEFAULT_OBJECTIVE:
        metrics.setdefault(objective, next(iter(metrics.values())))
    if objective not in metrics:
        raise InputError(f"the function returned {', '.join(metrics)}, and no {objective}")
    return metrics
