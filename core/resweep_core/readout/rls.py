"""Recursive least squares: k = P r; c = 1 / (1 + r·k); P ← P − c k kᵀ; w ← w + η (T − z) c k.

P is written only once per block. Until then the vectors v = √c k wait in `pending`, and the true
P is the stored one less Σ v vᵀ.
"""

import math

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.compiled.blas import subtract_squares, symmetric_product
from resweep_core.compiled.kernel import inner, kernel
from resweep_core.compiled.vectors import add_scaled, dot

PENDING = 16
"""Updates between two writes of P, where each step waits for the one before."""
_LOOKAHEAD = 32


def initial_inverse(features: int, regularization: float) -> Floats:
    inverse = np.zeros((features, features))
    np.fill_diagonal(inverse, 1 / regularization)
    return inverse


@inner
def _finish_gain(pending: Floats, held: int, features: Floats) -> float:
    """Turn pending[held] from (stored P) r into v; returns √c."""
    gain = pending[held]
    for earlier in range(held):
        add_scaled(gain, -dot(pending[earlier], features), pending[earlier])
    root = 1.0 / math.sqrt(1.0 + dot(gain, features))
    for i in range(gain.size):
        gain[i] *= root
    return root


@inner
def next_gain(inverse: Floats, pending: Floats, held: int, features: Floats) -> float:
    """Take in one row [1, F]. The gain c k is then pending[held] times the result."""
    symmetric_product(inverse, features, pending[held:])
    root = _finish_gain(pending, held, features[0])
    if held == pending.shape[0] - 1:
        subtract_squares(inverse, pending)
    return root


@inner
def correct(readout: Floats, features: Floats, targets: Floats, scale: float, gain: Floats) -> None:
    """Move each output's weights along the gain by its error; a missing target moves nothing."""
    for k in range(targets.size):
        if not math.isnan(targets[k]):
            add_scaled(readout[k], scale * (targets[k] - dot(readout[k], features)), gain)


@kernel
def learn_rows(
    inverse: Floats, readout: Floats, features: Floats, targets: Floats, rate: float
) -> None:
    """Learn from rows that are known ahead, which lets one matrix product serve many steps."""
    pending = np.empty((_LOOKAHEAD, features.shape[1]))
    for first in range(0, features.shape[0], _LOOKAHEAD):
        rows = features[first : first + _LOOKAHEAD]
        symmetric_product(inverse, rows, pending)
        for held in range(rows.shape[0]):
            root = _finish_gain(pending, held, rows[held])
            correct(readout, rows[held], targets[first + held], rate * root, pending[held])
        subtract_squares(inverse, pending[: rows.shape[0]])
