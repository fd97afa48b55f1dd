"""Screening draws with a Gaussian process, which is fitted to the ranks of earlier candidates.

A trial costs far more than a prediction of its score, so many points are drawn for each
candidate, and the one with the lowest confidence bound is kept.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.spatial.distance import cdist
from scipy.special import ndtri

from resweep_core.arrays import Floats
from resweep_core.search.dimensions import Positions

TRAINING_POINTS = 96
"""The most earlier points that it is fitted to, since the cost grows with their cube."""
_LENGTH_SCALE = 0.7
"""The first guess of each length scale, as a share of the axis."""
_PASSES = 2
_MIN_GAIN = 0.3
"""The gain in log likelihood for which a length scale is halved or doubled."""
_NOISE = 0.08
_FINAL_NOISE = 0.01
"""Ranks are less noisy where all candidates were fully trained."""
_JITTER = 1e-3
_MOST_SPREAD = 128
"""The most picks that are spread out, since the cost grows with their square."""
_KAPPA = 0.5
"""The lower confidence bound lies this many standard deviations below the mean."""


@dataclass(frozen=True)
class _GaussianProcess:
    points: Positions
    length_scales: Floats
    factor: Floats
    whitened: Floats

    @classmethod
    def fitted(
        cls, points: Positions, values: Floats, length_scales: Floats, noise: float
    ) -> "_GaussianProcess":
        covariance = _matern(points, points, length_scales) + noise * np.eye(len(points))
        factor = cholesky(covariance, lower=True, check_finite=False)
        whitened = solve_triangular(factor, values, lower=True, check_finite=False)
        return cls(points, length_scales, factor, whitened)

    def predict(self, others: Positions) -> tuple[Floats, Floats, Floats]:
        """Return the mean, the unexplained share of the variance, and the whitened covariances."""
        covariance = _matern(self.points, others, self.length_scales)
        covariance = solve_triangular(self.factor, covariance, lower=True, check_finite=False)
        left = 1 - np.einsum("ij,ij->j", covariance, covariance)
        return self.whitened @ covariance, left, covariance

    def lower_bounds(self, mean: Floats, left: Floats, kappa: float) -> Floats:
        return mean - kappa * np.sqrt(np.maximum(left, 0) * self.variance)

    @property
    def variance(self) -> float:
        return float(np.mean(self.whitened**2))

    @property
    def negative_log_likelihood(self) -> float:
        """Up to a constant, with the signal variance at its optimum."""
        determinant = np.log(self.factor.diagonal()).sum()
        return float(determinant + len(self.whitened) / 2 * np.log(self.variance))


def most_promising(options: Positions, best_first: Positions) -> Positions:
    """Pick one from each row of options [draws, options, columns], given two or more points.

    Only the points' ranks are used, so scores from different stages are never compared.
    """
    process = _fit_ranks(best_first, _NOISE)
    mean, left, _ = process.predict(options.reshape(-1, options.shape[2]))
    bounds = process.lower_bounds(mean, left, _KAPPA)
    chosen: Positions = options[np.arange(len(options)), bounds.reshape(len(options), -1).argmin(1)]
    return chosen


def promising_order(
    options: Positions, best_first: Positions, count: int, kappa: float
) -> list[int]:
    """Order options by their lower confidence bounds, given two or more fully trained points.

    Each of the first `count` lowers the uncertainty around it before the next is picked, which
    spreads them out. This is the batch rule known as GP-BUCB.
    """
    process = _fit_ranks(best_first, _FINAL_NOISE)
    mean, left, covariance = process.predict(options)
    picked: list[int] = []
    for _ in range(min(count, len(options), _MOST_SPREAD)):
        picked.append(best := int(process.lower_bounds(mean, left, kappa).argmin()))
        prior = _matern(options[[best]], options, process.length_scales)[0]
        row = (prior - covariance[:, best] @ covariance) / np.sqrt(left[best] + _JITTER)
        covariance, left, mean[best] = np.vstack([covariance, row]), left - row**2, np.inf
    return [*picked, *np.argsort(mean, kind="stable")[: len(options) - len(picked)].tolist()]


def _fit_ranks(best_first: Positions, noise: float) -> _GaussianProcess:
    """Fit a process to the points' ranks, and choose its length scales by coordinate search."""
    count, columns = best_first.shape
    ranks = ndtri((np.arange(count) + 0.5) / count)
    best = _GaussianProcess.fitted(best_first, ranks, np.full(columns, _LENGTH_SCALE), noise)
    for column in _PASSES * list(range(columns)):
        for factor in (2, 0.5):
            length_scales = best.length_scales * np.where(np.arange(columns) == column, factor, 1)
            tried = _GaussianProcess.fitted(best_first, ranks, length_scales, noise)
            if tried.negative_log_likelihood < best.negative_log_likelihood - _MIN_GAIN:
                best = tried
                break
    return best


def _matern(some: Positions, others: Positions, length_scales: Floats) -> Floats:
    """The Matérn 5/2 covariance."""
    distances: Floats = np.sqrt(5) * cdist(some / length_scales, others / length_scales)
    return (1 + distances * (1 + distances / 3)) * np.exp(-distances)
