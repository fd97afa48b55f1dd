"""Weighing and renewing an ensemble of particles, laid out as members[rows, members]."""

import math

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.filters import select

_MERGING_SHARES = (3 / 4, (math.sqrt(13) + 1) / 8, -(math.sqrt(13) - 1) / 8)
"""From Nakano et al. (2007). They and their squares sum to 1, which keeps mean and covariance."""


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
