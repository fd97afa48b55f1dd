"""The interface between a filter and the system that it tracks."""

from abc import ABC, abstractmethod
from typing import Literal, NamedTuple

import numpy as np

from resweep_core.arrays import Floats

Method = Literal["sir", "merging", "enkf"]


class ForecastModel(ABC):
    """Moves members[rows, members]. A member's first rows are its physical state."""

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Members before the first cycle."""

    @abstractmethod
    def advance(self, members: Floats, cycle: int, rng: np.random.Generator) -> None:
        """Move every member, in place, to `cycle`, which counts from 1."""

    def observe(self, states: Floats) -> Floats:
        """What physical states[variables, members] would show without noise."""
        return states

    def floating(self) -> list[int]:
        """The variables whose level is unknown until they are first observed."""
        return []

    def shift(self, members: Floats, variable: int, offset: float) -> None:
        """Move a variable's level in every member."""
        members[variable] += offset


class Tuning(NamedTuple):
    method: Method
    particles: int
    ess_threshold: float = 0.5
    jitter: float = 0.0
    inflation: float = 1.0
