"""What a reservoir is given at each step. Data is prepared in this form without loading numba."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from resweep_core.arrays import Floats

# What a script may ask of a step, as bits.
RESET = 1
"""Start from rest."""
TEACH = 2
"""Feed back the teacher's signal in place of the output."""
FREE = 4
"""Take the outputs of the last step as the first inputs."""
LEARN = 8
"""Correct the readout, where it learns step by step."""
TRANSFERRED = 16
"""The matrix holds the feedback loop already, so feed back only what differs from the output."""
NO_SIGNAL = np.empty((0, 0))


class Script(NamedTuple):
    """What happens at each of T steps, alike for all lanes but for the noise."""

    cues: NDArray[np.uint8]
    inputs: Floats
    """[T, inputs]"""
    teacher: Floats = NO_SIGNAL
    """[T, feedback]; read at TEACH steps only."""
    noise: Floats = NO_SIGNAL
    """[T, units × width], added to the drive; or empty."""
