"""The spread between a pattern generator's episodes, and the growth of a perturbation."""

import math

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.compiler import kernel
from resweep_core.kernels.inputs import InputBlock
from resweep_core.kernels.lanes import Lanes
from resweep_core.kernels.reservoir import step
from resweep_core.kernels.sparse import multiply
from resweep_core.kernels.vectors import add_scaled, dot


@kernel
def add_rates(rates: Floats, sums: Floats, squares: Floats) -> None:
    for t in range(squares.size):
        for lane in range(rates.shape[0]):
            add_scaled(sums[t], 1.0, rates[lane, t])
            squares[t] += dot(rates[lane, t], rates[lane, t])


@kernel
def log_growth(lanes: Lanes, block: InputBlock, direction: Floats) -> Floats:
    """Return the log growth of a perturbation v at each step of the block.

    Before each step, v ← v + h (−v + W ((1 − r²) ⊙ v)), and v is scaled back to length 1.
    """
    growth = np.empty(block.flags.size)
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
        step(lanes, block, t)
    return growth
