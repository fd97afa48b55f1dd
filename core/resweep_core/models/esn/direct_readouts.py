"""Direct multi-step forecasting: a linear readout for each lead (number of steps ahead).

Many small ridge models are fitted on training rows: on the latest inputs, on the reservoir's
rates, and on both. For each band of leads and each target, validation rows choose among them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Flags, Floats, Integers
from resweep_core.models.ridge import GRAM_MARGIN, solve_normal

_MOST_LAGGED = 600
"""The most lagged features: lags times inputs."""
_LAGS = (1, 4, 14, 28, 56, 112, 200, 400)
_LAGS_BESIDE_RATES = (1, 28)
_PENALTIES_PER_ROW = np.array([1e-9, 1e-6, 1e-4, 1e-3, 1e-2, 0.1, 1, 10])
_PROBES = 6
"""How many leads of a band are scored to choose its models."""
_AVERAGED, _NEARLY_BEST = 5, 1.15
"""Up to 5 models are averaged, of those whose squared error is within 15% of the least."""


class DirectReadouts(NamedTuple):
    weights: Floats
    """[leads, targets, features]: on the last inputs (newest first), the first rates, and a 1."""
    scored: Flags
    """[leads, targets]: where the readout that the sweep scored is used in their place."""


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


@dataclass(frozen=True)
class _Design:
    lags: int
    has_rates: bool
    is_relative: bool
    """Whether inputs and targets count from the mean of the lags, which follows a trend."""

    def features(self, examples: Examples) -> tuple[Floats, Floats]:
        """Return the features, and the level [origins, 1, targets] that targets count from."""
        windows = examples.windows[:, : self.lags]
        level = windows.mean(axis=1, keepdims=True) * self.is_relative
        lagged = (windows - level).reshape(len(windows), -1)
        features = np.c_[lagged, examples.rates] if self.has_rates else lagged
        return features, level[:, :, : examples.targets.shape[2]]

    def expand(
        self, weights: Floats, intercept: Floats, targets: Integers, like: Examples
    ) -> Floats:
        """Turn weights on this design's features into weights on `Examples.features`."""
        count, (_, lags, inputs) = len(weights), like.windows.shape
        lagged, rates = np.zeros((count, lags, inputs)), np.zeros((count, like.rates.shape[1]))
        own = lagged[:, : self.lags]
        own[:] = weights[:, : self.lags * inputs].reshape(own.shape)
        if self.is_relative:
            own -= own.mean(axis=1, keepdims=True)
            own[np.arange(count), :, targets] += 1 / self.lags
        if self.has_rates:
            rates = weights[:, self.lags * inputs :]
        return np.column_stack([lagged.reshape(count, -1), rates, intercept])


class _RidgeFits:
    """One design, fitted at every penalty. The intercept has no penalty."""

    def __init__(self, design: _Design, training: Examples) -> None:
        features, self.level = design.features(training)
        self.design, self.mean = design, features.mean(axis=0)
        self.centred = features - self.mean
        self.gram = (self.centred.T @ self.centred).T
        scale = len(features) * (float(np.var(training.windows[:, 0], axis=0).mean()) or 1)
        self.penalties = np.maximum(scale * _PENALTIES_PER_ROW, GRAM_MARGIN * self.gram.trace())

    def errors(self, filled: Floats, validation: Examples) -> Floats:
        """Return the summed squared validation errors, as [penalties, leads, targets]."""
        relative = (filled - self.level).reshape(len(filled), -1)
        features, level = self.design.features(validation)
        centred, moments = features - self.mean, self.centred.T @ relative
        wanted = (validation.targets - level).reshape(len(level), -1) - relative.mean(axis=0)
        present = ~np.isnan(wanted)
        wanted[~present] = 0
        fits = (solve_normal(self.gram, moments, penalty) for penalty in self.penalties)
        errors = [np.sum(((centred @ fit.T - wanted) * present) ** 2, axis=0) for fit in fits]
        return np.reshape(errors, (-1, *filled.shape[1:]))

    def add_to(self, weights: Floats, shares: Floats, filled: Floats, like: Examples) -> None:
        """Add each penalty's fit to the readouts, at its shares [penalties, leads, targets]."""
        for penalty, share in zip(self.penalties, shares, strict=True):
            leads, targets = np.nonzero(share)
            if leads.size:
                relative = filled[:, leads, targets] - self.level[:, 0, targets]
                own = solve_normal(self.gram, self.centred.T @ relative, penalty)
                intercept = relative.mean(axis=0) - own @ self.mean
                expanded = self.design.expand(own, intercept, targets, like)
                weights[leads, targets] += share[leads, targets, None] * expanded


def usable_lags(rows: int, inputs: int) -> int:
    return max(lags for lags in _LAGS if lags <= max(1, min(_MOST_LAGGED, rows // 3) // inputs))


def bands(first: int, stop: int) -> Iterator[Integers]:
    """Yield the positions of leads in bands that double: 0, 1, 2-3, 4-7 and so on."""
    while first < stop:
        yield np.arange(first, first := min(max(1, 2 * first), stop))


def fit_direct(training: Examples, filled: Floats, validation: Examples, first: int) -> Floats:
    """Fit the readouts of the leads from position `first` on.

    `filled` is the training targets with a first guess in each gap.
    """
    runs = list(bands(first, filled.shape[1]))
    count = max(2, _PROBES // filled.shape[2])
    probes = [run[np.linspace(0, run.size - 1, min(count, run.size), dtype=int)] for run in runs]
    probed = np.concatenate(probes)
    sample = validation._replace(targets=validation.targets[:, probed])
    models = [_RidgeFits(design, training) for design in _designs(training.windows.shape[1])]
    errors = np.concatenate([model.errors(filled[:, probed], sample) for model in models])
    errors = np.add.reduceat(errors, np.cumsum([0, *map(len, probes[:-1])]), axis=1)
    places = errors.argsort(axis=0, kind="stable").argsort(axis=0)
    chosen = (places < _AVERAGED) & (errors <= _NEARLY_BEST * errors.min(axis=0))
    shares = np.repeat(chosen / chosen.sum(axis=0), [run.size for run in runs], axis=1)
    features = training.features()

    def fit(targets: Floats) -> Floats:
        weights = np.zeros((*targets.shape[1:], features.shape[1]))
        for model, own in zip(models, np.split(shares, len(models)), strict=True):
            model.add_to(weights, own, targets, training)
        return weights

    weights, gaps = fit(filled[:, first:]), np.isnan(training.targets[:, first:])
    if not gaps.any():
        return weights
    # Filling a gap with the fit's own output has nearly the effect of leaving it out.
    return fit(np.where(gaps, np.tensordot(features, weights, (1, 2)), filled[:, first:]))


def _designs(most_lags: int) -> Iterator[_Design]:
    for has_rates, choices in ((False, _LAGS), (True, _LAGS_BESIDE_RATES)):
        for lags in choices:
            if lags <= most_lags:
                yield from (_Design(lags, has_rates, is_relative) for is_relative in (False, True))
