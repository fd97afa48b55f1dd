"""The ensemble Kalman update with perturbed observations."""

import math

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.compiled.kernel import kernel


def kalman_update(
    members: Floats,
    expected: Floats,
    observation: Floats,
    obs_var: Floats,
    inflation: float,
    rng: np.random.Generator,
) -> None:
    """X ← X + K (y + δ − H(X)), with K = F Gᵀ (G Gᵀ + (M − 1) R)⁻¹, in place.

    F and G are the deviations of members[rows, members] and of expected[variables, members] from
    their means; δ is centred noise of variance R. NaN in `observation` is a gap.
    """
    _update(members, expected, observation, obs_var, rng.standard_normal(expected.shape))
    if inflation != 1:
        members += (inflation - 1) * (members - members.mean(axis=1, keepdims=True))


@kernel
def _update(
    members: Floats, expected: Floats, observation: Floats, obs_var: Floats, noise: Floats
) -> None:
    count = members.shape[1]
    deviations, misses = np.empty_like(expected), np.empty_like(expected)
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
                misses[present, m] = (observation[i] - expected[i, m]) * unit + noise[i, m] - offset
            present += 1
    deviations, misses = deviations[:present], misses[:present]
    covariance = np.dot(deviations, deviations.T)
    for i in range(present):
        covariance[i, i] += count - 1
    _solve(covariance, misses)
    # G's rows sum to zero, so X Gᵀ is F Gᵀ.
    change = np.dot(np.dot(members, deviations.T), misses)
    for row in range(members.shape[0]):
        for m in range(count):
            members[row, m] += change[row, m]


@kernel
def _solve(matrix: Floats, sides: Floats) -> None:
    """Gauss-Jordan in place, for a positive definite matrix; numba's LAPACK is slow to compile."""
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
