"""Sensitivity adjustment learning (Yoshioka, Matsuki and Shibata).

A unit's sensitivity is S = (1 − r²) |w|, over its incoming weights w. While the running mean of
S is at most the target, w follows the gradient of S:

    w ← w + η (1 − r²) (w / |w| − 2 r |w| sources)
"""

import math
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.compiler import in_place_kernel, inner
from resweep_core.kernels.inputs import InputBlock
from resweep_core.kernels.lanes import Lanes
from resweep_core.kernels.reservoir import step
from resweep_core.kernels.vectors import Vector, fma, load, store, width_of, zeros


class Adjustment(NamedTuple):
    """SAL's settings and working memory for lanes; each array is [(units + 1) × width]."""

    source_limit: int
    """Only the weights from sources with a lower index than this are adjusted."""
    freezes: bool
    target: Floats
    rate: Floats
    smoothing: Floats
    sensitivity: Floats
    squared_norm: Floats
    weight_factor: Floats
    source_factor: Floats


@in_place_kernel
def adjust_block(lanes: Lanes, block: InputBlock, adjustment: Adjustment) -> None:
    measure_norms(lanes, adjustment)
    for t in range(block.flags.size):
        step(lanes, block, t)
        adjust_once(lanes, adjustment)


@inner
def adjust_once(lanes: Lanes, sal: Adjustment) -> None:
    """Take one step of SAL, just after a step of the network."""
    for i in range(lanes.rates.size):
        rate, norm, mean = lanes.drive[i], math.sqrt(sal.squared_norm[i]), sal.sensitivity[i]
        slope = 1.0 - rate * rate
        # A frozen unit's mean is no longer updated, so it stays above the target.
        if not (sal.freezes and mean > sal.target[i]):
            mean = fma(sal.smoothing[i], slope * norm - mean, mean)
        sal.sensitivity[i] = mean
        is_learning = mean <= sal.target[i] and norm > 0.0
        sal.weight_factor[i] = sal.rate[i] * slope / norm if is_learning else 0.0
        sal.source_factor[i] = -2.0 * sal.rate[i] * slope * rate * norm if is_learning else 0.0
    _move_weights(lanes, sal)


@inner
def measure_norms(lanes: Lanes, sal: Adjustment) -> None:
    """Compute each unit's |w|². Call it before `adjust_once` if the weights were set elsewhere."""
    for i in range(sal.weight_factor.size):
        sal.weight_factor[i] = sal.source_factor[i] = 0.0
    _move_weights(lanes, sal)


@inner
def _move_weights(lanes: Lanes, sal: Adjustment) -> None:
    if lanes.width == 8:
        _move_rows(lanes, sal, zeros(8))
    elif lanes.width == 4:
        _move_rows(lanes, sal, zeros(4))
    else:
        _move_rows(lanes, sal, zeros(1))


@inner
def _move_rows(lanes: Lanes, sal: Adjustment, zero: Vector) -> None:
    """Apply w ← w + weight_factor × w + source_factor × sources, and store each row's new |w|²."""
    wiring, width = lanes.wiring, width_of(zero)
    for row in range(wiring.units.size):
        at = wiring.units[row] * width
        weight_factor, source_factor, squares = (
            load(sal.weight_factor, at, zero),
            load(sal.source_factor, at, zero),
            zero,
        )
        slot, end = wiring.starts[row // 4] + row % 4, wiring.starts[row // 4 + 1]
        while slot < end:
            source = wiring.sources[np.uint64(slot)]
            if source >= sal.source_limit:
                break  # A row's sources ascend, so none of the rest is adjusted.
            weight = load(wiring.weights, slot * width, zero)
            signal = load(lanes.sources, source * width, zero)
            weight = fma(source_factor, signal, fma(weight_factor, weight, weight))
            store(wiring.weights, slot * width, weight)
            squares = fma(weight, weight, squares)
            slot += 4
        store(sal.squared_norm, at, squares)
