"""Direct readouts: a linear readout for each lead, or number of steps ahead.

The features are the latest inputs, centred on their own mean so that a forecast follows the
level, and the reservoir's rates. Nothing is chosen on validation data.
"""

from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Flags, Floats
from resweep_core.models.direct.regression import Design, Weights, fit_direct

_REGULARIZATION = 0.3
_NOISELESS = 0.01
"""Below this share of unexplained variance, the penalty falls in proportion to it."""
_NOISE_ORIGINS = 500
"""That share is measured on a sample of so many origins."""
_MAX_FITS = 3
_NEWEST_WEIGHT = 20.0
"""How much larger the newest input is made than old ones, which lowers its penalty."""
_RATES_WEIGHT = 5.0
"""The same for all rates together."""
_SMOOTHING_RATES = (1 / 4, 1 / 32)
FUTURE_FEATURES = 3 + len(_SMOOTHING_RATES)


class DirectReadouts(NamedTuple):
    weights: Floats
    """[leads, targets, features]: on the last inputs (newest first), the first rates, and a 1."""
    scored: Flags
    """[leads, targets]: where the readout that the sweep scored is used in their place."""


class FutureReadouts(NamedTuple):
    """The readouts for when the coming values of the further inputs are given."""

    weights: Floats
    """As in `DirectReadouts`."""
    of_future: Floats
    """[leads, targets, features]: on the `future_features` of each lead."""


class Examples(NamedTuple):
    """Forecast origins, each with what is known then and what follows."""

    windows: Floats
    """[origins, lags, inputs], newest first."""
    rates: Floats
    targets: Floats
    """[origins, leads, targets]; NaN where missing, or outside the part."""

    def features(self) -> Floats:
        lagged = self.windows.reshape(len(self.rates), -1)
        return np.hstack([lagged, self.rates, np.ones((len(lagged), 1))])


def future_features(windows: Floats, future: Floats) -> Floats:
    """Turn the further inputs [origins, leads, inputs] into features [leads, features, origins].

    They are each input at the lead's own step and the two before it, and its exponential means
    since the origin. All count from the input's mean in the window.
    """
    given = (future - windows[:, :, -future.shape[2] :].mean(axis=1, keepdims=True)).transpose(
        1, 2, 0
    )
    features = np.zeros((len(given), FUTURE_FEATURES, *given.shape[1:]))
    features[:, 0], features[1:, 1], features[2:, 2] = (
        _NEWEST_WEIGHT * given,
        given[:-1],
        given[:-2],
    )
    rates, means = np.array(_SMOOTHING_RATES)[:, None, None], np.zeros(features[0, 3:].shape)
    for lead, values in enumerate(given):
        features[lead, 3:] = means = means + rates * (values - means)
    return features.reshape(len(given), -1, len(future))


def fit_readouts(examples: Examples, own: Floats) -> FutureReadouts:
    """Fit every lead, with `own` [leads, features, origins] as the features of its own step."""
    windows, rates, targets = examples
    (origins, lags, inputs), (_, leads, count) = windows.shape, targets.shape
    level = windows.mean(axis=1, keepdims=True)
    emphasis = np.hypot(1, _NEWEST_WEIGHT / np.arange(1, lags + 1))[:, None]
    relative = windows - level
    scales = np.r_[
        (emphasis * _inverse(relative.std(axis=(0, 1)))).ravel(),
        _RATES_WEIGHT * _inverse(rates.std(axis=0)) / np.sqrt(rates.shape[1] or 1),
    ]
    shared = np.hstack([relative.reshape(origins, -1), rates, np.ones((origins, 1))])
    centres = shared[:, :-1].mean(axis=0)
    shared[:, :-1] -= centres
    shared[:, :-1] *= scales
    changes = (targets - level[:, :, :count]).reshape(origins, -1)
    drift = np.nansum(changes, axis=0) / np.maximum(1, np.sum(~np.isnan(changes), axis=0))
    # Each target at each lead is fitted as a lead of its own, so all share one Gram matrix.
    design = Design(shared, own.repeat(count, axis=0), drift[None], np.ones((origins, 1)))
    fit = _fit(design, changes)

    weights = fit.shared * np.append(scales, 1)
    weights[:, -1] += drift - weights[:, :-1] @ centres
    lagged = weights[:, : lags * inputs].reshape(leads, count, lags, inputs)
    lagged = lagged - lagged.mean(axis=2, keepdims=True) + np.eye(count, inputs)[:, None] / lags
    weights[:, : lags * inputs] = lagged.reshape(leads * count, -1)
    return FutureReadouts(
        weights.reshape(leads, count, -1), fit.own.reshape(leads, count, len(own[0]))
    )


def _fit(design: Design, targets: Floats) -> Weights:
    """Lower the penalty where the data has next to no noise, so that a cycle is fitted exactly."""
    origins, penalty = len(targets), _REGULARIZATION
    one_series = np.zeros(origins, np.int64)
    rows = np.random.default_rng(0).permutation(origins)[:_NOISE_ORIGINS]
    sample = Design(design.shared[rows], design.own[:, :, rows], design.offset, design.scale[rows])
    total = np.nansum((targets[rows] - design.offset) ** 2, axis=0) + 1e-300
    for _ in range(_MAX_FITS):
        fit = fit_direct(design, targets, np.ones(origins), penalty, False, one_series, 1)
        residuals = fit.predict(sample, one_series[rows]) - targets[rows]
        unexplained = np.nansum(residuals**2, axis=0)
        lower = _REGULARIZATION * float(np.quantile(unexplained / total, 0.25)) / _NOISELESS
        if lower > penalty / 2:
            break
        penalty = lower
    return fit


def _inverse(spreads: Floats) -> Floats:
    """A feature that varies by rounding alone is left out."""
    return np.where(spreads > 1e-12, 1 / np.maximum(spreads, 1e-12), 0.0)
