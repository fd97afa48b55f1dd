"""Ridge regression on a stream of rows, right at every regularization.

Minimises |features × wᵀ − targets|² + regularization × |w|², in memory that does not grow with
the rows. The normal equations lose half the digits, so they serve only where the penalty stands
well above their rounding error; a QR factor, twice as dear, serves elsewhere.
"""

from typing import Protocol

import numpy as np
from scipy.linalg import blas, lapack, lstsq, solve_triangular

from resweep_core.arrays import Floats
from resweep_core.errors import DivergenceError
from resweep_core.kernels.householder import absorb
from resweep_core.kernels.symmetric import padded
from resweep_core.kernels.vectors import aligned_zeros

_GRAM_MARGIN = 1e-14
"""The least penalty for the normal equations, as a share of the bound on their norm."""
_EPSILON = float(np.finfo(float).eps)


class Ridge(Protocol):
    def add(self, features: Floats, targets: Floats) -> None:
        """Take in rows: [T, F] and [T, M]."""

    def solve(self, regularization: float) -> Floats:
        """The weights [M, F]. More rows may follow."""


def needs_factor(regularization: float, rows: int, features: int) -> bool:
    """Known before the first row, since features are at most about 1 in size."""
    return regularization < _GRAM_MARGIN * rows * features


def start_ridge(features: int, targets: int, factored: bool) -> Ridge:
    return _Factor(features, targets) if factored else _Gram(features, targets)


class _Gram:
    def __init__(self, features: int, targets: int) -> None:
        self.gram = np.zeros((features, features), order="F")
        self.moments = np.zeros((features, targets), order="F")

    def add(self, features: Floats, targets: Floats) -> None:
        self.gram = blas.dsyrk(1.0, features.T, 1.0, self.gram, lower=True, overwrite_c=True)
        self.moments += features.T @ targets

    def solve(self, regularization: float) -> Floats:
        return solve_normal(self.gram, self.moments, regularization)


def solve_normal(gram: Floats, moments: Floats, regularization: float) -> Floats:
    """The weights [M, F], from the lower triangle of XᵀX and from XᵀY."""
    system = gram.copy(order="F")
    system.ravel("K")[:: len(system) + 1] += regularization
    _, weights, failed = lapack.dposv(system, moments, lower=True, overwrite_a=True)
    if failed:
        raise DivergenceError("the readout cannot be solved: the states are not finite")
    return np.ascontiguousarray(weights.T)


class _Factor:
    """R of the features, beside Qᵀ times the targets."""

    def __init__(self, features: int, targets: int) -> None:
        self.factor = aligned_zeros(features, padded(features + targets))
        self.targets = targets

    def add(self, features: Floats, targets: Floats) -> None:
        absorb(self.factor, features, targets)

    def solve(self, regularization: float) -> Floats:
        size = len(self.factor)
        factor = aligned_zeros(*self.factor.shape)
        factor[:] = self.factor
        triangle, rotated = factor[:, :size], factor[:, size : size + self.targets]
        norm = float(np.linalg.norm(triangle))
        if not np.isfinite(norm):
            raise DivergenceError("the readout cannot be solved: the states are not finite")
        if regularization <= (_EPSILON * norm) ** 2 / size:
            # Such a penalty is lost in rounding; its limit is the solution of least norm.
            return np.ascontiguousarray(lstsq(triangle, rotated, 4 * _EPSILON)[0].T)
        penalty = np.zeros((size, size))
        np.fill_diagonal(penalty, np.sqrt(regularization))
        absorb(factor, penalty, np.zeros((size, self.targets)))
        return np.ascontiguousarray(solve_triangular(triangle, rotated, check_finite=False).T)
