"""Internal FORCE (Sussillo and Abbott 2009): the recurrent weights follow the readout's error.

Each unit is a readout of the units that feed it, with a P of its own. Its error is a fixed random
mix of the outputs' errors, so that it learns the input that a feedback connection would give it.
"""

import math
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.kernels.compiler import in_place_kernel, inner
from resweep_core.kernels.force import Learners, read_out_and_learn
from resweep_core.kernels.inputs import LEARN, InputBlock
from resweep_core.kernels.lanes import Lanes
from resweep_core.kernels.reservoir import copy_rates, step
from resweep_core.kernels.rls import PENDING, next_gain
from resweep_core.kernels.sal import Adjustment, adjust_once, measure_norms


class UnitLearners(NamedTuple):
    """The RLS state of every unit, concatenated, since units differ in their number of inputs."""

    starts: Integers
    """[3, units + 1]: where each unit's part of the next three arrays starts."""
    slots: Integers
    """The slots of each unit's recurrent weights."""
    inverses: Floats
    pending: Floats
    mixing: Floats
    """[units, outputs]: the mix of the outputs' errors, times the learning rate."""
    features: Floats


@inner
def _correct_units(
    lanes: Lanes, units: UnitLearners, held: int, targets: Floats, outputs: Floats
) -> None:
    wiring, starts = lanes.wiring, units.starts
    for unit in range(units.mixing.shape[0]):
        slots = units.slots[starts[0, unit] : starts[0, unit + 1]]
        if not slots.size:
            continue
        inverse = units.inverses[starts[1, unit] : starts[1, unit + 1]]
        pending = units.pending[starts[2, unit] : starts[2, unit + 1]].reshape(2 * PENDING, -1)
        features = units.features[: slots.size]
        for i in range(slots.size):
            features[i] = lanes.rates[wiring.sources[np.uint64(slots[i])]]
        error = 0.0
        for k in range(targets.size):
            if not math.isnan(targets[k]):
                error += units.mixing[unit, k] * (targets[k] - outputs[k])
        error *= next_gain(inverse, pending, held, features.reshape(1, -1))
        for i in range(slots.size):
            wiring.weights[np.uint64(slots[i])] += error * pending[held, i]


@in_place_kernel
def learn_recurrent(
    lanes: Lanes,
    block: InputBlock,
    targets: Floats,
    learners: Learners,
    held: int,
    outputs: Floats,
    units: UnitLearners,
    sal: Adjustment,
) -> int:
    """`learn_in_loop` for one lane whose recurrent weights learn too, by FORCE and by SAL."""
    for t in range(block.flags.size):
        step(lanes, block, t)
        copy_rates(lanes, learners.features, 0)
        measure_norms(lanes, sal)
        adjust_once(lanes, sal)
        learns = block.flags[t] & LEARN != 0
        read_out_and_learn(lanes, learners, 0, held, targets[t], learns, outputs[0, t])
        if learns and units.slots.size:
            _correct_units(lanes, units, held, targets[t], outputs[0, t])
        held = (held + learns) % PENDING
    return held
