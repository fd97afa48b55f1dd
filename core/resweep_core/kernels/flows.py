"""The built-in chaotic systems, and the Runge-Kutta integrator that they share.

States are laid out as [variables, members], so that every loop runs across an ensemble.
"""

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.compiler import kernel
from resweep_core.kernels.equations import LORENZ63, LORENZ96, MACKEY_GLASS_DELAY, ROSSLER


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
        # The delayed value is linear within a step, so it and its slope are part of the state.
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
        for offset in (0.5 * dt, dt):
            _velocity(equations, probe, slope)
            for i in range(s.size):
                p[i] = s[i] + offset * k[i]
                t[i] += 2.0 * k[i]
        _velocity(equations, probe, slope)
        for i in range(s.size):
            s[i] += dt / 6.0 * (t[i] + k[i])


@kernel
def record_flow(equations: int, state: Floats, dt: float, stride: int, out: Floats) -> None:
    """Integrate state[variables, 1], and record it in a row of `out` every `stride` steps."""
    for row in range(out.shape[0]):
        runge_kutta(equations, state, dt, stride)
        for i in range(out.shape[1]):
            out[row, i] = state[i, 0]


@kernel
def record_delayed(equations: int, past: Floats, dt: float, stride: int, out: Floats) -> None:
    """Integrate a delay equation into `out`, recording every `stride` steps.

    `past` is a ring buffer of the latest floor(delay / dt) + 2 values, the oldest first.
    """
    size = past.size
    between = size - 1 - MACKEY_GLASS_DELAY / dt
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
