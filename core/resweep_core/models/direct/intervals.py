"""Conformal prediction intervals, whose width follows the level, the season and the lead.

A log-linear model predicts the size of an error. The quantiles of held-out errors, in units of
that size, then give the half-width of an interval at any level.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.panel import Panel, steps_to_same_phase
from resweep_core.kernels.smoothing import moving_average
from resweep_core.models.direct.combination import Combined
from resweep_core.models.direct.features import filled, lower_limit
from resweep_core.models.direct.settings import ForecastTask
from resweep_core.models.ridge import solve_normal

_PRIOR = np.array([0.0, 0.25, 0.25, 0.1, 0.25, 0.15, 0.1, 0.0])
"""The weights of a constant, the recent error, the spread of the methods, the recent and the
seasonal volatility, the level, the lead and its square, towards which few errors are
shrunk."""
_PRIOR_STEPS = 40.0
_PROBABILITIES = 1 - np.geomspace(1, 1e-4, 200)
_MOST_ERRORS = 200_000


class Intervals(NamedTuple):
    weights: Floats
    quantiles: Floats
    """Of the absolute errors over their predicted size, at `_PROBABILITIES`."""

    def bounds(
        self,
        panel: Panel,
        task: ForecastTask,
        origins: Integers,
        forecasts: Combined,
        levels: Sequence[float],
    ) -> list[Floats]:
        """List the lower and the upper bound of the forecasts for each level in turn."""
        if not levels:
            return []
        sizes, limit = self.sizes(panel, task, origins, forecasts), lower_limit(panel, origins)
        factors = np.interp(np.divide(levels, 100), _PROBABILITIES, self.quantiles)
        return [
            np.maximum(forecasts.values + sign * each * sizes, limit)
            for each in factors
            for sign in (-1, 1)
        ]

    def sizes(
        self, panel: Panel, task: ForecastTask, origins: Integers, forecasts: Combined
    ) -> Floats:
        """Predict the mean absolute error of forecasts [origins, leads], at any number of leads."""
        unit, terms = _terms(panel, task, origins, forecasts)
        leads = np.arange(1, forecasts.values.shape[1] + 1) + np.maximum(
            panel.staleness[origins, None], 0
        )
        # No error was seen past the last lead, so there the growth of a random walk is assumed.
        return np.asarray(
            unit * np.exp(terms @ self.weights) * np.sqrt(np.maximum(leads / task.steps, 1))
        )


def fit_intervals(
    panel: Panel, task: ForecastTask, origins: Integers, forecasts: Combined, targets: Floats
) -> Intervals:
    unit, terms = _terms(panel, task, origins, forecasts)
    used = np.flatnonzero(~np.isnan(targets))
    steps = np.unique(panel.later(origins, task.leads).ravel()[used]).size
    used = np.random.default_rng(0).permutation(used)[:_MOST_ERRORS]
    errors = (np.abs(targets - forecasts.values) / unit).ravel()[used]
    terms, weights = terms.reshape(-1, _PRIOR.size)[used], _PRIOR.copy()
    if errors.any():
        # Fisher scoring for a gamma regression. Errors at one step count as one observation.
        weights[0] = np.log(np.mean(errors / np.exp(terms @ weights)))
        penalty = np.diag(np.arange(_PRIOR.size) > 0) * _PRIOR_STEPS * used.size / steps
        information = np.asfortranarray(terms.T @ terms + penalty)
        for _ in range(12):
            ratios = np.minimum(errors / np.exp(terms @ weights), 5)
            score = terms.T @ (ratios - 1) - penalty @ (weights - _PRIOR)
            weights += 0.7 * solve_normal(information, score[:, None], 1e-9)[0]
    ratios = errors / np.exp(terms @ weights)
    # Past the largest error that so few steps can vouch for, the tail is taken as exponential.
    reached = np.minimum(_PROBABILITIES * (1 + 1 / steps), 1 - 0.5 / steps)
    tail = np.maximum(np.log(1 / steps / (1 - _PROBABILITIES)), 0) * ratios.mean()
    return Intervals(weights, np.quantile(ratios, reached) + tail)


def _terms(
    panel: Panel, task: ForecastTask, origins: Integers, forecasts: Combined
) -> tuple[Floats, Floats]:
    """Return the long-run volatility [origins, 1] and the terms [origins, leads, terms]."""
    values, period, column = filled(panel.values, panel, task.period), task.period, origins[:, None]
    lag = np.where(panel.age >= period, period, np.minimum(panel.age, 1))
    changes = np.abs(values - values[np.arange(values.size) - lag])

    def average(of: Floats, lag: int, window: float) -> Floats:
        out = np.empty(values.size)
        moving_average(of, panel.bounds, lag, float(window), out)
        return out

    span = max(period, task.steps, 8)
    size = average(np.abs(values), 1, 20 * span)[column]
    # One or two values say little of a series' volatility, so a share of its size stands in.
    least = np.maximum(0.2 * 0.25 ** np.minimum(panel.age[column], 10), 1e-6) * size
    unit = np.maximum(average(changes, 1, 20 * span)[column], least)
    unit = np.where(unit > 0, unit, 1)
    leads = np.arange(1, forecasts.values.shape[1] + 1)
    same_phase = panel.earlier(origins, steps_to_same_phase(leads, period))
    seasonal = average(changes, period, 20)[same_phase] / unit
    lead = np.log(
        np.minimum(leads + np.maximum(panel.staleness[column], 0), task.steps) / task.steps
    )
    volatility = np.maximum(average(changes, 1, 2 * span)[column], least)
    error = forecasts.recent_errors[:, None]
    terms = [
        np.ones(1),
        np.log(np.where(error > 0, error, volatility) / unit + 0.05),
        np.log(np.where(forecasts.spread > 0, forecasts.spread, volatility) / unit + 0.05),
        np.log(volatility / unit + 0.1),
        np.log(seasonal / (average(changes, 1, 20 * period)[column] / unit + 0.05) + 0.1),
        np.log(np.abs(forecasts.values) / np.maximum(size, unit) + 0.05),
        lead,
        lead**2 / 4,
    ]
    return unit, np.stack(np.broadcast_arrays(*terms), axis=2)
