"""The NARMA recurrence."""

import math

from resweep_core.arrays import Floats
from resweep_core.kernels.compiler import in_place_kernel

_SQUASHED_FROM = 11
"""Above order 10 the plain recurrence has no bounded regime, so it is wrapped in a tanh."""


@in_place_kernel
def respond(inputs: Floats, outputs: Floats, start: int, order: int, limit: float) -> int:
    """Fill the outputs from `start` on. Return the first step above the limit, or the length."""
    for t in range(start, inputs.size):
        recent = 0.0
        for earlier in range(max(0, t - order), t):
            recent += outputs[earlier]
        last = outputs[t - 1] if t else 0.0
        pair = inputs[t - order] * inputs[t - 1] if t >= order else 0.0
        value = 0.3 * last + 0.05 * last * recent + 1.5 * pair + 0.1
        outputs[t] = math.tanh(value) if order >= _SQUASHED_FROM else value
        if outputs[t] > limit:
            return t
    return inputs.size
