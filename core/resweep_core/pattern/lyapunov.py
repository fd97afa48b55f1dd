"""The conditional Lyapunov exponent: how a perturbation grows under the target's drive."""

import math

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.compiled.kernel import kernel
from resweep_core.compiled.vectors import dot
from resweep_core.pattern.episodes import fresh_activity
from resweep_core.pattern.schedule import Schedule
from resweep_core.reservoir.dynamics import Lanes, Script, side_by_side, step
from resweep_core.reservoir.network import Network
from resweep_core.reservoir.wiring import multiply

_SETTLING_CYCLES = 2
_MEASURED_CYCLES = 10


def conditional_lyapunov(
    network: Network, schedule: Schedule, rng: np.random.Generator
) -> float | None:
    """Per unit of time; None if a perturbation vanishes outright. The readout plays no part."""
    cycles = _SETTLING_CYCLES + _MEASURED_CYCLES
    script, targets = schedule.driven(cycles)
    silent = np.zeros((targets.shape[1], network.units))
    lanes = side_by_side([network], [fresh_activity(rng, silent)])
    direction = rng.standard_normal(network.units)
    growth = _log_growth(lanes, script, direction / np.linalg.norm(direction))
    measured = growth[~np.isnan(targets[:, 0])].reshape(cycles, -1)[_SETTLING_CYCLES:]
    exponent = float(measured.mean()) / network.time_step
    return exponent if math.isfinite(exponent) else None


@kernel
def _log_growth(lanes: Lanes, script: Script, direction: Floats) -> Floats:
    """v ← v + h (−v + W ((1 − r²) ⊙ v)) before each step, scaled back to length 1."""
    growth = np.empty(script.cues.size)
    sources, drive = np.zeros(lanes.sources.size), np.zeros(lanes.drive.size)
    for t in range(growth.size):
        for i in range(direction.size):
            sources[i] = lanes.gains[i] * (1.0 - lanes.rates[i] ** 2) * direction[i]
        multiply(lanes.wiring, sources, drive, lanes.width)
        for i in range(direction.size):
            direction[i] += lanes.time_step * (drive[i] - direction[i])
        length = math.sqrt(dot(direction, direction))
        growth[t] = math.log(length)
        for i in range(direction.size):
            direction[i] /= length
        step(lanes, script, t)
    return growth
