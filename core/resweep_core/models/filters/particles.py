"""Resampling an ensemble of particles, laid out as members[rows, members]."""

import math

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.filters import systematic_indices

_MERGING_SHARES = (3 / 4, (math.sqrt(13) + 1) / 8, -(math.sqrt(13) - 1) / 8)
"""Nakano et al. (2007): these and their squares sum to 1, which keeps mean and covariance."""


def resample(members: Floats, weights: Floats, width: float, rng: np.random.Generator) -> Floats:
    """Resample systematically, and jitter each copy of a member that was picked repeatedly."""
    picks = systematic_indices(weights, rng.random())
    resampled = members.take(picks, axis=1)
    if width:
        copies = np.flatnonzero(np.bincount(picks)[picks] > 1)
        resampled[:, copies] += width * draw_jitter(members, weights, copies.size, rng)
    return resampled


def merge(members: Floats, weights: Floats, width: float, rng: np.random.Generator) -> Floats:
    """Return a weighted sum of three systematic resamplings, with jitter on every member."""
    resampled = np.zeros_like(members)
    for share in _MERGING_SHARES:
        picks = systematic_indices(weights, rng.random())
        rng.shuffle(picks)  # Unshuffled, most members would be merged with themselves.
        resampled += share * members.take(picks, axis=1)
    if width:
        resampled += width * draw_jitter(members, weights, weights.size, rng)
    return resampled


def draw_jitter(members: Floats, weights: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Draw `count` normal columns with the ensemble's covariance, which may be singular."""
    if weights.max() > 0.99:
        # The weighted covariance vanishes just when spread is needed.
        weights = np.full_like(weights, 1 / weights.size)
    root = (members - (members @ weights)[:, None]) * np.sqrt(weights / (1 - weights @ weights))
    if weights.size > 2 * len(members):
        root = np.transpose(np.linalg.qr(root.T, mode="r"))
    draws: Floats = root @ rng.standard_normal((root.shape[1], count))
    return draws
