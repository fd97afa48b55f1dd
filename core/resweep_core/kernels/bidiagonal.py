"""Ridge regression for many penalties at once, through the bidiagonal form (Eldén, 1977).

With A = Q B Pᵀ, each penalty takes only a few rotations for each row of B. Reaching that form is a
third of the work of a singular value decomposition, and is as accurate.
"""

import ctypes
import math
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from resweep_core.arrays import Floats
from resweep_core.kernels.compiler import in_place_kernel

_BLOCK = 64
"""The work space that LAPACK is given, in columns."""


def solve_for_each(matrix: Floats, targets: Floats, penalties: Floats) -> Floats:
    """Minimise |matrix × wᵀ − targets|² + penalty × |w|², for a square matrix.

    Return the weights [penalties, targets, columns].
    """
    size, count = targets.shape
    packed, rotated = (np.array(each, np.float64, order="F") for each in (matrix, targets))
    diagonal, upper, left, right = np.zeros((4, size))
    weights = np.empty((len(penalties), count, size))
    solutions, work = len(penalties) * count, np.empty(_BLOCK * (2 * size + 2 * _BLOCK + count))
    _lapack("dgebrd", size, size, packed, size, diagonal, upper, left, right, work, work.size)
    reflect = (size, packed, size, left, rotated, size, work, work.size)
    _lapack("dormbr", b"Q", b"L", b"T", size, count, *reflect)
    _solve_bidiagonal(diagonal, upper, rotated.T, penalties, weights, np.empty((2, size)))
    work = np.empty(_BLOCK * (solutions + 2 * _BLOCK))
    reflect = (size, packed, size, right, weights, size, work, work.size)
    _lapack("dormbr", b"P", b"L", b"N", size, solutions, *reflect)
    return weights


@in_place_kernel
def _solve_bidiagonal(
    diagonal: Floats, upper: Floats, targets: Floats, penalties: Floats, out: Floats, work: Floats
) -> None:
    """Rotate the rows of √penalty × I into the matrix, one at a time, and substitute back."""
    size, pivots, beside = diagonal.size, work[0], work[1]
    for k in range(penalties.size):
        root = math.sqrt(penalties[k])
        for m in range(targets.shape[0]):
            solution, extra, carried = out[k, m], root, 0.0
            for i in range(size):
                pivots[i] = math.sqrt(diagonal[i] ** 2 + extra**2)
                cosine, sine = diagonal[i] / pivots[i], extra / pivots[i]
                beside[i], solution[i] = cosine * upper[i], cosine * targets[m, i] + sine * carried
                # What is left of the penalty's row lies in the next column, and joins the next row.
                left = -sine * upper[i]
                extra = math.sqrt(root**2 + left**2)
                carried = left / extra * (cosine * carried - sine * targets[m, i])
            following = 0.0
            for i in range(size - 1, -1, -1):
                following = solution[i] = (solution[i] - beside[i] * following) / pivots[i]


def _lapack(name: str, *arguments: bytes | int | Floats) -> None:
    """Call a routine that SciPy ships but does not wrap for Python."""
    status = ctypes.c_int()
    pointers = (
        ctypes.byref(ctypes.c_int(each)) if isinstance(each, int) else getattr(each, "ctypes", each)
        for each in arguments
    )
    _routine(name, len(arguments) + 1)(*pointers, ctypes.byref(status))
    assert status.value == 0, f"{name} was given a wrong argument"


@cache
def _routine(name: str, arguments: int) -> Any:
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)
