"""The simple forecasts that a direct forecaster is compared with, and falls back on."""

from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.panel import Panel, steps_to_same_phase
from resweep_core.models.direct.features import filled, summary_so_far
from resweep_core.models.direct.member import training_origins
from resweep_core.models.direct.regression import Design, Weights, fit_direct
from resweep_core.models.direct.settings import ForecastTask
from resweep_core.randomness import TrialSeed

_MOST_LAGS = 400
_PENALTY = 0.003


class Baselines(NamedTuple):
    """`mean` is that of the past, `persistence` the last value, and `seasonal_naive` the last
    season. `linear` is a ridge regression on the latest values, for each step ahead."""

    linear: Floats
    """[leads, lags + 1]"""

    @classmethod
    def fit(cls, panel: Panel, task: ForecastTask) -> "Baselines":
        wanted = max(2 * task.steps, 14, *(int(period) + 2 for period in task.seasons))
        steps = int(np.median(panel.training[panel.training > 0]))
        lags = max(1, min(wanted, _MOST_LAGS, steps // 4))
        rows, targets = training_origins(panel, task, lags, TrialSeed(0))
        design = _lag_design(panel, task, filled(panel.values, panel, task.period), rows, lags)
        return cls(fit_direct(design, targets, np.ones(rows.size), _PENALTY, False, rows, 1).shared)

    def predict(self, panel: Panel, task: ForecastTask, origins: Integers) -> dict[str, Floats]:
        """Forecast [origins, leads] by each baseline."""
        values, column = filled(panel.values, panel, task.period), origins[:, None]
        counts = summary_so_far(np.isfinite(panel.values) * 1.0, panel)[2, column]
        forecasts = {
            "mean": summary_so_far(panel.values, panel)[2, column] / np.maximum(counts, 1),
            "persistence": filled(panel.values, panel)[column],
        }
        if task.seasons:
            back = steps_to_same_phase(task.leads, task.period)
            back = np.where(back <= panel.age[column], back, 0)
            forecasts["seasonal_naive"] = values[column - back]
        design = _lag_design(panel, task, values, origins, self.linear.shape[1] - 1)
        weights = Weights(self.linear, np.empty((task.steps, 0)), np.empty((0, 0)))
        forecasts["linear"] = weights.predict(design, origins)
        shape = (origins.size, task.leads.size)
        return {name: np.broadcast_to(each, shape) for name, each in forecasts.items()}


def _lag_design(
    panel: Panel, task: ForecastTask, values: Floats, origins: Integers, lags: int
) -> Design:
    """Count the lags from their mean, in units of the series' mean absolute deviation."""
    deviations = np.abs(panel.values - panel.training_mean(panel.values)[panel.series])
    spread = panel.training_mean(deviations)[panel.series[origins], None]
    window = values[panel.earlier(origins, np.arange(lags))]
    level, scale = window.mean(axis=1, keepdims=True), np.where(spread > 0, spread, 1)
    shared = np.hstack([(window - level) / scale, np.ones_like(level)])
    return Design(shared, np.empty((task.leads.size, 0, origins.size)), level, scale)
