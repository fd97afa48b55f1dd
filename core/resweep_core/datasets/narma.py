"""The NARMA benchmark: a nonlinear recurrence with a long memory of a random input."""

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.randomness import TrialSeed

_LIMIT = 1.5
"""An output above this is diverging. Bounded stretches peak a little above 1."""
_REDRAWN = 50


def narma(seed: TrialSeed, name: str, steps: int, order: int = 10) -> tuple[Floats, Floats]:
    """The input x, uniform on [0, 0.5], and the output y. For order 10, from zeros:

        y[t] = 0.3 y[t−1] + 0.05 y[t−1] (y[t−1] + … + y[t−10]) + 1.5 x[t−10] x[t−1] + 0.1

    Some inputs make y diverge. Whenever it passes 1.5, the last 50 inputs are drawn again from a
    separate stream, and 50 more each time that y diverges no later than before.
    """
    from resweep_core.kernels.narma import respond

    inputs, outputs = seed.stream(name).uniform(0, 0.5, steps), np.zeros(steps)
    spare = seed.stream(f"{name} redrawn")
    start = furthest = redrawn = 0
    while (failed := respond(inputs, outputs, start, order, _LIMIT)) < steps:
        redrawn = _REDRAWN if failed > furthest else redrawn + _REDRAWN
        furthest, start = max(failed, furthest), max(0, failed - redrawn)
        inputs[start:failed] = spare.uniform(0, 0.5, failed - start)
    return inputs, outputs
