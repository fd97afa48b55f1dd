"""The systems of twin experiments, in which a filter tracks a truth that we simulate."""

import math
from dataclasses import dataclass

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.datasets.state_space import ForecastModel, Tuning


@dataclass(frozen=True, kw_only=True)
class Twin(ForecastModel):
    """A system's equations as a forecast model, with the usual settings of its benchmark."""

    variables: tuple[str, ...]
    prior_mean: tuple[float, ...]
    prior_var: float
    observed: tuple[str, ...]
    obs_var: float
    burn_in: int
    tunings: tuple[Tuning, Tuning]
    """For particles and for the Kalman update, the better first."""
    steps: int = 1
    """Steps of the equations in one cycle."""
    stride: int = 1
    """How many of them one step of a reservoir usually spans."""
    chaotic: bool = False
    """Chaotic, and free of noise; otherwise driven by noise."""

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        noise = rng.standard_normal((len(self.variables), count))
        states: Floats = np.array(self.prior_mean)[:, None] + math.sqrt(self.prior_var) * noise
        return states

    def simulate(self, cycles: int, rng: np.random.Generator) -> Floats:
        """One run from a draw of the prior, as [cycles, variables]."""
        state = self.draw(1, rng)
        run = np.empty((cycles, len(self.variables)))
        for row in range(cycles):
            self.advance(state, row + 1, rng)
            run[row] = state[:, 0]
        return run


@dataclass(frozen=True, kw_only=True)
class FlowTwin(Twin):
    equations: int
    dt: float
    chaotic: bool = True

    def advance(self, members: Floats, cycle: int, rng: np.random.Generator) -> None:
        from resweep_core.kernels.flows import runge_kutta

        runge_kutta(self.equations, members, self.dt, self.steps)


class KitagawaTwin(Twin):
    def advance(self, members: Floats, cycle: int, rng: np.random.Generator) -> None:
        drift = members / 2 + 25 * members / (1 + members**2) + 8 * math.cos(1.2 * cycle)
        members[:] = drift + rng.standard_normal(members.shape)

    def observe(self, states: Floats) -> Floats:
        return states**2 / 20


_TURN = 0.95 * np.array([[math.cos(0.3), -math.sin(0.3)], [math.sin(0.3), math.cos(0.3)]])


class LinearTwin(Twin):
    def advance(self, members: Floats, cycle: int, rng: np.random.Generator) -> None:
        members[:] = _TURN @ members + 0.5 * rng.standard_normal(members.shape)
