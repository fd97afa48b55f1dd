"""A linear readout for each step ahead, so that a forecast feeds nothing back within their reach.

Many small ridge models are fitted on training rows: on the latest inputs, on the reservoir's
rates, and on both. For each band of leads and each target, validation rows choose among them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Flags, Floats, Integers

_MOST_LAGGED = 600
"""Lags times inputs."""
_LAGS = (1, 4, 14, 28, 56, 112, 200, 400)
_LAGS_BESIDE_RATES = (1, 28)
_PENALTIES_PER_ROW = np.array([1e-9, 1e-6, 1e-4, 1e-3, 1e-2, 0.1, 1, 10])
_PROBES = 6
"""Leads of a band by which it chooses."""
_AVERAGED, _NEARLY_BEST = 5, 1.15
"""So many of the models whose squared error is within that factor of the least are averaged."""


class Leads(NamedTuple):
    weights: Floats
    """[leads, targets, features]: on the last inputs (newest first), the first rates, and a 1."""
    scored: Flags
    """[leads, targets]: where the prediction of the readout that the sweep scored stands."""


class Examples(NamedTuple):
    """Moments from which to forecast."""

    windows: Floats
    """[moments, lags, inputs], newest first."""
    rates: Floats
    targets: Floats
    """[moments, leads, targets]; NaN where missing, or outside the part."""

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
        """And the level [moments, 1, targets] that targets count from."""
        windows = examples.windows[:, : self.lags]
        level = windows.mean(axis=1, keepdims=True) * self.is_relative
        lagged = (windows - level).reshape(len(windows), -1)
        features = np.c_[lagged, examples.rates] if self.has_rates else lagged
        return features, level[:, :, : examples.targets.shape[2]]

    def plain(
        self, weights: Floats, intercept: Floats, targets: Integers, like: Examples
    ) -> Floats:
        """Readouts [readouts, features] for those targets, as weights on `Examples.features`."""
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


class _Ridges:
    """One design at every penalty, from one eigendecomposition. The intercept has no penalty."""

    def __init__(self, design: _Design, training: Examples) -> None:
        features, self.level = design.features(training)
        self.design, self.mean = design, features.mean(axis=0)
        self.centred = features - self.mean
        spectrum, self.basis = np.linalg.eigh(self.centred.T @ self.centred)
        scale = len(features) * (float(np.var(training.windows[:, 0], axis=0).mean()) or 1)
        self.gains = 1 / (np.maximum(spectrum, 0) + scale * _PENALTIES_PER_ROW[:, None])

    def moments(self, targets: Floats) -> Floats:
        return np.asarray(self.basis.T @ (self.centred.T @ targets))

    def errors(self, filled: Floats, validation: Examples) -> Floats:
        """Summed squares [penalties, leads, targets]."""
        relative = (filled - self.level).reshape(len(filled), -1)
        features, level = self.design.features(validation)
        rotated, moments = (features - self.mean) @ self.basis, self.moments(relative)
        wanted = (validation.targets - level).reshape(len(level), -1) - relative.mean(axis=0)
        present = ~np.isnan(wanted)
        wanted[~present] = 0
        misses = ((rotated @ (gain[:, None] * moments) - wanted) * present for gain in self.gains)
        return np.array([np.sum(miss**2, axis=0) for miss in misses]).reshape(-1, *filled.shape[1:])

    def add_to(self, weights: Floats, shares: Floats, filled: Floats, like: Examples) -> None:
        """Its part of the readouts, given its shares [penalties, leads, targets] in them."""
        total = shares.sum(axis=0)
        leads, targets = np.nonzero(total)
        if not leads.size:
            return
        relative = filled[:, leads, targets] - self.level[:, 0, targets]
        gains = self.gains.T @ (shares[:, leads, targets] / total[leads, targets])
        own = (self.basis @ (gains * self.moments(relative))).T
        plain = self.design.plain(own, relative.mean(axis=0) - own @ self.mean, targets, like)
        weights[leads, targets] += total[leads, targets, None] * plain


def usable_lags(rows: int, inputs: int) -> int:
    return max(lags for lags in _LAGS if lags <= max(1, min(_MOST_LAGGED, rows // 3) // inputs))


def bands(first: int, stop: int) -> Iterator[Integers]:
    """Positions of leads, in runs that double: 0, 1, 2-3, 4-7 and so on."""
    while first < stop:
        yield np.arange(first, first := min(max(1, 2 * first), stop))


def fit_leads(training: Examples, filled: Floats, validation: Examples, first: int) -> Floats:
    """The weights of the leads from position `first` on.

    `filled` is the training targets with a first guess in each gap.
    """
    runs = list(bands(first, filled.shape[1]))
    count = max(2, _PROBES // filled.shape[2])
    probes = [run[np.linspace(0, run.size - 1, min(count, run.size), dtype=int)] for run in runs]
    probed = np.concatenate(probes)
    sample = validation._replace(targets=validation.targets[:, probed])
    models = [_Ridges(design, training) for design in _designs(training.windows.shape[1])]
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
    # A gap that holds the fit's own output pulls it nowhere: it is as good as left out.
    return fit(np.where(gaps, np.tensordot(features, weights, (1, 2)), filled[:, first:]))


def _designs(most_lags: int) -> Iterator[_Design]:
    for has_rates, choices in ((False, _LAGS), (True, _LAGS_BESIDE_RATES)):
        for lags in choices:
            if lags <= most_lags:
                yield from (_Design(lags, has_rates, is_relative) for is_relative in (False, True))
