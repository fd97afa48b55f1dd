"""A kind whose scores are known in closed form, and that takes no time to train."""

import math
from typing import ClassVar, Literal

from pydantic import Field, model_validator

from resweep_core.errors import DivergenceError
from resweep_core.kinds.base import Experiment, Plan, Trial
from resweep_core.search.driver import run_sweep
from resweep_core.search.parsing import parse_spec
from resweep_core.search.spec import Spec

UNIT = {"low": 0, "high": 1}
BOWL = {"x": UNIT, "y": UNIT}


class Toy(Experiment):
    """`error` is the squared distance from (0.3, 0.7, 0.5), plus what the other fields add."""

    metrics: ClassVar = {"error": "min", "fitness": "max", "height": "min", "absent": "min"}
    task_fields = frozenset({"difficulty"})

    kind: Literal["toy"] = "toy"
    x: float = 0.3
    y: float = 0.7
    z: float = 0.5
    size: int = Field(1, ge=1)
    colour: Literal["red", "green", "blue"] = "green"
    difficulty: float = 0
    training: int = 2700
    preparation: int = 0
    flattery: float = 0
    """Taken off the error before training is complete."""
    luck: dict[int, float] = Field(default_factory=dict)
    """By trial: times x, added to the error."""
    diverging: list[int] = Field(default_factory=list)
    """Trials that diverge if x exceeds `stable_below`."""
    stable_below: float = -1
    most_x_plus_y: float = 10

    @model_validator(mode="after")
    def _within_triangle(self):
        if self.x + self.y > self.most_x_plus_y:
            raise ValueError("x + y is too large")
        return self

    def auto_space(self):
        return BOWL | {"z": UNIT}

    def plan(self, tables):
        return Plan(self.preparation, self.training, 10 * self.size, 1e-9, 1e-9, 8, 8)

    def trial(self, seed, tables):
        return ToyTrial(self, seed.trial)


class ToyTrial(Trial):
    def __init__(self, toy, number):
        self.toy, self.number = toy, number

    def start(self):
        return [0]

    def advance(self, state, stop):
        state[0] = stop
        return stop

    def score(self, state, part):
        toy = self.toy
        if self.number in toy.diverging and toy.x > toy.stable_below:
            raise DivergenceError("the toy fell over")
        error = math.dist((toy.x, toy.y, toy.z), (0.3, 0.7, 0.5)) ** 2 + toy.difficulty
        error += (toy.colour != "green") + toy.luck.get(self.number, 0) * toy.x
        error -= toy.flattery * (state[0] < toy.preparation + toy.training)
        error += 100 * (part == "test")
        return {"error": error, "fitness": -error, "height": toy.y, "absent": None}

    def trace(self, state, part):
        raise AssertionError("the search never asks for a trace")

    def baselines(self, state):
        return {"guess": {"error": float(self.number)}}


class ToySpec(Spec):
    experiment: Toy


def toy_spec(experiment=None, **spec):
    return parse_spec({"experiment": experiment or {}, "seeds": 1} | spec, ToySpec)


def toy_sweep(experiment=None, **spec):
    return run_sweep(toy_spec(experiment, **spec))
