"""Choose among possible draws with a Gaussian process that has learned the earlier points' order.

A trial costs far more than a guess at its score, so each candidate is the most promising of many.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.spatial.distance import cdist
from scipy.special import ndtri

from resweep_core.arrays import Floats
from resweep_core.search.dimensions import Positions

LESSONS = 96
"""The earlier points that it learns from; its cost grows with their cube."""
_USUAL_REACH = 0.7
"""Over what share of a range scores stay alike, until the points show otherwise."""
_PASSES = 2
_LEAST_GAIN = 0.3
"""In log likelihood, for a reach to be halved or doubled."""
_NOISE = 0.08
_CURIOSITY = 0.5
"""A draw is judged by its expected place, less this many standard deviations."""


@dataclass(frozen=True)
class _Process:
    reaches: Floats
    factor: Floats
    whitened: Floats

    @classmethod
    def fitted(cls, points: Positions, places: Floats, reaches: Floats) -> "_Process":
        covariance = _matern(points, points, reaches) + _NOISE * np.eye(len(points))
        factor = cholesky(covariance, lower=True, check_finite=False)
        whitened = solve_triangular(factor, places, lower=True, check_finite=False)
        return cls(reaches, factor, whitened)

    @property
    def variance(self) -> float:
        return float(np.mean(self.whitened**2))

    @property
    def misfit(self) -> float:
        """The negative log likelihood, but for a constant."""
        determinant = np.log(self.factor.diagonal()).sum()
        return float(determinant + len(self.whitened) / 2 * np.log(self.variance))


def most_promising(options: Positions, best_first: Positions) -> Positions:
    """One of each row of options [draws, options, columns], given two or more earlier points.

    It is told only their order, so scores of different stages never mix.
    """
    places = ndtri((np.arange(len(best_first)) + 0.5) / len(best_first))
    process = _learned(best_first, places)
    related = _matern(best_first, options.reshape(-1, options.shape[2]), process.reaches)
    related = solve_triangular(process.factor, related, lower=True, check_finite=False)
    unknown = np.maximum(1 - np.einsum("ij,ij->j", related, related), 0) * process.variance
    hopes = process.whitened @ related - _CURIOSITY * np.sqrt(unknown)
    chosen: Positions = options[np.arange(len(options)), hopes.reshape(len(options), -1).argmin(1)]
    return chosen


def _learned(points: Positions, places: Floats) -> _Process:
    columns = points.shape[1]
    best = _Process.fitted(points, places, np.full(columns, _USUAL_REACH))
    for column in _PASSES * list(range(columns)):
        for factor in (2, 0.5):
            reaches = best.reaches * np.where(np.arange(columns) == column, factor, 1)
            tried = _Process.fitted(points, places, reaches)
            if tried.misfit < best.misfit - _LEAST_GAIN:
                best = tried
                break
    return best


def _matern(some: Positions, others: Positions, reaches: Floats) -> Floats:
    """Of order 5/2."""
    distances: Floats = np.sqrt(5) * cdist(some / reaches, others / reaches)
    return (1 + distances * (1 + distances / 3)) * np.exp(-distances)
