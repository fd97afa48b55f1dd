"""The systems of twin experiments, in which a filter tracks a truth that we simulate."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.datasets.systems import SYSTEMS
from resweep_core.kernels.equations import LORENZ63, LORENZ96
from resweep_core.kernels.flows import runge_kutta
from resweep_core.models.filters.cycle import ForecastModel, Tuning

TwinName = Literal["lorenz63", "lorenz96", "kitagawa", "linear"]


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
class _Lorenz(Twin):
    equations: int
    dt: float
    chaotic: bool = True

    def advance(self, members: Floats, cycle: int, rng: np.random.Generator) -> None:
        runge_kutta(self.equations, members, self.dt, self.steps)


class _Kitagawa(Twin):
    def advance(self, members: Floats, cycle: int, rng: np.random.Generator) -> None:
        drift = members / 2 + 25 * members / (1 + members**2) + 8 * math.cos(1.2 * cycle)
        members[:] = drift + rng.standard_normal(members.shape)

    def observe(self, states: Floats) -> Floats:
        return states**2 / 20


_TURN = 0.95 * np.array([[math.cos(0.3), -math.sin(0.3)], [math.sin(0.3), math.cos(0.3)]])


class _Linear(Twin):
    def advance(self, members: Floats, cycle: int, rng: np.random.Generator) -> None:
        members[:] = _TURN @ members + 0.5 * rng.standard_normal(members.shape)


TWINS: dict[TwinName, Twin] = {
    "lorenz63": _Lorenz(
        equations=LORENZ63,
        dt=0.01,
        steps=25,
        stride=5,
        variables=SYSTEMS["lorenz63"].variables,
        prior_mean=(1.509, -1.531, 25.46),
        prior_var=2.0,
        observed=SYSTEMS["lorenz63"].variables,
        obs_var=2.0,
        burn_in=64,
        tunings=(Tuning("sir", 100, 0.3, jitter=2.4), Tuning("enkf", 100, inflation=1.01)),
    ),
    "lorenz96": _Lorenz(
        equations=LORENZ96,
        dt=0.05,
        variables=SYSTEMS["lorenz96"].variables,
        prior_mean=(1.0,) + (0.0,) * 39,
        prior_var=0.001,
        observed=SYSTEMS["lorenz96"].variables,
        obs_var=1.0,
        burn_in=400,
        tunings=(Tuning("enkf", 40, inflation=1.06), Tuning("sir", 1000, jitter=1.5)),
    ),
    "kitagawa": _Kitagawa(
        variables=("x",),
        prior_mean=(0.0,),
        prior_var=5.0,
        observed=("x",),
        obs_var=10.0,
        burn_in=20,
        tunings=(Tuning("sir", 1000), Tuning("enkf", 1000)),
    ),
    "linear": _Linear(
        variables=("x", "y"),
        prior_mean=(0.0, 0.0),
        prior_var=1.0,
        observed=("x",),
        obs_var=1.0,
        burn_in=20,
        tunings=(Tuning("sir", 1000), Tuning("enkf", 1000)),
    ),
}
