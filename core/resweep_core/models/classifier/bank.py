"""The features of a case: the pooled states of a bank of dilated rings."""

from dataclasses import dataclass
from typing import Self, get_args

import numpy as np

from resweep_core.arrays import Arrays, Floats, Integers
from resweep_core.datasets.cases import Cases
from resweep_core.kernels.rings import Singles, pool_states, sampled_states
from resweep_core.models.classifier.settings import RING_UNITS, Pooling, RingBank

_POOLING_WEIGHTS = {"share": 1.0, "max": 0.1, "place": 0.1}
"""How much of the features' variance each pooling gets, in proportion."""


@dataclass(frozen=True)
class Bank:
    """`kernels.rings` describes the last four arrays."""

    settings: RingBank
    centre: Floats
    spread: Floats
    layout: Integers
    gains: Singles
    weights: Singles
    thresholds: Singles

    @classmethod
    def draw(
        cls, settings: RingBank, units: int, sample: Cases, random: np.random.Generator
    ) -> Self:
        """Draw the weights, and take scales and thresholds from a sample of the training cases."""
        rings, channels = units // RING_UNITS, len(sample.channels)
        centre, spread = sample.mean_and_sd()
        values = _standardised(sample, settings, centre, spread)

        longest = max(1.0, settings.dilation * float(np.median(sample.lengths)))
        dilations = np.geomspace(1, longest + 0.999, rings).astype(np.int64)
        # Inputs alternate between rings: the series, or its difference over a dilation or a step.
        number = np.arange(rings)
        lags = np.choose(number % 3, [0, dilations, 1])
        layout = np.column_stack([dilations, lags, number % 2])

        # Some rings get few channels, so that one channel among many can stand out.
        counts = np.floor((channels + 1) ** random.random(rings)).astype(int)
        is_connected = random.random((rings, channels)).argsort(axis=1) < counts[:, None]
        by_lag = {lag: _input_spread(values, sample, lag) for lag in set(lags.tolist())}
        spreads = np.array([by_lag[lag] for lag in lags.tolist()])
        scales = settings.input_scale * is_connected / spreads / np.sqrt(counts)[:, None]
        drawn = random.standard_normal((rings, channels, RING_UNITS))
        weights = (drawn * scales[:, :, None]).astype(np.float32)
        gains = np.full(rings, settings.spectral_radius, np.float32)

        # A unit's state at a random step is a random quantile of its states.
        cases = random.integers(len(sample), size=(rings, RING_UNITS))
        steps = random.integers(sample.lengths[cases])
        thresholds = sampled_states(values, sample.bounds, layout, gains, weights, cases, steps)
        return cls(settings, centre, spread, layout, gains, weights, thresholds)

    @property
    def _poolings(self) -> list[int]:
        return [at for at, name in enumerate(get_args(Pooling)) if name in self.settings.pooling]

    @property
    def importances(self) -> Floats:
        """[groups, features]: each feature's weight in its group, which sums to 1.

        The rings driven by the series are one group, and those driven by its differences another.
        """
        by_pooling = np.array([_POOLING_WEIGHTS[name] for name in get_args(Pooling)])
        by_feature = np.repeat(by_pooling[self._poolings], RING_UNITS)
        is_differenced = self.layout[:, 1] > 0
        groups = [
            np.outer(is_differenced == each, by_feature) for each in np.unique(is_differenced)
        ]
        return np.array([group.ravel() / group.sum() for group in groups])

    def features(self, cases: Cases) -> Singles:
        """Return [cases, features]. A case's row depends on no other case."""
        values = _standardised(cases, self.settings, self.centre, self.spread)
        pooled = pool_states(
            values, cases.bounds, self.layout, self.gains, self.weights, self.thresholds
        )
        return pooled.take(self._poolings, axis=2).reshape(len(cases), -1)

    def to_arrays(self) -> Arrays:
        return {name: array for name, array in vars(self).items() if name != "settings"}

    @classmethod
    def from_arrays(cls, arrays: Arrays, settings: RingBank, channels: int) -> Self:
        """Raises ValueError on a wrong shape or delay."""
        rings = len(arrays["layout"])
        forms = {
            "centre": (np.float64, (channels,)),
            "spread": (np.float64, (channels,)),
            "layout": (np.int64, (rings, 3)),
            "gains": (np.float32, (rings,)),
            "weights": (np.float32, (rings, channels, RING_UNITS)),
            "thresholds": (np.float32, (rings, RING_UNITS)),
        }
        bank = cls(
            settings,
            *(
                np.array(arrays[name], kind, order="C").reshape(shape)
                for name, (kind, shape) in forms.items()
            ),
        )
        if not (rings and np.all(bank.layout >= [1, 0, 0]) and bank.layout.max() < 2**31):
            raise ValueError("a ring has an impossible delay")
        return bank


def _standardised(cases: Cases, settings: RingBank, centre: Floats, spread: Floats) -> Singles:
    values = cases.standardised(centre, spread)
    if settings.scaling == "case":

        def means(values: Floats) -> Floats:
            sums = np.add.reduceat(values, cases.bounds[:-1])
            return np.repeat(sums / cases.lengths[:, None], cases.lengths, axis=0)

        values -= means(values)
        values /= np.sqrt(means(values**2)) + 1e-9
    return np.ascontiguousarray(values, np.float32)


def _input_spread(values: Singles, cases: Cases, lag: int) -> Floats:
    """Return the root mean square of each channel's input to a ring with that lag."""
    if lag:
        firsts = np.repeat(cases.bounds[:-1], cases.lengths)
        values = values - values[np.maximum(np.arange(len(values)) - lag, firsts)]
    spread = np.sqrt(np.mean(np.square(values), axis=0, dtype=np.float64))
    return np.where(spread > 1e-6, spread, 1.0)
