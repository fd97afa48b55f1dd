"""Recursive least squares: k = P r; c = 1 / (1 + r·k); P ← P − c k kᵀ; w ← w + η (T − z) c k.

The rank-one updates of P are deferred, and applied 16 at a time. Until then the vectors v = √c k
are kept in `pending`, in its first `held` rows, and the true P is the stored one less Σ v vᵀ.
"""

import math

from resweep_core.arrays import Floats
from resweep_core.kernels.compiler import in_place_kernel, inlined, inner
from resweep_core.kernels.symmetric import (
    padded,
    scaled_identity,
    subtract_squares,
    symmetric_product,
)
from resweep_core.kernels.vectors import (
    add_scaled,
    aligned_zeros,
    dot,
    fma,
    load,
    splat,
    store,
    total,
    zeros,
)

PENDING = 16


def initial_inverse(features: int, regularization: float) -> Floats:
    return scaled_identity(features, 1 / regularization)


def pending_buffer(features: int) -> Floats:
    """Allocate 16 rows for the deferred vectors v, and 16 more for their feature vectors r."""
    return aligned_zeros(2 * PENDING, padded(features))


@inlined
def _start_gains(inverse: Floats, pending: Floats, held: int, rows: Floats) -> None:
    """Write the product of the stored P with each row r to pending[held:]."""
    for row in range(rows.shape[0]):
        for i in range(rows.shape[1]):
            pending[PENDING + row, i] = rows[row, i]
    symmetric_product(inverse, pending[PENDING : PENDING + rows.shape[0]], pending[held:])


@inner
def _subtract_four(gain: Floats, features: Floats, vectors: Floats, count: int) -> None:
    """Subtract Σ (features · v) v from the gain, over the first `count` vectors, at most 4."""
    zero, size = zeros(4), gain.size
    second, third, fourth = size * (count > 1), 2 * size * (count > 2), 3 * size * (count > 3)
    a = b = c = d = zero
    for at in range(0, size, 4):
        r = load(features, at, zero)
        a, b = fma(r, load(vectors, at, r), a), fma(r, load(vectors, second + at, r), b)
        c, d = fma(r, load(vectors, third + at, r), c), fma(r, load(vectors, fourth + at, r), d)
    a, b = splat(-total(a), zero), splat(-total(b) * (count > 1), zero)
    c, d = splat(-total(c) * (count > 2), zero), splat(-total(d) * (count > 3), zero)
    for at in range(0, size, 4):
        g = fma(b, load(vectors, second + at, a), fma(a, load(vectors, at, a), load(gain, at, a)))
        g = fma(d, load(vectors, fourth + at, a), fma(c, load(vectors, third + at, a), g))
        store(gain, at, g)


@inlined
def _finish_gain(pending: Floats, held: int, row: int) -> float:
    """Turn pending[held] into v, for that row of the last `_start_gains`, and return √c."""
    gain, features, zero = pending[held], pending[PENDING + row], zeros(8)
    for first in range(0, held, 4):
        _subtract_four(gain, features, pending[first:], min(4, held - first))
    root = 1.0 / math.sqrt(1.0 + dot(features, gain))
    for at in range(0, gain.size, 8):
        store(gain, at, fma(splat(root, zero), load(gain, at, zero), zero))
    return root


@inner
def next_gain(inverse: Floats, pending: Floats, held: int, features: Floats) -> float:
    """Update P with one row [1, F]. The gain c k is then pending[held] times the result."""
    _start_gains(inverse, pending, held, features)
    root = _finish_gain(pending, held, 0)
    if held == PENDING - 1:
        subtract_squares(inverse, pending[:PENDING])
    return root


@inlined
def correct(readout: Floats, features: Floats, targets: Floats, scale: float, gain: Floats) -> None:
    """Add scale × error × gain to the weights of each output whose target is not missing."""
    for k in range(targets.size):
        if not math.isnan(targets[k]):
            add_scaled(readout[k], scale * (targets[k] - dot(readout[k], features)), gain)


@in_place_kernel
def learn_rows(
    inverse: Floats,
    pending: Floats,
    readout: Floats,
    features: Floats,
    targets: Floats,
    rate: float,
) -> None:
    """Learn from features that are known in advance, which lets 16 steps share one read of P."""
    for first in range(0, features.shape[0], PENDING):
        rows = features[first : first + PENDING]
        _start_gains(inverse, pending, 0, rows)
        for held in range(rows.shape[0]):
            root = _finish_gain(pending, held, held)
            correct(readout, rows[held], targets[first + held], rate * root, pending[held])
        subtract_squares(inverse, pending[: rows.shape[0]])
