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
_KAPPA = 0.5
"""The lower confidence bound lies this many standard deviations below the mean."""


@dataclass(frozen=True)
class _GaussianProcess:
    points: Positions
    length_scales: Floats
    factor: Floats
    whitened: Floats

    @classmethod
    def fitted(cls, points: Positions, values: Floats, length_scales: Floats) -> "_GaussianProcess":
        covariance = _matern(points, points, length_scales) + _NOISE * np.eye(len(points))
        factor = cholesky(covariance, lower=True, check_finite=False)
        whitened = solve_triangular(factor, values, lower=True, check_finite=False)
        return cls(points, length_scales, factor, whitened)

    def predict(self, others: Positions) -> tuple[Floats, Floats]:
        """Return the mean and the standard deviation at each position."""
        covariance = _matern(self.points, others, self.length_scales)
        covariance = solve_triangular(self.factor, covariance, lower=True, check_finite=False)
        left = np.maximum(1 - np.einsum("ij,ij->j", covariance, covariance), 0)
        return self.whitened @ covariance, np.sqrt(left * self.variance)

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
    ranks = ndtri((np.arange(len(best_first)) + 0.5) / len(best_first))
    mean, sd = _fit_length_scales(best_first, ranks).predict(options.reshape(-1, options.shape[2]))
    bounds = mean - _KAPPA * sd
    chosen: Positions = options[np.arange(len(options)), bounds.reshape(len(options), -1).argmin(1)]
    return chosen


def regress(points: Positions, values: Floats, others: Positions) -> tuple[Floats, Floats]:
    """Predict a smooth function, and its standard deviation, from its values at a few points."""
    length_scales = np.full(points.shape[1], _LENGTH_SCALE)
    process = _GaussianProcess.fitted(points, values - values.mean(), length_scales)
    mean, sd = process.predict(others)
    return values.mean() + mean, sd


def _fit_length_scales(points: Positions, ranks: Floats) -> _GaussianProcess:
    columns = points.shape[1]
    best = _GaussianProcess.fitted(points, ranks, np.full(columns, _LENGTH_SCALE))
    for column in _PASSES * list(range(columns)):
        for factor in (2, 0.5):
            length_scales = best.length_scales * np.where(np.arange(columns) == column, factor, 1)
            tried = _GaussianProcess.fitted(points, ranks, length_scales)
            if tried.negative_log_likelihood < best.negative_log_likelihood - _MIN_GAIN:
                best = tried
                break
    return best


def _matern(some: Positions, others: Positions, length_scales: Floats) -> Floats:
    """The Matérn 5/2 covariance."""
    distances: Floats = np.sqrt(5) * cdist(some / length_scales, others / length_scales)
    return (1 + distances * (1 + distances / 3)) * np.exp(-distances)
