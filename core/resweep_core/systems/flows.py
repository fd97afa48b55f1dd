"""The built-in chaotic systems, and the one Runge-Kutta step that moves them all.

States are laid out as [variables, members], so that every loop runs across an ensemble.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.compiled.kernel import kernel
from resweep_core.errors import InputError

LORENZ63, LORENZ96, ROSSLER, _MACKEY_GLASS = range(4)
_DELAY = 17.0


@kernel
def _velocity(equations: int, s: Floats, ds: Floats) -> None:
    size, members = s.shape
    if equations == LORENZ63:
        for m in range(members):
            x, y, z = s[0, m], s[1, m], s[2, m]
            ds[0, m] = 10.0 * (y - x)
            ds[1, m] = x * (28.0 - z) - y
            ds[2, m] = x * y - 8.0 / 3.0 * z
    elif equations == LORENZ96:
        for i in range(size):
            ahead, behind, further = s[(i + 1) % size], s[i - 1], s[i - 2]
            for m in range(members):
                ds[i, m] = (ahead[m] - further[m]) * behind[m] - s[i, m] + 8.0
    elif equations == ROSSLER:
        for m in range(members):
            x, y, z = s[0, m], s[1, m], s[2, m]
            ds[0, m] = -y - z
            ds[1, m] = x + 0.2 * y
            ds[2, m] = 0.2 + z * (x - 5.7)
    else:
        # Within one step the delayed value is a known line: it and its slope join the state.
        for m in range(members):
            x, delayed, slope = s[0, m], s[1, m], s[2, m]
            ds[0, m] = 0.2 * delayed / (1.0 + delayed**10) - 0.1 * x
            ds[1, m] = slope
            ds[2, m] = 0.0


@kernel
def runge_kutta(equations: int, states: Floats, dt: float, steps: int) -> None:
    """Take classical fourth-order steps, in place, from states[variables, members]."""
    probe, slope, total = np.empty_like(states), np.empty_like(states), np.empty_like(states)
    s, p, k, t = states.ravel(), probe.ravel(), slope.ravel(), total.ravel()
    for _ in range(steps):
        _velocity(equations, states, total)
        for i in range(s.size):
            p[i] = s[i] + 0.5 * dt * t[i]
        for reach in (0.5 * dt, dt):
            _velocity(equations, probe, slope)
            for i in range(s.size):
                p[i] = s[i] + reach * k[i]
                t[i] += 2.0 * k[i]
        _velocity(equations, probe, slope)
        for i in range(s.size):
            s[i] += dt / 6.0 * (t[i] + k[i])


@kernel
def record_flow(equations: int, state: Floats, dt: float, stride: int, out: Floats) -> None:
    """Move state[variables, 1] on, and keep it after every `stride` steps as a row of `out`."""
    for row in range(out.shape[0]):
        runge_kutta(equations, state, dt, stride)
        for i in range(out.shape[1]):
            out[row, i] = state[i, 0]


@kernel
def _record_delayed(equations: int, past: Floats, dt: float, stride: int, out: Floats) -> None:
    """`past` is a ring of the latest floor(delay / dt) + 2 values, the oldest first."""
    size = past.size
    between = size - 1 - _DELAY / dt
    state = np.empty((3, 1))
    state[0, 0] = past[size - 1]
    oldest = 0
    for row in range(out.shape[0]):
        for _ in range(stride):
            a, b, c = past[oldest], past[(oldest + 1) % size], past[(oldest + 2) % size]
            state[1, 0] = a + between * (b - a)
            state[2, 0] = (b + between * (c - b) - state[1, 0]) / dt
            runge_kutta(equations, state, dt, 1)
            past[oldest] = state[0, 0]
            oldest = (oldest + 1) % size
        out[row, 0] = state[0, 0]


@dataclass(frozen=True)
class System(ABC):
    variables: tuple[str, ...]
    default_dt: float
    lyapunov: float | None
    """The largest Lyapunov exponent, per unit of time."""
    transient: float
    """The time that a random start is given to reach the attractor."""

    @abstractmethod
    def sample(self, rng: np.random.Generator, steps: int, dt: float) -> Floats:
        """A stretch of the attractor as [steps, variables]. A longer one starts with the shorter.

        Raises InputError if the system cannot be sampled at this `dt`.
        """


@dataclass(frozen=True)
class _Flow(System):
    equations: int
    centre: tuple[float, ...]

    def sample(self, rng: np.random.Generator, steps: int, dt: float) -> Floats:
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


class _MackeyGlass(System):
    """Integrated at steps of 0.1 or less that divide dt."""

    def sample(self, rng: np.random.Generator, steps: int, dt: float) -> Floats:
        if not 0.001 <= dt <= 100:
            raise InputError("mackey_glass takes a step from 0.001 to 100", "data.dt")
        stride = math.ceil(dt * 10)
        step = dt / stride
        past = np.full(int(_DELAY / step) + 2, rng.uniform(0.5, 1.3))
        skipped = math.ceil(self.transient / dt)
        series = np.empty((skipped + steps, 1))
        _record_delayed(_MACKEY_GLASS, past, step, stride, series)
        return series[skipped:]


SYSTEMS: dict[str, System] = {
    "lorenz63": _Flow(("x", "y", "z"), 0.02, 0.9056, 50.0, LORENZ63, (1.0, 1.0, 25.0)),
    "lorenz96": _Flow(
        tuple(f"x{i + 1}" for i in range(40)), 0.05, 1.69, 50.0, LORENZ96, (8.0,) * 40
    ),
    "rossler": _Flow(("x", "y", "z"), 0.1, 0.07, 500.0, ROSSLER, (0.0, -6.0, 1.0)),
    "mackey_glass": _MackeyGlass(("x",), 1.0, 0.0051, 2000.0),
}
