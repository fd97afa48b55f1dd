"""What a noisy, gappy series says about itself before any model is fitted."""

import math
from collections.abc import Sequence

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.ensemble import Coupling
from resweep_core.kernels.filters import follow_levels
from resweep_core.models.filters.settings import LEAST_VALUES

LEAST_VARIANCE = 1e-10
_ORDERS = (1, 2, 3, 4)
_DRIFT_PARTS = 5
_DRIFT_SHARE = 0.3
_FOLLOW = 0.03


def guess(values: Floats, starts: Sequence[int]) -> tuple[Coupling, Floats, Floats]:
    """Take each standardised column for a damped random walk seen through noise.

    Returns the coupling, the variance of a step of u, and that of the observation noise.
    """
    guesses = [_guess(np.split(column, starts[1:])) for column in values.T]
    scale, follow, step_var, obs_var = np.array(guesses).T.copy()
    # This damping keeps the variance of u at 1, however long a gap is.
    carry = np.clip(1 - step_var / 2, 0, 1)
    return Coupling(np.zeros(scale.size), scale, follow, carry), step_var, obs_var


def _guess(recordings: list[Floats]) -> tuple[float, float, float, float]:
    packed = [each[~np.isnan(each)] for each in recordings]
    present, column = np.concatenate(packed), _joined(recordings)
    # Where too few values are neighbours, the gaps are closed up.
    for denser in (_joined(packed), present):
        if np.isfinite(np.diff(column, _ORDERS[-1])).sum() < LEAST_VALUES:
            column = denser
    scale, follow = 1.0, 0.0
    # A series that drifts will leave the range it was trained on, so its level must follow.
    if np.var([part.mean() for part in np.array_split(present, _DRIFT_PARTS)]) > _DRIFT_SHARE:
        follow, paths = _FOLLOW, [each.reshape(-1, 1, 1) for each in packed if each.size]
        around = [path - follow_levels(path, np.array([follow]), path[0].copy()) for path in paths]
        scale = float(np.std(np.concatenate(around))) or 1.0
    obs_var = max(noise_variance(column), LEAST_VARIANCE)
    step_var = max(float(np.nanmean(np.diff(column) ** 2)) - 2 * obs_var, obs_var / 20)
    return scale, follow, step_var / scale**2, obs_var


def _joined(recordings: list[Floats]) -> Floats:
    """With gaps between them, so that no difference spans two."""
    gap = np.full(_ORDERS[-1], np.nan)
    return np.concatenate([part for each in recordings for part in (each, gap)])


def noise_variance(column: Floats) -> float:
    """The variance of the white noise in a series, from its differences."""
    # Differences remove a smooth signal and multiply the variance of noise by a known factor.
    most = min(float(np.nanmean(np.diff(column, k) ** 2)) / math.comb(2 * k, k) for k in _ORDERS)
    steps = np.diff(column)
    power, first, second, third = (
        float(np.nanmean(steps[lag:] * steps[: steps.size - lag])) for lag in range(4)
    )
    if max(abs(second), abs(third)) > 0.15 * power:
        return most
    # Steps with no memory are a random walk's, which no difference removes. There only the noise
    # makes neighbouring steps oppose each other. Too high a start is the easier one to correct.
    doubt = power / math.sqrt(np.isfinite(steps).sum())
    return float(np.clip(second - first + doubt, most / 20, most))
