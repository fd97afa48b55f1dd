"""The parameters that expectation-maximisation starts from, estimated from a noisy series."""

import math
from collections.abc import Sequence

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.ensemble import Coupling
from resweep_core.kernels.filters import moving_averages
from resweep_core.models.filters.settings import MIN_VALUES

MIN_VARIANCE = 1e-10
_ORDERS = (1, 2, 3, 4)
_DRIFT_PARTS = 5
_DRIFT_SHARE = 0.3
_LEVEL_RATE = 0.03


def fit_ar1(
    values: Floats, starts: Sequence[int], may_drift: bool
) -> tuple[Coupling, Floats, Floats]:
    """Model each standardised column as an AR(1) process that is observed with noise.

    Returns the coupling, the variance of a step of u, and that of the observation noise.
    """
    fits = [_fit_column(np.split(column, starts[1:]), may_drift) for column in values.T]
    scale, level_rate, step_var, obs_var = np.array(fits).T.copy()
    # This coefficient keeps the variance of u at 1, however long a gap is.
    coefficient = np.clip(1 - step_var / 2, 0, 1)
    return Coupling(np.zeros(scale.size), scale, level_rate, coefficient), step_var, obs_var


def _fit_column(series: list[Floats], may_drift: bool) -> tuple[float, float, float, float]:
    packed = [each[~np.isnan(each)] for each in series]
    present, column = np.concatenate(packed), _joined(series)
    # If too few values are consecutive, ignore the gaps between them.
    for denser in (_joined(packed), present):
        if np.isfinite(np.diff(column, _ORDERS[-1])).sum() < MIN_VALUES:
            column = denser
    scale, level_rate = 1.0, 0.0
    # A series that drifts will leave the range it was trained on, so it is centred on its level.
    means = [part.mean() for part in np.array_split(present, _DRIFT_PARTS)]
    if may_drift and np.var(means) > _DRIFT_SHARE:
        level_rate, paths = _LEVEL_RATE, [each.reshape(-1, 1, 1) for each in packed if each.size]
        rates = np.array([level_rate])
        around = [path - moving_averages(path, rates, path[0].copy()) for path in paths]
        scale = float(np.std(np.concatenate(around))) or 1.0
    obs_var = max(noise_variance(column), MIN_VARIANCE)
    step_var = max(float(np.nanmean(np.diff(column) ** 2)) - 2 * obs_var, obs_var / 20)
    return scale, level_rate, step_var / scale**2, obs_var


def _joined(series: list[Floats]) -> Floats:
    """Concatenate series with gaps between them, so that no difference spans two."""
    gap = np.full(_ORDERS[-1], np.nan)
    return np.concatenate([part for each in series for part in (each, gap)])


def noise_variance(column: Floats) -> float:
    """Estimate the variance of the white noise in a series from its differences."""
    # Differences remove a smooth signal and multiply the variance of noise by a known factor.
    most = min(float(np.nanmean(np.diff(column, k) ** 2)) / math.comb(2 * k, k) for k in _ORDERS)
    steps = np.diff(column)
    power, first, second, third = (
        float(np.nanmean(steps[lag:] * steps[: steps.size - lag])) for lag in range(4)
    )
    if max(abs(second), abs(third)) > 0.15 * power:
        return most
    # Uncorrelated increments mean a random walk, which differencing does not remove. The noise
    # then shows as a negative covariance at lag 1. One standard error is added, since EM recovers
    # sooner from too high a start than from too low a one.
    standard_error = power / math.sqrt(np.isfinite(steps).sum())
    return float(np.clip(second - first + standard_error, most / 20, most))
