"""The weights of the network, which are all that one episode hands to the next."""

from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.short_term.episodes import CONSTANT, CUE_A, CUE_B, FIRST_HIDDEN, START, TRIGGER

WEIGHT_LIMIT = 4.0
"""W, which a weight from a hidden neuron never reaches."""
HIDDEN_BIAS_LIMIT = -0.1


class Network(NamedTuple):
    """Rows are targets: the hidden neurons, then the output. Columns are sources."""

    weights: Floats
    raw: Floats
    """What learning acts on: w = W f(raw / W) for a hidden source, and w = raw for the others."""
    backward: Floats
    """[targets, hidden neurons]: v, which carries a target's error to its source."""


def initial_network(
    units: int, self_weight: float, bias: float, cue: float, jitter: float, rng: np.random.Generator
) -> Network:
    """Hidden neurons that can hold a cue, half of them more easily switched than the others."""
    hidden = np.arange(units)
    even = hidden % 2 == 0
    weights = np.zeros((units + 1, FIRST_HIDDEN + units))
    weights[hidden, START] = -0.3
    weights[hidden, CUE_A] = weights[hidden, CUE_B] = cue + np.where(even, 0.2, -0.2)
    weights[hidden, FIRST_HIDDEN:] = 0.5 / max(1, units - 1)
    weights[units, TRIGGER] = 2.5
    weights[units, FIRST_HIDDEN:] = np.where(even, 2.0, 0.6)
    weights += jitter * rng.uniform(-1, 1, weights.shape)
    weights[hidden, FIRST_HIDDEN + hidden] = self_weight
    weights[hidden, CONSTANT] = bias
    weights[units, CONSTANT] = -0.5
    raw = weights.copy()
    raw[:, FIRST_HIDDEN:] = 2 * WEIGHT_LIMIT * np.arctanh(weights[:, FIRST_HIDDEN:] / WEIGHT_LIMIT)
    return Network(weights, raw, np.zeros((units + 1, units)))
