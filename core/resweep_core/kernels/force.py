"""FORCE learning (Sussillo and Abbott 2009): the readout learns while its output is fed back."""

from typing import NamedTuple

from resweep_core.arrays import Floats
from resweep_core.kernels.compiler import in_place_kernel, inner
from resweep_core.kernels.general import read_out_site, step_general
from resweep_core.kernels.inputs import LEARN, InputBlock
from resweep_core.kernels.lanes import Lanes
from resweep_core.kernels.reservoir import copy_rates, read_out, step
from resweep_core.kernels.rls import PENDING, correct, next_gain


class Learners(NamedTuple):
    """The FORCE state of each lane: the fields of `Force`, stacked."""

    readouts: Floats
    inverses: Floats
    pending: Floats
    rates: Floats
    features: Floats
    feeds_corrected: bool
    """Feed back the output from after the correction, not the one from before."""


@inner
def read_out_and_learn(
    lanes: Lanes,
    learners: Learners,
    lane: int,
    held: int,
    targets: Floats,
    learns: bool,
    out: Floats,
) -> None:
    """Write a lane's outputs to `out`, then update its readout. Call `copy_rates` first."""
    readout, features = learners.readouts[lane], learners.features[lane]
    read_out(lanes, lane, readout, features[0])
    for k in range(out.size):
        out[k] = lanes.outputs[k * lanes.width + lane]
    if learns:
        pending = learners.pending[lane]
        root = next_gain(learners.inverses[lane], pending, held, features)
        correct(readout, features[0], targets, learners.rates[lane] * root, pending[held])
        if learners.feeds_corrected:
            read_out(lanes, lane, readout, features[0])


@in_place_kernel
def learn_in_loop(
    lanes: Lanes, block: InputBlock, targets: Floats, learners: Learners, held: int, outputs: Floats
) -> int:
    """Run a block, learning at its LEARN steps, and return the new `held`.

    `outputs` [lanes, T, M] receives each output from before its correction.
    """
    for t in range(block.flags.size):
        step(lanes, block, t)
        copy_rates(lanes, learners.features, 0)
        learns = block.flags[t] & LEARN != 0
        for lane in range(lanes.used):
            read_out_and_learn(lanes, learners, lane, held, targets[t], learns, outputs[lane, t])
        held = (held + learns) % PENDING
    return held


@in_place_kernel
def learn_in_general_loop(
    lanes: Lanes, block: InputBlock, targets: Floats, learners: Learners, held: int, outputs: Floats
) -> int:
    """`learn_in_loop` for lanes with an architecture. Each site corrects the readout in turn.

    The targets are those of the readout itself: increments, where it fits those.
    """
    sites, count = lanes.architecture.taps.shape[0], learners.readouts.shape[1]
    for t in range(block.flags.size):
        step_general(lanes, block, t)
        learns = block.flags[t] & LEARN != 0
        for site in range(sites):
            for lane in range(lanes.used):
                readout, pending = learners.readouts[lane], learners.pending[lane]
                features = learners.features[lane, site : site + 1]
                read_out_site(lanes, lane, site, readout, features[0], outputs[lane, t])
                if learns:
                    root = next_gain(learners.inverses[lane], pending, held, features)
                    wanted = targets[t, site * count : (site + 1) * count]
                    rate = learners.rates[lane] * root
                    correct(readout, features[0], wanted, rate, pending[held])
            held = (held + learns) % PENDING
    return held
