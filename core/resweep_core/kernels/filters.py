"""The arithmetic of particle and ensemble Kalman filters, on members[rows, members]."""

import math

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.kernels.compiler import kernel


@kernel
def any_present(observation: Floats) -> bool:
    gaps = 0
    for value in observation:
        gaps += math.isnan(value)
    return gaps < observation.size


@kernel
def ensemble_moments(members: Floats, weights: Floats, mean: Floats, variance: Floats) -> float:
    """Fill in the physical state's moments. Return ESS / M, or NaN if they are not finite."""
    for i in range(mean.size):
        centre, spread = 0.0, 0.0
        for m in range(weights.size):
            centre += weights[m] * members[i, m]
        for m in range(weights.size):
            spread += weights[m] * (members[i, m] - centre) ** 2
        if not math.isfinite(spread):
            return math.nan
        mean[i], variance[i] = centre, spread
    squares = 0.0
    for m in range(weights.size):
        squares += weights[m] ** 2
    return min(1.0, 1.0 / (squares * weights.size))


@kernel
def reweight(
    expected: Floats, observation: Floats, obs_var: Floats, log_weights: Floats, weights: Floats
) -> float:
    """Update the weights and their logarithms by Bayes' rule; return the log likelihood.

    expected[variables, members] is each member's predicted observation.
    NaN in `observation` is a gap. The result is not finite if the observation is impossible for
    every member.
    """
    constant = 0.0
    for i in range(observation.size):
        if not math.isnan(observation[i]):
            constant -= 0.5 * math.log(2.0 * math.pi * obs_var[i])
            precision = 0.5 / obs_var[i]
            for m in range(weights.size):
                log_weights[m] -= precision * (observation[i] - expected[i, m]) ** 2
    largest, total = -math.inf, 0.0
    for m in range(weights.size):
        largest = max(largest, log_weights[m])
    for m in range(weights.size):
        log_weights[m] -= largest
        weights[m] = math.exp(log_weights[m])
        total += weights[m]
    log_total = math.log(total)
    for m in range(weights.size):
        log_weights[m] -= log_total
        weights[m] /= total
    return largest + log_total + constant


@kernel
def systematic_indices(weights: Floats, offset: float) -> Integers:
    """Resample systematically: index j is where the cumulative weight passes (offset + j) / M."""
    count = weights.size
    total = 0.0
    for m in range(count):
        total += weights[m]
    picks = np.empty(count, np.int64)
    member, reached = 0, weights[0]
    for j in range(count):
        while reached / total <= (offset + j) / count and reached < total:
            member += 1
            reached += weights[member]
        picks[j] = member
    return picks


@kernel
def kalman_correct(
    members: Floats, expected: Floats, observation: Floats, obs_var: Floats, noise: Floats
) -> None:
    """Apply `models.filters.kalman.kalman_update` in place, given its standard normal noise."""
    count = members.shape[1]
    deviations, innovations = np.empty_like(expected), np.empty_like(expected)
    present = 0
    # In units of each observation's own noise, R is the identity.
    for i in range(observation.size):
        if not math.isnan(observation[i]):
            unit = 1.0 / math.sqrt(obs_var[i])
            mean, offset = 0.0, 0.0
            for m in range(count):
                mean += expected[i, m] / count
                offset += noise[i, m] / count
            for m in range(count):
                deviations[present, m] = (expected[i, m] - mean) * unit
                innovations[present, m] = (
                    (observation[i] - expected[i, m]) * unit + noise[i, m] - offset
                )
            present += 1
    deviations, innovations = deviations[:present], innovations[:present]
    covariance = np.dot(deviations, deviations.T)
    for i in range(present):
        covariance[i, i] += count - 1
    _solve(covariance, innovations)
    # G's rows sum to zero, so X Gᵀ is F Gᵀ.
    change = np.dot(np.dot(members, deviations.T), innovations)
    for row in range(members.shape[0]):
        for m in range(count):
            members[row, m] += change[row, m]


@kernel
def _solve(matrix: Floats, sides: Floats) -> None:
    """Solve a positive definite system in place. numba's LAPACK would be slow to compile."""
    for pivot in range(len(matrix)):
        for row in range(len(matrix)):
            if row != pivot:
                ratio = matrix[row, pivot] / matrix[pivot, pivot]
                for column in range(len(matrix)):
                    matrix[row, column] -= ratio * matrix[pivot, column]
                for column in range(sides.shape[1]):
                    sides[row, column] -= ratio * sides[pivot, column]
    for row in range(len(matrix)):
        for column in range(sides.shape[1]):
            sides[row, column] /= matrix[row, row]


@kernel
def moving_averages(paths: Floats, rates: Floats, level: Floats) -> Floats:
    """Return the exponential moving averages of paths[steps, variables, paths].

    They continue from `level`, which is updated in place.
    """
    levels = np.empty_like(paths)
    for t in range(paths.shape[0]):
        for k in range(paths.shape[1]):
            for p in range(paths.shape[2]):
                level[k, p] += rates[k] * (paths[t, k, p] - level[k, p])
                levels[t, k, p] = level[k, p]
    return levels
