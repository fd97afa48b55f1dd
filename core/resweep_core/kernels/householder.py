"""Update a QR factorisation with further rows, by Householder reflections.

This is the job of LAPACK's dtpqrt, which at a reservoir's sizes spends half its time outside its
matrix products. Here the rows are copied into panels of 8 columns, which fit the L1 cache.

The reflection of column k takes its diagonal element α and its part x in the new rows to β, with
|β|² = α² + x·x. Any other column (y₀, y) then gains s (α − β, x), where
s = ((α − β) y₀ + x·y) / (β (α − β)).
"""

import math

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.compiler import in_place_kernel, inner
from resweep_core.kernels.vectors import (
    Vector,
    aligned_zeros,
    fma,
    load,
    splat,
    splat_four,
    store,
    zeros,
)

_CHUNK = 128
_NEGLIGIBLE = 1e-280
"""A column of the new rows with a smaller squared norm counts as zero, to avoid underflow."""
# Rows of `work`, which describes a panel's 8 reflections: α − β, 1 / (β (α − β)) and s.
# Row k < 8 holds x_k · x_j for j < k.
_HEAD, _WEIGHT, _COEFFICIENTS = 8, 9, 10


def absorb(factor: Floats, features: Floats, targets: Floats) -> None:
    """Add rows to `factor`: R [F, F] beside Qᵀ targets [F, M], padded to a multiple of 8 wide."""
    panels = aligned_zeros(factor.shape[1] // 8, min(_CHUNK, len(features) // 4 * 4 + 4), 8)
    given = np.ascontiguousarray(features), np.ascontiguousarray(targets)
    _absorb(factor, *given, panels, aligned_zeros(_COEFFICIENTS + 1, 8))


@in_place_kernel
def _absorb(
    factor: Floats, features: Floats, targets: Floats, panels: Floats, work: Floats
) -> None:
    size, zero = factor.shape[0], zeros(8)
    for start in range(0, features.shape[0], panels.shape[1]):
        _copy_rows(features[start:], targets[start:], panels)
        for first in range(0, size, 8):
            own = panels[first // 8]
            if not _reflect_panel(factor, first, own, work):
                continue
            for other in range(first // 8 + 1, panels.shape[0]):
                for half in range(0, min(8, size - first), 4):
                    corner = (first + half) * factor.shape[1] + 8 * other
                    _apply_four(factor, corner, own, half, work, panels[other], zero)


@inner
def _copy_rows(features: Floats, targets: Floats, panels: Floats) -> None:
    """Copy the features and targets into the panels, and pad them with zeros."""
    size, zero = features.shape[1], zeros(8)
    for panel in range(panels.shape[0]):
        rows, first = panels[panel], 8 * panel
        for row in range(rows.shape[0]):
            is_given = row < features.shape[0]
            if is_given and first + 8 <= size:
                store(rows, 8 * row, load(features, row * size + first, zero))
                continue
            store(rows, 8 * row, zero)
            for j in range(first, min(first + 8, size + targets.shape[1]) * is_given):
                rows[row, j - first] = features[row, j] if j < size else targets[row, j - size]


@inner
def _reflect_panel(factor: Floats, first: int, rows: Floats, work: Floats) -> bool:
    """Factorise one panel, leaving each column's x in place. Return False if all are zero."""
    zero, any_reflected = zeros(8), False
    for k in range(8):
        work[_HEAD, k] = work[_WEIGHT, k] = 0.0
        a = b = c = d = zero
        for at in range(0, rows.size, 32):
            column = rows[at // 8 : at // 8 + 4, k]
            a = fma(splat(column[0], zero), load(rows, at, zero), a)
            b = fma(splat(column[1], zero), load(rows, at + 8, zero), b)
            c = fma(splat(column[2], zero), load(rows, at + 16, zero), c)
            d = fma(splat(column[3], zero), load(rows, at + 24, zero), d)
        one = splat(1.0, zero)
        store(work, 8 * k, fma(one, fma(one, a, b), fma(one, c, d)))
        if first + k >= factor.shape[0] or work[k, k] < _NEGLIGIBLE:
            continue
        top = factor[first + k, first : first + 8]
        beta = -math.copysign(math.sqrt(top[k] ** 2 + work[k, k]), top[k])
        head = work[_HEAD, k] = top[k] - beta
        weight = work[_WEIGHT, k] = 1 / (beta * head)
        top[k], any_reflected = beta, True
        for j in range(8):
            work[_COEFFICIENTS, j] = (head * top[j] + work[k, j]) * weight if j > k else 0.0
            top[j] += head * work[_COEFFICIENTS, j]
        s = load(work, 8 * _COEFFICIENTS, zero)
        for row in range(rows.shape[0]):
            store(rows, 8 * row, fma(splat(rows[row, k], zero), s, load(rows, 8 * row, zero)))
    return any_reflected


@inner
def _coefficients(factor: Floats, at: int, work: Floats, k: int, product: Vector) -> Vector:
    """Return s for 8 columns from their x·y, and update their y₀ at that offset in the factor."""
    if work[_WEIGHT, k] == 0:
        return splat(0.0, product)
    head, top = splat(work[_HEAD, k], product), load(factor, at, product)
    s = fma(splat(work[_WEIGHT, k], top), fma(head, top, product), splat(0.0, top))
    store(factor, at, fma(head, s, top))
    return s


@inner
def _apply_four(
    factor: Floats, corner: int, own: Floats, k: int, work: Floats, rows: Floats, zero: Vector
) -> None:
    """Apply reflections k to k + 3 of the panel `own` to another panel, in two passes."""
    a = b = c = d = zero
    for at in range(0, rows.size, 8):
        x0, x1, x2, x3 = splat_four(own, at + k, zero)
        y = load(rows, at, zero)
        a, b, c, d = fma(x0, y, a), fma(x1, y, b), fma(x2, y, c), fma(x3, y, d)
    # Each x·y is corrected for what the reflections before it have added to y.
    width = factor.shape[1]
    a = _coefficients(factor, corner, work, k, a)
    x0, _, _, _ = splat_four(work, 8 * (k + 1) + k, zero)
    b = _coefficients(factor, corner + width, work, k + 1, fma(x0, a, b))
    x0, x1, _, _ = splat_four(work, 8 * (k + 2) + k, zero)
    c = _coefficients(factor, corner + 2 * width, work, k + 2, fma(x1, b, fma(x0, a, c)))
    x0, x1, x2, _ = splat_four(work, 8 * (k + 3) + k, zero)
    d = _coefficients(
        factor, corner + 3 * width, work, k + 3, fma(x2, c, fma(x1, b, fma(x0, a, d)))
    )
    for at in range(0, rows.size, 8):
        x0, x1, x2, x3 = splat_four(own, at + k, zero)
        store(rows, at, fma(x3, d, fma(x2, c, fma(x1, b, fma(x0, a, load(rows, at, zero))))))
