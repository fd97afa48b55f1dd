"""A symmetric matrix in tiles, laid out in the order in which it is read.

Recursive least squares reads all of P at every step, so memory bandwidth limits its speed. Reading
half the matrix sequentially is much faster than BLAS's strided access to a triangle.

The matrix is T + Tᵀ. T holds the tiles of 4 rows by 8 columns from the diagonal on, row by row;
its 8 by 8 blocks on the diagonal are halved. Sizes are padded to a multiple of 8.
"""

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.compiler import inner
from resweep_core.kernels.vectors import (
    Vector,
    aligned_zeros,
    fma,
    load,
    splat,
    splat_four,
    store,
    total,
    zeros,
)


def padded(size: int) -> int:
    return -(-size // 8) * 8


def scaled_identity(size: int, scale: float) -> Floats:
    size = padded(size)
    tiles_in_row = (size - np.arange(0, size, 4) // 8 * 8) // 8
    first_tiles, row = np.cumsum(tiles_in_row) - tiles_in_row, np.arange(size)
    tiles = aligned_zeros(tiles_in_row.sum(), 4, 8)
    tiles[first_tiles[row // 4], row % 4, row % 8] = scale / 2
    return tiles.ravel()


@inner
def _tile(tiles: Floats, at: int, zero: Vector) -> tuple[Vector, Vector, Vector, Vector]:
    return (
        load(tiles, at, zero),
        load(tiles, at + 8, zero),
        load(tiles, at + 16, zero),
        load(tiles, at + 24, zero),
    )


@inner
def symmetric_product(tiles: Floats, rows: Floats, out: Floats) -> None:
    """Write rows × matrix to the first rows of `out`."""
    zero, size, start = zeros(4), rows.shape[1], 0
    for at in range(0, rows.size, 4):
        store(out, at, zero)
    for i in range(0, size, 4):
        for row in range(rows.shape[0]):
            x, y, at = rows[row], out[row], start
            x0, x1, x2, x3 = splat_four(x, i, zero)
            y0 = y1 = y2 = y3 = zero
            for first in range(i // 8 * 8, size, 8):
                for half in (0, 4):
                    t0, t1, t2, t3 = _tile(tiles, at + half, zero)
                    j = first + half
                    xj, yj = load(x, j, zero), load(y, j, zero)
                    y0, y1, y2, y3 = (
                        fma(t0, xj, y0),
                        fma(t1, xj, y1),
                        fma(t2, xj, y2),
                        fma(t3, xj, y3),
                    )
                    store(y, j, fma(t3, x3, fma(t2, x2, fma(t1, x1, fma(t0, x0, yj)))))
                at += 32
            y[i] += total(y0)
            y[i + 1] += total(y1)
            y[i + 2] += total(y2)
            y[i + 3] += total(y3)
        start += 4 * (size - i // 8 * 8)


@inner
def subtract_squares(tiles: Floats, rows: Floats) -> None:
    """Subtract rowsᵀ rows from the matrix: a symmetric rank-k update."""
    zero, size, at = zeros(8), rows.shape[1], 0
    for i in range(0, size, 4):
        for j in range(i // 8 * 8, size, 8):
            s0 = s1 = s2 = s3 = zero
            for k in range(rows.shape[0]):
                v0, v1, v2, v3 = splat_four(rows[k], i, zero)
                vj = load(rows[k], j, zero)
                s0, s1, s2, s3 = fma(v0, vj, s0), fma(v1, vj, s1), fma(v2, vj, s2), fma(v3, vj, s3)
            t0, t1, t2, t3 = _tile(tiles, at, zero)
            weight = splat(-0.5 if j <= i else -1.0, zero)
            store(tiles, at, fma(weight, s0, t0))
            store(tiles, at + 8, fma(weight, s1, t1))
            store(tiles, at + 16, fma(weight, s2, t2))
            store(tiles, at + 24, fma(weight, s3, t3))
            at += 32
