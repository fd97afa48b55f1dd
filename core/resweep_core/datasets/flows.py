"""Sampling the attractors of dynamical systems. Only sampling loads numba."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from resweep_core.arrays import Floats
from resweep_core.errors import InputError
from resweep_core.kernels.equations import (
    MACKEY_GLASS,
    MACKEY_GLASS_DELAY,
)


@dataclass(frozen=True)
class Flow(ABC):
    variables: tuple[str, ...]
    default_dt: float
    lyapunov: float | None
    """The largest Lyapunov exponent, per unit of time."""
    transient: float
    """The time that a random start is given to reach the attractor."""

    @abstractmethod
    def sample(self, rng: np.random.Generator, steps: int, dt: float) -> Floats:
        """Return [steps, variables] on the attractor. A shorter run is a prefix of a longer one.

        Raises InputError if the system cannot be sampled at this `dt`.
        """


@dataclass(frozen=True)
class OdeFlow(Flow):
    equations: int
    centre: tuple[float, ...]

    def sample(self, rng: np.random.Generator, steps: int, dt: float) -> Floats:
        from resweep_core.kernels.flows import record_flow, runge_kutta

        state = rng.normal(self.centre, 0.3)[:, None].copy()
        # At the default step, the transient costs the same however small dt is.
        runge_kutta(self.equations, state, self.default_dt, round(self.transient / self.default_dt))
        series = np.empty((steps, len(self.variables)))
        record_flow(self.equations, state, float(dt), 1, series)
        if not (np.abs(series) < 1e4).all():
            raise InputError(
                f"the system blows up at a step of {dt:g}; try {self.default_dt:g}", "data.dt"
            )
        return series


@dataclass(frozen=True)
class UserFlow(Flow):
    """A plugin's equations. An adaptive solver integrates them, since they may be stiff."""

    velocity: Callable[[Floats], ArrayLike]
    start: tuple[float, ...]

    def sample(self, rng: np.random.Generator, steps: int, dt: float) -> Floats:
        from scipy.integrate import ODEintWarning, odeint

        start = rng.normal(self.start, 0.01 * (np.abs(self.start).max() or 1))
        times = np.append(0, self.transient + dt * np.arange(1, steps + 1))
        with warnings.catch_warnings(action="error", category=ODEintWarning):
            try:
                series: Floats = odeint(
                    lambda s, _: self.velocity(s),
                    start,
                    times,
                    rtol=1e-10,
                    atol=1e-12,
                    mxstep=10**6,
                )
            except ODEintWarning:
                series = np.array([np.nan])
        if not np.isfinite(series).all():
            raise InputError("the system blows up from its start", "data.system")
        return series[1:]


class MackeyGlassFlow(Flow):
    """The Mackey-Glass delay equation, integrated at steps of 0.1 or less that divide dt."""

    def sample(self, rng: np.random.Generator, steps: int, dt: float) -> Floats:
        from resweep_core.kernels.flows import record_delayed

        if not 0.001 <= dt <= 100:
            raise InputError("mackey_glass takes a step from 0.001 to 100", "data.dt")
        stride = math.ceil(dt * 10)
        step = dt / stride
        past = np.full(int(MACKEY_GLASS_DELAY / step) + 2, rng.uniform(0.5, 1.3))
        skipped = math.ceil(self.transient / dt)
        series = np.empty((skipped + steps, 1))
        record_delayed(MACKEY_GLASS, past, step, stride, series)
        return series[skipped:]
