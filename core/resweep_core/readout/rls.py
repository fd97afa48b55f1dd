"""Recursive least squares: k = P r; c = 1 / (1 + r·k); P ← P − c k kᵀ; w ← w + η (T − z) c k.

P is written only once in 16 steps. Until then the vectors v = √c k wait in `pending`, and the true
P is the stored one less Σ v vᵀ.
"""

import math

from resweep_core.arrays import Floats
from resweep_core.compiled.kernel import inner, kernel
from resweep_core.compiled.symmetric import (
    padded,
    scaled_identity,
    subtract_squares,
    symmetric_product,
)
from resweep_core.compiled.vectors import add_scaled, aligned_zeros, dot

PENDING = 16


def initial_inverse(features: int, regularization: float) -> Floats:
    return scaled_identity(features, 1 / regularization)


def nothing_pending(features: int) -> Floats:
    """Room for the waiting vectors, and after them for the rows that they come from."""
    return aligned_zeros(2 * PENDING, padded(features))


@inner
def _start_gains(inverse: Floats, pending: Floats, held: int, rows: Floats) -> None:
    """Put (stored P) r for each row into pending[held:]."""
    for row in range(rows.shape[0]):
        for i in range(rows.shape[1]):
            pending[PENDING + row, i] = rows[row, i]
    symmetric_product(inverse, pending[PENDING : PENDING + rows.shape[0]], pending[held:])


@inner
def _finish_gain(pending: Floats, held: int, features: Floats) -> float:
    """Turn pending[held] from (stored P) r into v; returns √c."""
    gain = pending[held]
    for earlier in range(held):
        add_scaled(gain, -dot(features, pending[earlier]), pending[earlier])
    root = 1.0 / math.sqrt(1.0 + dot(features, gain))
    for i in range(gain.size):
        gain[i] *= root
    return root


@inner
def next_gain(inverse: Floats, pending: Floats, held: int, features: Floats) -> float:
    """Take in one row [1, F]. The gain c k is then pending[held] times the result."""
    _start_gains(inverse, pending, held, features)
    root = _finish_gain(pending, held, features[0])
    if held == PENDING - 1:
        subtract_squares(inverse, pending[:PENDING])
    return root


@inner
def correct(readout: Floats, features: Floats, targets: Floats, scale: float, gain: Floats) -> None:
    """Move each output's weights along the gain by its error; a missing target moves nothing."""
    for k in range(targets.size):
        if not math.isnan(targets[k]):
            add_scaled(readout[k], scale * (targets[k] - dot(readout[k], features)), gain)


@kernel
def learn_rows(
    inverse: Floats,
    pending: Floats,
    readout: Floats,
    features: Floats,
    targets: Floats,
    rate: float,
) -> None:
    """Learn from rows that are known ahead, so that P is also read only once in 16 steps."""
    for first in range(0, features.shape[0], PENDING):
        rows = features[first : first + PENDING]
        _start_gains(inverse, pending, 0, rows)
        for held in range(rows.shape[0]):
            root = _finish_gain(pending, held, rows[held])
            correct(readout, rows[held], targets[first + held], rate * root, pending[held])
        subtract_squares(inverse, pending[: rows.shape[0]])
