"""Metrics that plugins register. They see all outputs at once, where built-in ones keep sums."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.supervised import Scaling
from resweep_core.registry import Registry
from resweep_core.terms import Direction, Metrics


class ExtraMetric(NamedTuple):
    function: Callable[[Floats, Floats], float]
    direction: Direction


METRICS: Registry[ExtraMetric] = Registry("metrics")


def mean_over_series(
    names: Sequence[str], outputs: Floats, targets: Floats, series: Integers
) -> Metrics:
    """Measure each series' forecasts [windows, leads] as one column, and average the results."""
    if not names:
        return {}
    scores = []
    for rows in np.split(np.argsort(series, kind="stable"), np.cumsum(np.bincount(series))):
        if (known := ~np.isnan(targets[rows])).any():
            own = outputs[rows][known, None], targets[rows][known, None]
            scores.append([float(METRICS[name].function(*own)) for name in names])
    return dict(zip(names, np.mean(scores, axis=0).tolist(), strict=True)) if scores else {}


class ExtraScores:
    """Collects several models' outputs against the same targets, if any metric is named."""

    def __init__(self, names: Sequence[str], scaling: Scaling) -> None:
        self._names, self._scaling = names, scaling
        self._chunks: list[tuple[Floats, Floats]] = []

    def add(self, outputs: Floats, targets: Floats) -> None:
        """Take outputs[models, T, M] and targets[T, M], skipping the steps that lack a target."""
        if self._names and (known := np.isfinite(targets).all(axis=1)).any():
            self._chunks.append((outputs[:, known], targets[known]))

    def metrics(self, model: int) -> Metrics:
        if not self._chunks:
            return dict.fromkeys(self._names)
        outputs = np.concatenate([outputs[model] for outputs, _ in self._chunks])
        targets = np.concatenate([targets for _, targets in self._chunks])
        if not np.isfinite(outputs).all():
            return dict.fromkeys(self._names, np.nan)
        undo = self._scaling.undo
        return {
            name: float(METRICS[name].function(undo(outputs), undo(targets)))
            for name in self._names
        }
