"""The effect of inputs that are known in advance, on the step that they are for.

It is a regression on piecewise linear terms of each input, on their products, and on their
products with the phase of the shortest season. Slow changes of the series are left to its level.
"""

from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.panel import Panel
from resweep_core.models.direct.settings import ForecastTask
from resweep_core.models.ridge import Ridge

_MOST_ROWS = 20_000
_CHUNK = 4096
_MOST_INTERACTIONS = 400
_KNOTS = (0.2, 0.5, 0.8)
_PENALTY = 30.0
"""In rows. The linear terms are scaled up, so that they are hardly penalised."""
_LINEAR_SCALE = 30.0


class KnownEffect(NamedTuple):
    moments: Floats
    """[2, inputs]: each input's mean and standard deviation."""
    knots: Floats
    """[knots, inputs], in standard deviations. NaN where an input has too few values."""
    weights: Floats

    def on(self, panel: Panel, task: ForecastTask) -> Floats:
        """Return the effect at each row, in units of its series' mean absolute change."""
        effect = np.empty(panel.values.size)
        for first in range(0, effect.size, _CHUNK):
            rows = np.arange(first, min(first + _CHUNK, effect.size))
            effect[rows] = self.terms(panel, task, rows)[0] @ self.weights
        return effect

    def terms(self, panel: Panel, task: ForecastTask, rows: Integers) -> tuple[Floats, Floats]:
        """Return the terms of the effect, and those of the season alone. A gap is the mean."""
        inputs = np.nan_to_num((panel.known[rows] - self.moments[0]) / self.moments[1])
        count, bounded = inputs.shape[1], np.clip(inputs, -3, 3)
        knot, column = np.nonzero(~np.isnan(self.knots))
        hinges = 3 * np.maximum(inputs[:, column] - self.knots[knot, column], 0)
        left, right = np.triu_indices(count if count**2 <= _MOST_INTERACTIONS else 0, 1)
        harmonics = min(task.period // 2, 10, _MOST_INTERACTIONS // (2 * count))
        season = fourier_terms(panel.position(rows), task.seasons[:1], harmonics)
        seasonal = (bounded[:, :, None] * season[:, None]).reshape(len(rows), -1)
        pairs = bounded[:, left] * bounded[:, right]
        return np.hstack([_LINEAR_SCALE * inputs, hinges, pairs, seasonal]), season


def fourier_terms(positions: Integers, periods: tuple[float, ...], harmonics: int) -> Floats:
    rates = [
        k / period for period in periods for k in range(1, min(harmonics, int(period // 2)) + 1)
    ]
    phases = 2 * np.pi * np.outer(positions, rates)
    return np.hstack([np.sin(phases), np.cos(phases)])


def fit_known_effect(panel: Panel, task: ForecastTask, values: Floats) -> KnownEffect:
    """Fit the values, less their mean in each block of a few seasons."""
    rows = np.flatnonzero((panel.age < panel.training[panel.series]) & ~np.isnan(values))
    length = max(28, min(7 * task.period, max(200, task.period)))
    _, blocks = np.unique(
        panel.first[rows] + panel.age[rows] // length * length, return_inverse=True
    )
    is_kept = np.random.default_rng(0).random(len(rows))[blocks] * len(rows) < _MOST_ROWS
    rows, blocks = rows[is_kept], blocks[is_kept]
    known = np.ma.masked_invalid(panel.known[rows])
    moments = np.ma.vstack([known.mean(axis=0), known.std(axis=0)]).filled(0)
    moments[1, moments[1] == 0] = 1
    standard = ((known - moments[0]) / moments[1]).filled(0)
    knots = np.quantile(standard, _KNOTS, axis=0)
    knots[(knots <= standard.min(axis=0)) | (knots >= standard.max(axis=0))] = np.nan

    effect = KnownEffect(moments, knots, np.empty(0))
    terms, season = effect.terms(panel, task, rows)
    table = np.hstack([terms, _LINEAR_SCALE * season, values[rows, None]])
    _, starts, counts = np.unique(blocks, return_index=True, return_counts=True)
    table -= np.repeat(np.add.reduceat(table, starts) / counts[:, None], counts, axis=0)
    ridge = Ridge(table.shape[1] - 1, 1, use_qr=False)
    ridge.add(table[:, :-1], table[:, -1:])
    return effect._replace(weights=ridge.solve(_PENALTY)[0, : terms.shape[1]])
