"""Internal FORCE (Sussillo and Abbott 2009): the recurrent weights follow the readout's error.

Each unit is a readout of the units that feed it, with a P of its own. Its error is a fixed random
mix of the outputs' errors, so that it learns what a feedback connection would have brought it.
"""

import math
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.compiled.kernel import inner, kernel
from resweep_core.readout.force import Learners, follow
from resweep_core.readout.rls import PENDING, initial_inverse, next_gain, nothing_pending
from resweep_core.reservoir.dynamics import LEARN, Lanes, Script, step
from resweep_core.reservoir.network import Network
from resweep_core.reservoir.sal import Adjustment, adjust_once, measure_norms


class UnitLearners(NamedTuple):
    """D is the most units that feed one unit."""

    slots: Integers
    """[units, D]: where each unit's recurrent weights are; −1 past its last."""
    mixing: Floats
    """[units, outputs], with the learning rate in it."""
    inverses: Floats
    pending: Floats
    features: Floats


def unit_learners(network: Network, mixing: Floats, regularization: float) -> UnitLearners:
    slots = np.flatnonzero((network.wiring.sources < network.units) & mixing.any())
    owners = network.wiring.slot_units()[slots]
    order = np.argsort(owners, kind="stable")
    counts = np.bincount(owners, minlength=network.units)
    most = int(counts.max())
    table = np.full((network.units, most), -1)
    table[np.arange(most) < counts[:, None]] = slots[order]
    return UnitLearners(
        table,
        np.ascontiguousarray(mixing),
        np.tile(initial_inverse(most, regularization), (network.units, 1)),
        np.tile(nothing_pending(most), (network.units, 1, 1)),
        np.zeros((1, most)),
    )


@inner
def _correct_units(
    lanes: Lanes, units: UnitLearners, held: int, targets: Floats, outputs: Floats
) -> None:
    wiring, features = lanes.wiring, units.features
    for unit in range(units.slots.shape[0]):
        slots, pending = units.slots[unit], units.pending[unit]
        for i in range(slots.size):
            features[0, i] = lanes.rates[wiring.sources[slots[i]]] if slots[i] >= 0 else 0.0
        error = 0.0
        for k in range(targets.size):
            if not math.isnan(targets[k]):
                error += units.mixing[unit, k] * (targets[k] - outputs[k])
        error *= next_gain(units.inverses[unit], pending, held, features)
        for i in range(slots.size):
            if slots[i] >= 0:
                wiring.weights[slots[i]] += error * pending[held, i]


@kernel
def learn_throughout(
    lanes: Lanes,
    script: Script,
    targets: Floats,
    learners: Learners,
    held: int,
    outputs: Floats,
    units: UnitLearners,
    sal: Adjustment,
) -> int:
    """`learn_in_loop` for one lane whose own weights move too, by the error and by SAL."""
    for t in range(script.cues.size):
        step(lanes, script, t)
        measure_norms(lanes, sal)
        adjust_once(lanes, sal)
        learns = script.cues[t] & LEARN != 0
        follow(lanes, learners, 0, held, targets[t], learns, outputs[0, t])
        if learns and units.slots.size:
            _correct_units(lanes, units, held, targets[t], outputs[0, t])
        held = (held + learns) % PENDING
    return held
