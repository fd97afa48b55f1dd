"""FORCE learning (Sussillo and Abbott 2009): the readout learns while its output is fed back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.compiled.kernel import inner, kernel
from resweep_core.compiled.vectors import aligned_zeros
from resweep_core.readout.rls import PENDING, correct, initial_inverse, next_gain, nothing_pending
from resweep_core.reservoir.dynamics import (
    LEARN,
    Lanes,
    Script,
    copy_rates,
    feature_buffer,
    read_out,
    step,
)


@dataclass
class Force:
    """A readout [outputs, features] in the middle of learning."""

    readout: Floats
    inverse: Floats
    pending: Floats
    rate: float
    held: int = 0

    @classmethod
    def untrained(cls, outputs: int, features: int, regularization: float, rate: float) -> "Force":
        inverse = initial_inverse(features, regularization)
        return cls(np.zeros((outputs, features)), inverse, nothing_pending(features), rate)


class Learners(NamedTuple):
    """The fields of Force for each lane."""

    readouts: Floats
    inverses: Floats
    pending: Floats
    rates: Floats
    features: Floats
    feeds_corrected: bool
    """Feed back the output from after the correction, not the one from before."""


def learners_for(lanes: Lanes, forces: Sequence[Force], feeds_corrected: bool) -> Learners:
    """From here on the forces' arrays are views of the result's, and so follow its learning."""
    learners = Learners(
        np.array([force.readout for force in forces]),
        _stacked([force.inverse for force in forces]),
        _stacked([force.pending for force in forces]),
        np.array([force.rate for force in forces]),
        feature_buffer(lanes, 1, forces[0].readout.shape[1]),
        feeds_corrected,
    )
    for lane, force in enumerate(forces):
        force.readout, force.pending = learners.readouts[lane], learners.pending[lane]
        force.inverse = learners.inverses[lane]
    return learners


def _stacked(arrays: Sequence[Floats]) -> Floats:
    if len(arrays) == 1:
        return arrays[0][None]  # A large P comes alone, and is not worth a copy.
    return np.stack(arrays, out=aligned_zeros(len(arrays), *arrays[0].shape))


@inner
def follow(
    lanes: Lanes,
    learners: Learners,
    lane: int,
    held: int,
    targets: Floats,
    learns: bool,
    out: Floats,
) -> None:
    """After `copy_rates`: write the lane's outputs to `out`, then correct it if it learns."""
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


@kernel
def learn_in_loop(
    lanes: Lanes, script: Script, targets: Floats, learners: Learners, held: int, outputs: Floats
) -> int:
    """Play a script, learning at its LEARN steps; returns the new `held`.

    `outputs` [lanes, T, M] receives each output from before its correction.
    """
    for t in range(script.cues.size):
        step(lanes, script, t)
        copy_rates(lanes, learners.features, 0)
        learns = script.cues[t] & LEARN != 0
        for lane in range(lanes.used):
            follow(lanes, learners, lane, held, targets[t], learns, outputs[lane, t])
        held = (held + learns) % PENDING
    return held
