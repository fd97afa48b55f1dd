"""The spectral radius of a sparse matrix."""

import math
from contextlib import suppress
from inspect import signature

import numpy as np
from scipy.linalg import eigvals
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import ArpackError, LinearOperator, eigs

from resweep_core.arrays import Flags, Floats
from resweep_core.kernels.sparse import multiply_repeatedly, wire

_DENSE_UNITS = 70
_POWER = 24
_DENSE_ADVANTAGE = 2000
"""Five dense products cost about as much as the solver's thousand sparse ones at this ratio."""
# ARPACK restarts from a random vector when a matrix has low rank. Before SciPy 1.17 it has a
# fixed seed of its own, and takes none.
_SEED = {"rng": 0} if "rng" in signature(eigs).parameters else {}


def spectral_radius(matrix: csr_array) -> float:
    """Compute the spectral radius reproducibly. It is exactly 0 for a matrix with no cycle."""
    if not np.isfinite(matrix.data).all():
        return math.nan
    # Only units on a cycle count. The others would add spurious eigenvalues by rounding.
    on_cycle = units_on_cycles(matrix)
    if not on_cycle.all():
        matrix = matrix[on_cycle][:, on_cycle]
    if not matrix.data.any():
        return 0.0
    # A very sparse matrix has isolated cycles, whose eigenvalues tie in magnitude.
    if matrix.shape[0] > _DENSE_UNITS and matrix.nnz > 1.5 * matrix.shape[0]:
        with suppress(ArpackError):
            return _by_arnoldi(matrix)
    return float(np.abs(eigvals(matrix.toarray())).max())


def units_on_cycles(matrix: csr_array) -> Flags:
    _, component = connected_components(matrix, connection="strong")
    return np.asarray((np.bincount(component)[component] > 1) | (matrix.diagonal() != 0))


def _by_arnoldi(matrix: csr_array) -> float:
    """Run Arnoldi on a high power, which separates the tightly packed largest eigenvalues."""
    size = matrix.shape[0]
    scale = math.sqrt(matrix.data @ matrix.data / size)
    start = np.random.default_rng(0).standard_normal(size)
    power = _power(matrix / scale)
    largest = eigs(
        power, 2, v0=start, ncv=24, maxiter=100, tol=1e-10, return_eigenvectors=False, **_SEED
    )
    return scale * float(np.abs(largest).max() ** (1 / _POWER))


def _power(matrix: csr_array) -> Floats | LinearOperator:
    size = matrix.shape[0]
    if size**3 < _DENSE_ADVANTAGE * matrix.nnz:
        return np.linalg.matrix_power(matrix.toarray(), _POWER)
    wiring, scratch = wire(matrix), np.zeros(size + 1)

    def apply(vector: Floats) -> Floats:
        values = np.append(vector, 0.0)
        multiply_repeatedly(wiring, values, scratch, _POWER // 2)
        return values[:-1]

    return LinearOperator(matrix.shape, apply, dtype=np.float64)
