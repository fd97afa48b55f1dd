"""The interface between a filter and the system that it tracks."""

from abc import ABC, abstractmethod
from typing import Literal, NamedTuple

import numpy as np

from resweep_core.arrays import Floats

Method = Literal["sir", "merging", "enkf"]


class StateSpaceModel(ABC):
    """The prior, the transition and the observation operator of a hidden Markov model.

    An ensemble is an array members[rows, members]. A member's first rows are its physical state.
    """

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw members from the prior, which holds before the first cycle."""

    @abstractmethod
    def advance(self, members: Floats, cycle: int, rng: np.random.Generator) -> None:
        """Move every member, in place, to `cycle`, which counts from 1."""

    def observe(self, states: Floats) -> Floats:
        """Apply the observation operator to physical states[variables, members]."""
        return states

    def diffuse_variables(self) -> list[int]:
        """Return the variables that have a diffuse prior: their first observation sets them."""
        return []

    def shift(self, members: Floats, variable: int, offset: float) -> None:
        """Add an offset to one variable of every member."""
        members[variable] += offset


class Tuning(NamedTuple):
    """The hyperparameters of a filter, as `FilterSettings` describes them."""

    method: Method
    particles: int
    ess_threshold: float = 0.5
    jitter: float = 0.0
    inflation: float = 1.0
