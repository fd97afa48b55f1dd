"""FORCE learning (Sussillo and Abbott 2009): the readout learns while its output is fed back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.errors import DivergenceError
from resweep_core.kernels.force import Learners
from resweep_core.kernels.lanes import Lanes
from resweep_core.kernels.reservoir import feature_buffer
from resweep_core.kernels.rls import initial_inverse, pending_buffer
from resweep_core.kernels.vectors import aligned_zeros


@dataclass
class Force:
    """The state of FORCE learning for one readout [outputs, features]."""

    readout: Floats
    inverse: Floats
    pending: Floats
    rate: float
    held: int = 0

    @classmethod
    def untrained(cls, outputs: int, features: int, regularization: float, rate: float) -> "Force":
        inverse = initial_inverse(features, regularization)
        return cls(np.zeros((outputs, features)), inverse, pending_buffer(features), rate)

    def check_finite(self, step: int, outputs: Floats | None = None) -> None:
        """Raise DivergenceError if the readout has diverged by that step of its training.

        The `outputs` of the steps up to that one, if they are known, tell when it happened.
        """
        if np.isfinite(self.readout).all():
            return
        if outputs is not None and (is_diverged := ~np.isfinite(outputs).all(axis=1)).any():
            step -= len(outputs) - 1 - int(is_diverged.argmax())
        raise DivergenceError(
            f"FORCE diverged by step {step:,} of its training: raise readout.regularization, or "
            "lower readout.rate or the reservoir's scales"
        )


def learners_for(lanes: Lanes, forces: Sequence[Force], feeds_corrected: bool) -> Learners:
    """Stack the states into lanes. Their arrays become views of the result, and change with it."""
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
        return arrays[0][None]  # A large P runs alone, so this saves copying it.
    return np.stack(arrays, out=aligned_zeros(len(arrays), *arrays[0].shape))
