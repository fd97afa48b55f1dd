"""The inputs of a reservoir at each step. Importing this module does not load numba."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from resweep_core.arrays import Floats

# The bits of a step's flags.
RESET = 1
"""Start from rest."""
TEACH = 2
"""Feed back the teacher's signal in place of the output."""
FREE = 4
"""Take the outputs of the last step as the first inputs."""
LEARN = 8
"""Correct the readout, where it learns step by step."""
TRANSFERRED = 16
"""The matrix already holds the feedback loop, so feed back only the signal minus the output."""

_NO_SIGNAL = np.empty((0, 0))


class InputBlock(NamedTuple):
    """The inputs and flags of T steps. All lanes share them, except for the noise."""

    flags: NDArray[np.uint8]
    inputs: Floats
    """[T, inputs]"""
    teacher: Floats = _NO_SIGNAL
    """[T, feedback]; read at TEACH steps only."""
    noise: Floats = _NO_SIGNAL
    """[T, units × width], added to the drive; or empty."""


class TrainingBlock(NamedTuple):
    block: InputBlock
    targets: Floats
    """[T, outputs], with NaN where there is nothing to learn."""
