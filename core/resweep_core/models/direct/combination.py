"""Combining forecasts, with weights that follow their errors on held-out data and of late.

A fitted model can fail when a series changes, as on holidays or after a collapse of its level.
Simple methods recover sooner, so they take over for as long as they do better.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.panel import Panel
from resweep_core.models.direct.settings import ForecastTask

_POWER = 5
"""A weight falls with this power of each of the two errors."""
_SHARES = {"theta": 0.6, "linear": 0.5, "seasonal_naive": 0.2, "persistence": 0.1, "mean": 0.1}
"""At equal errors, the weight of each simple method beside 1 for all the members together."""
_LEAST_RECENT_STEPS = 24

Predictor = Callable[[Integers, Integers], Floats]
"""Takes origins in rising order and leads from 1, and gives [methods, origins, leads]."""


class Combined(NamedTuple):
    """One forecast from each of some origins."""

    values: Floats
    """[origins, leads]"""
    spread: Floats
    """[origins, leads]: how far the methods lie from it, on average."""
    recent_errors: Floats
    """[origins], with 0 where there is none."""

    def at_least(self, limit: Floats) -> "Combined":
        return self._replace(values=np.maximum(self.values, limit))


class Forecasts(NamedTuple):
    """What several methods forecast from some origins."""

    values: Floats
    """[methods, origins, leads]"""
    recent_errors: Floats
    """[methods, origins]: the mean absolute error on the steps up to each origin."""

    @classmethod
    def of(
        cls, predict: Predictor, panel: Panel, task: ForecastTask, origins: Integers, tracks: bool
    ) -> "Forecasts":
        """Without `tracks`, the recent errors are not worked out."""

        def in_chunks(rows: Integers, leads: Integers) -> Floats:
            chunks = np.array_split(rows, 1 + rows.size // task.most_origins(1000))
            return np.concatenate([predict(each, leads) for each in chunks], axis=1)

        values = in_chunks(origins, task.leads)
        if not tracks:
            return cls(values, np.zeros(values.shape[:2]))
        return cls(values, _recent_errors(in_chunks, panel, task, origins))

    @classmethod
    def joined(cls, parts: Iterable["Forecasts"], axis: int = 0) -> "Forecasts":
        """Join along the methods, or with axis 1 along the origins."""
        return cls(*(np.concatenate(each, axis) for each in zip(*parts, strict=True)))

    def combined(self, weights: Floats) -> Combined:
        """Average the methods, given the weights that they have at equal recent errors."""
        used = np.flatnonzero(weights)
        methods, errors = self.values[used], self.recent_errors[used]

        def average(of: Floats, power: int) -> Floats:
            own = weights[used, None] * _relative(errors) ** power
            return np.asarray(np.einsum("ko,ko...->o...", own / own.sum(axis=0), of))

        values = average(methods, _POWER)
        # Methods that have lost most of their weight still show how uncertain a step is.
        return Combined(values, average(np.abs(methods - values), 2), average(errors, _POWER))


def held_out_weights(errors: Floats, simple: Sequence[str]) -> Floats:
    """Weigh the members, which come first, and those simple methods by their held-out errors."""
    members = errors.size - len(simple)
    shares = np.array([1 / members] * members + [_SHARES[name] for name in simple])
    return np.asarray(shares * _relative(errors) ** _POWER)


def _relative(errors: Floats) -> Floats:
    """Divide the least error by each, along the first axis. The result is from 1e-9 to 1."""
    ratios = np.divide(errors.min(axis=0), errors, out=np.ones_like(errors), where=errors > 0)
    return np.asarray(np.maximum(ratios, 1e-9))


def _recent_errors(
    predict: Predictor, panel: Panel, task: ForecastTask, origins: Integers
) -> Floats:
    """Average the errors of a few earlier forecasts, over the steps that each origin has seen.

    Those start on a grid in the calendar, so neighbouring origins share them.
    """
    spacing, leads = -(-task.steps // 3), np.arange(1, task.steps + 1)
    count = max(5, _LEAST_RECENT_STEPS // (spacing * task.steps))
    back = 1 + (panel.position(origins)[:, None] - 1) % spacing + spacing * np.arange(count)
    rows, places = np.unique(panel.earlier(origins, back), return_inverse=True)
    errors = np.abs(predict(rows, leads) - panel.targets(rows, leads, panel.lengths))
    cells = places.reshape(back.shape), np.minimum(back, task.steps) - 1
    counts = np.cumsum(~np.isnan(errors[0]), axis=1)[cells]
    sums = np.cumsum(np.nan_to_num(errors, copy=False), axis=2, out=errors)[:, *cells]
    is_inside = back + min(task.period, task.steps) <= panel.age[origins, None]
    weights = (is_inside & (counts > 0)) * np.exp(-back / (spacing * count))
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-9) * np.maximum(counts, 1)
    return np.asarray((sums * weights).sum(axis=2))
