"""Weighing and renewing an ensemble of particles, laid out as members[rows, members]."""

import math

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.compiled.kernel import kernel

_MERGING_SHARES = (3 / 4, (math.sqrt(13) + 1) / 8, -(math.sqrt(13) - 1) / 8)
"""From Nakano et al. (2007). They and their squares sum to 1, which keeps mean and covariance."""


@kernel
def weigh(
    expected: Floats, observation: Floats, obs_var: Floats, log_weights: Floats, weights: Floats
) -> float:
    """Apply Bayes' rule to both forms of the weights; return the observation's log likelihood.

    expected[variables, members] is what each member would show. NaN in `observation` is a gap.
    The result is not finite if the observation is impossible for every member.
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
def select(weights: Floats, offset: float) -> Integers:
    """Systematic selection, in order: pick j is where the weights' sum passes (offset + j) / M."""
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


def resample(members: Floats, weights: Floats, width: float, rng: np.random.Generator) -> Floats:
    """One selection, with jitter on every copy of a member that was picked more than once."""
    picks = select(weights, rng.random())
    renewed = members.take(picks, axis=1)
    if width:
        copies = np.flatnonzero(np.bincount(picks)[picks] > 1)
        renewed[:, copies] += width * draw_jitter(members, weights, copies.size, rng)
    return renewed


def merge(members: Floats, weights: Floats, width: float, rng: np.random.Generator) -> Floats:
    """A weighted sum of three selections, with jitter on every member."""
    renewed = np.zeros_like(members)
    for share in _MERGING_SHARES:
        picks = select(weights, rng.random())
        rng.shuffle(picks)  # In order, selections would mostly merge a member with itself.
        renewed += share * members.take(picks, axis=1)
    if width:
        renewed += width * draw_jitter(members, weights, weights.size, rng)
    return renewed


def draw_jitter(members: Floats, weights: Floats, count: int, rng: np.random.Generator) -> Floats:
    """`count` normal draws, as columns, with the ensemble's own covariance, singular or not."""
    if weights.max() > 0.99:
        # The weighted covariance vanishes just when spread is needed.
        weights = np.full_like(weights, 1 / weights.size)
    root = (members - (members @ weights)[:, None]) * np.sqrt(weights / (1 - weights @ weights))
    if weights.size > 2 * len(members):
        root = np.transpose(np.linalg.qr(root.T, mode="r"))
    draws: Floats = root @ rng.standard_normal((root.shape[1], count))
    return draws
