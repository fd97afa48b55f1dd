"""Running a model on its own output."""

from collections.abc import Callable, Iterator

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.inputs import FREE, InputBlock

Respond = Callable[[InputBlock], Floats]
"""Moves one or more models through a block of inputs, and returns outputs [models, T, M]."""


def free_run(respond: Respond, inputs: Floats, first: int, chunk: int = 256) -> Iterator[Floats]:
    """Yield the outputs in chunks, feeding each back in place of the next step's first inputs.

    `first` holds the flags of the first step. Any further inputs keep their given values.
    """
    flags = np.full(len(inputs), FREE, np.uint8)
    flags[:1] = first
    for start in range(0, len(inputs), chunk):
        yield respond(InputBlock(flags[start : start + chunk], inputs[start : start + chunk]))
