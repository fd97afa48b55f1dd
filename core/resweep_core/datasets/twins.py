"""The systems of twin experiments, in which a filter tracks a truth that we simulate."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.state_space import StateSpaceModel, Tuning


class ReservoirDefaults(NamedTuple):
    """The settings of a reservoir that learns a system's dynamics, where a spec leaves them out."""

    units: int = 100
    gain: float = 0.4
    input_scale: float = 0.5
    bias_scale: float = 1.0
    forcing_scale: float = 0.0
    regularization: float = 5e-5
    train_steps: int = 5000
    delays: int = 1
    degree: int = 4
    """The delays and the degree of NG-RC, if a spec asks for it."""
    local: tuple[int, int] | None = None
    """The neighbours and the shift of a local reservoir. The other defaults then need one."""
    inflation: float | None = None
    """The covariance inflation that makes up for the reservoir's model error."""


@dataclass(frozen=True, kw_only=True)
class Twin(StateSpaceModel):
    """A system's equations as a state-space model, with the usual settings of its benchmark."""

    variables: tuple[str, ...]
    prior_mean: tuple[float, ...]
    prior_var: float
    observed: tuple[str, ...]
    obs_var: float
    burn_in: int
    tunings: tuple[Tuning, Tuning]
    """The defaults of a particle filter and of the ensemble Kalman filter, the better first."""
    steps: int = 1
    """How many steps of the equations make one cycle."""
    stride: int = 1
    """How many of those steps one step of a reservoir spans by default."""
    chaotic: bool = False
    """Whether the system is chaotic and deterministic. If not, it has process noise."""
    reservoir: ReservoirDefaults = ReservoirDefaults()  # noqa: RUF009

    @property
    def forcing_inputs(self) -> int:
        return int(self.forcing(np.arange(0)).shape[1])

    def forcing(self, steps: Integers) -> Floats:
        """Return the known inputs [steps, inputs] that act in these steps, which count from 1."""
        return np.empty((len(steps), 0))

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        noise = rng.standard_normal((len(self.variables), count))
        states: Floats = np.array(self.prior_mean)[:, None] + math.sqrt(self.prior_var) * noise
        return states

    def simulate(self, cycles: int, rng: np.random.Generator) -> Floats:
        """Return one trajectory [cycles, variables] that starts from a draw of the prior."""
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

    def forcing(self, steps: Integers) -> Floats:
        return np.asarray(np.cos(1.2 * steps[:, None]))

    def observe(self, states: Floats) -> Floats:
        return states**2 / 20


_DAMPED_ROTATION = 0.95 * np.array(
    [[math.cos(0.3), -math.sin(0.3)], [math.sin(0.3), math.cos(0.3)]]
)


class LinearTwin(Twin):
    def advance(self, members: Floats, cycle: int, rng: np.random.Generator) -> None:
        members[:] = _DAMPED_ROTATION @ members + 0.5 * rng.standard_normal(members.shape)
