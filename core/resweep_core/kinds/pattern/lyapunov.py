"""The conditional Lyapunov exponent: how a perturbation grows under the target's drive."""

import math

import numpy as np

from resweep_core.kernels.pattern import log_growth
from resweep_core.kinds.pattern.episodes import fresh_activity
from resweep_core.kinds.pattern.schedule import Schedule
from resweep_core.models.esn.lanes import side_by_side
from resweep_core.models.esn.network import Network

_SETTLING_CYCLES = 2
_MEASURED_CYCLES = 10


def conditional_lyapunov(
    network: Network, schedule: Schedule, rng: np.random.Generator
) -> float | None:
    """Return the exponent per unit of time, or None if the perturbation vanishes entirely.

    The target is fed back, so the readout has no effect.
    """
    cycles = _SETTLING_CYCLES + _MEASURED_CYCLES
    block, targets = schedule.driven(cycles)
    silent = np.zeros((targets.shape[1], network.units))
    lanes = side_by_side([network], [fresh_activity(rng, silent)])
    direction = rng.standard_normal(network.units)
    growth = log_growth(lanes, block, direction / np.linalg.norm(direction))
    measured = growth[~np.isnan(targets[:, 0])].reshape(cycles, -1)[_SETTLING_CYCLES:]
    exponent = float(measured.mean()) / network.time_step
    return exponent if math.isfinite(exponent) else None
