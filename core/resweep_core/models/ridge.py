"""Ridge regression that is accurate at every regularization.

Minimises |features × wᵀ − targets|² + regularization × |w|², in memory that does not grow with
the rows. The normal equations lose half the digits, so they serve only where the penalty stands
well above their rounding error; a QR factor, twice as slow, serves elsewhere.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg import blas, lapack, lstsq, solve_triangular

from resweep_core.arrays import Floats, Integers
from resweep_core.errors import DivergenceError
from resweep_core.kernels.bidiagonal import solve_for_each
from resweep_core.kernels.householder import absorb
from resweep_core.kernels.symmetric import padded
from resweep_core.kernels.vectors import aligned_zeros

GRAM_MARGIN = 1e-14
"""The least penalty for the normal equations, as a share of the bound on their norm."""
_EPSILON = float(np.finfo(float).eps)
_CONVERGED = 1e-3
"""Weights within this share of those of the least penalty count as the same."""
_NOT_FINITE = "the readout cannot be solved: the states are not finite"


class Ridge:
    """A fit that takes its rows in blocks. A target that is NaN in a row leaves that row out."""

    def __init__(self, features: int, targets: int | Sequence[Integers], use_qr: bool) -> None:
        """`targets` is their number, or groups of those that are missing in the same rows."""
        groups = [np.arange(targets)] if isinstance(targets, int) else targets
        sums = _QrFactor if use_qr else _Gram
        self._groups = [(group, sums(features, group.size)) for group in groups]
        self._shape = (sum(group.size for group in groups), features)

    def add(self, features: Floats, targets: Floats) -> None:
        """Take in rows of features [T, F] and targets [T, M]."""
        for group, sums in self._groups:
            own = targets if len(self._groups) == 1 else targets[:, group]
            missing = np.isnan(own[:, 0])
            if not (count := np.count_nonzero(missing)):
                sums.add(features, own)
            elif count < len(own):
                sums.add(features[~missing], own[~missing])

    def solve(self, regularization: float) -> Floats:
        """Return the weights [M, F]. More rows may be added afterwards."""
        weights = np.empty(self._shape)
        for group, sums in self._groups:
            weights[group] = sums.solve(regularization)
        return weights

    def path(self) -> tuple[Floats, Floats]:
        """Return falling penalties [K], and the weights [K, M, F] of each.

        This is the regularization path. It starts where the weights are almost 0, and falls by
        decades until they stop changing. Its last penalty is lost in rounding. The fit must use QR.
        """
        factors = [sums.blocks() for _, sums in self._groups if isinstance(sums, _QrFactor)]
        norm = max(_EPSILON, *(float(np.linalg.norm(triangle)) for triangle, _ in factors))
        if not math.isfinite(norm):
            raise DivergenceError(_NOT_FINITE)
        top, bottom = (math.ceil(2 * math.log10(each)) for each in (norm, 4 * _EPSILON * norm))
        penalties = np.array([float(f"1e{power}") for power in range(top, bottom - 1, -1)])
        weights = np.empty((len(penalties), *self._shape))
        for (group, _), (triangle, rotated) in zip(self._groups, factors, strict=True):
            weights[:, group] = solve_for_each(triangle, rotated, penalties)
        changes = np.abs(weights - weights[-1]).max(axis=(1, 2))
        count = 1 + np.count_nonzero(changes > _CONVERGED * np.abs(weights[-1]).max())
        # On data without noise, even that last small change decides the error.
        kept = np.union1d(np.arange(count), [len(penalties) - 1])
        return penalties[kept], weights[kept]


def needs_qr(regularization: float, rows: int, features: int) -> bool:
    """Whether the penalty is too small for the normal equations, given features up to about 1."""
    return regularization < GRAM_MARGIN * rows * features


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
    """Solve for the weights [M, F], from the lower triangle of XᵀX and from XᵀY."""
    system = gram.copy(order="F")
    system.ravel("K")[:: len(system) + 1] += regularization
    _, weights, failed = lapack.dposv(system, moments, lower=True, overwrite_a=True)
    if failed:
        raise DivergenceError(_NOT_FINITE)
    return np.ascontiguousarray(weights.T)


class _QrFactor:
    """The triangle R of the features' QR factorisation, beside Qᵀ times the targets."""

    def __init__(self, features: int, targets: int) -> None:
        self.factor = aligned_zeros(features, padded(features + targets))
        self.targets = targets

    def add(self, features: Floats, targets: Floats) -> None:
        absorb(self.factor, features, targets)

    def blocks(self) -> tuple[Floats, Floats]:
        """Return R, and Qᵀ times the targets."""
        size = len(self.factor)
        return self.factor[:, :size], self.factor[:, size : size + self.targets]

    def solve(self, regularization: float) -> Floats:
        size = len(self.factor)
        factor = aligned_zeros(*self.factor.shape)
        factor[:] = self.factor
        triangle, rotated = factor[:, :size], factor[:, size : size + self.targets]
        norm = float(np.linalg.norm(triangle))
        if not np.isfinite(norm):
            raise DivergenceError(_NOT_FINITE)
        if regularization <= (_EPSILON * norm) ** 2 / size:
            # Such a penalty is lost in rounding; its limit is the solution of least norm.
            return np.asarray(lstsq(triangle, rotated, 4 * _EPSILON)[0].T)
        penalty = np.zeros((size, size))
        np.fill_diagonal(penalty, np.sqrt(regularization))
        absorb(factor, penalty, np.zeros((size, self.targets)))
        return np.asarray(solve_triangular(triangle, rotated, check_finite=False).T)
