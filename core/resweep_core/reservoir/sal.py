"""Sensitivity adjustment learning (Yoshioka, Matsuki and Shibata).

A unit's sensitivity is S = (1 − r²) |w|, over its incoming weights w. While the running mean of
S is at most the target, w climbs the gradient of S:

    w ← w + η (1 − r²) (w / |w| − 2 r |w| sources)
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.compiled.kernel import inner, kernel
from resweep_core.compiled.vectors import Vector, fma, load, store, width_of, zeros
from resweep_core.reservoir.dynamics import Lanes, Script, interleave, side_by_side, step
from resweep_core.reservoir.network import Network
from resweep_core.reservoir.settings import Sal


@dataclass
class Plastic:
    """The weights of a network that learns, with each unit's mean sensitivity."""

    weights: Floats
    sensitivity: Floats
    radius: float | None = None
    """The spectral radius, while the weights stay as they were when it was measured."""

    @classmethod
    def of(cls, network: Network) -> "Plastic":
        return cls(network.scaled_weights(), np.zeros(network.units))


class Adjustment(NamedTuple):
    """SAL's settings and working memory for lanes; each array is [(units + 1) × width]."""

    reach: int
    """Weights from sources below this are adjusted."""
    freezes: bool
    target: Floats
    rate: Floats
    smoothing: Floats
    sensitivity: Floats
    squared_norm: Floats
    growth: Floats
    pull: Floats


def adjustment_for(
    lanes: Lanes, settings: Sequence[Sal], plastics: Sequence[Plastic], freezes: bool
) -> Adjustment:
    units = plastics[0].sensitivity.size
    reach = units + (lanes.inputs + lanes.feedback if settings[0].weights == "all" else 0)

    def per_unit(values: list[float]) -> Floats:
        return np.tile(interleave(values, lanes.width), units + 1)

    sensitivity = interleave([np.append(each.sensitivity, 0.0) for each in plastics], lanes.width)
    return Adjustment(
        reach,
        freezes,
        per_unit([each.target for each in settings]),
        per_unit([each.rate for each in settings]),
        per_unit([each.smoothing for each in settings]),
        sensitivity.ravel(),
        np.zeros(sensitivity.size),
        np.zeros(sensitivity.size),
        np.zeros(sensitivity.size),
    )


def keep_adjusted(lanes: Lanes, adjustment: Adjustment, plastics: Sequence[Plastic]) -> None:
    """Copy what the lanes learned back to their owners."""
    for lane, plastic in enumerate(plastics):
        plastic.weights = lanes.wiring.weights[lane :: lanes.width].copy()
        plastic.sensitivity = adjustment.sensitivity[lane : -lanes.width : lanes.width].copy()
        plastic.radius = None


def adjust(
    networks: Sequence[Network],
    settings: Sequence[Sal],
    plastics: Sequence[Plastic],
    activities: Sequence[Floats],
    script: Script,
) -> None:
    """Run SAL through a script, in place, for networks with the same connections."""
    learning = [n.with_weights(p.weights) for n, p in zip(networks, plastics, strict=True)]
    lanes = side_by_side(learning, activities)
    adjustment = adjustment_for(lanes, settings, plastics, freezes=True)
    _adjust_through(lanes, script, adjustment)
    keep_adjusted(lanes, adjustment, plastics)
    for lane, activity in enumerate(activities):
        activity[:] = lanes.activity[:, lane]


def all_frozen(settings: Sal, plastic: Plastic) -> bool:
    return bool((plastic.sensitivity > settings.target).all())


@kernel
def _adjust_through(lanes: Lanes, script: Script, adjustment: Adjustment) -> None:
    measure_norms(lanes, adjustment)
    for t in range(script.cues.size):
        step(lanes, script, t)
        adjust_once(lanes, adjustment)


@inner
def adjust_once(lanes: Lanes, sal: Adjustment) -> None:
    """One step of SAL, just after a step of the network."""
    for i in range(lanes.rates.size):
        rate, norm, mean = lanes.drive[i], math.sqrt(sal.squared_norm[i]), sal.sensitivity[i]
        slope = 1.0 - rate * rate
        # A frozen unit keeps the mean that froze it, so it stays above the target for good.
        if not (sal.freezes and mean > sal.target[i]):
            mean = fma(sal.smoothing[i], slope * norm - mean, mean)
        sal.sensitivity[i] = mean
        climbs = mean <= sal.target[i] and norm > 0.0
        sal.growth[i] = sal.rate[i] * slope / norm if climbs else 0.0
        sal.pull[i] = -2.0 * sal.rate[i] * slope * rate * norm if climbs else 0.0
    _move_weights(lanes, sal)


@inner
def measure_norms(lanes: Lanes, sal: Adjustment) -> None:
    """Needed before `adjust_once` whenever something else has set the weights."""
    for i in range(sal.growth.size):
        sal.growth[i] = sal.pull[i] = 0.0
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
    """w ← w + growth × w + pull × sources, noting each row's new |w|²."""
    wiring, width = lanes.wiring, width_of(zero)
    for row in range(wiring.units.size):
        at = wiring.units[row] * width
        growth, pull, squares = load(sal.growth, at, zero), load(sal.pull, at, zero), zero
        slot, end = wiring.starts[row // 4] + row % 4, wiring.starts[row // 4 + 1]
        while slot < end:
            source = wiring.sources[np.uint64(slot)]
            if source >= sal.reach:
                break  # A row's sources ascend, so none of the rest is within reach.
            weight = load(wiring.weights, slot * width, zero)
            signal = load(lanes.sources, source * width, zero)
            weight = fma(pull, signal, fma(growth, weight, weight))
            store(wiring.weights, slot * width, weight)
            squares = fma(weight, weight, squares)
            slot += 4
        store(sal.squared_norm, at, squares)
