"""The simple forecasts that a direct forecaster is compared with, and falls back on."""

from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.panel import Panel, steps_to_same_phase
from resweep_core.models.direct.combination import Forecasts
from resweep_core.models.direct.features import filled, summary_so_far
from resweep_core.models.direct.member import training_origins
from resweep_core.models.direct.regression import Design, Weights, fit_direct
from resweep_core.models.direct.settings import ForecastTask
from resweep_core.models.direct.theta import Theta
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
        design = _lag_design(
            panel, task.leads, filled(panel.values, panel, task.period), rows, lags
        )
        return cls(fit_direct(design, targets, np.ones(rows.size), _PENALTY, False, rows, 1).shared)

    def forecasts(
        self, panel: Panel, task: ForecastTask, origins: Integers, tracks: bool
    ) -> Forecasts:
        """Forecast by each of the `simple_methods`."""
        values, last = filled(panel.values, panel, task.period), filled(panel.values, panel)
        counts = summary_so_far(np.isfinite(panel.values) * 1.0, panel)[2]
        mean = summary_so_far(panel.values, panel)[2] / np.maximum(counts, 1)
        theta, lags = Theta(panel, task), self.linear.shape[1] - 1
        linear = Weights(self.linear, np.empty((task.steps, 0)), np.empty((0, 0)))

        def predict(origins: Integers, leads: Integers) -> Floats:
            column, back = origins[:, None], steps_to_same_phase(leads, task.period)
            found = {
                "theta": theta.predict(origins, leads),
                "mean": mean[column],
                "persistence": last[column],
                "seasonal_naive": values[column - np.where(back <= panel.age[column], back, 0)],
                "linear": linear.predict(_lag_design(panel, leads, values, origins, lags), origins),
            }
            return np.array(np.broadcast_arrays(*(found[name] for name in simple_methods(task))))

        return Forecasts.of(predict, panel, task, origins, tracks)


def simple_methods(task: ForecastTask) -> list[str]:
    """Name the Theta method, which only takes part in a combination, and then the baselines."""
    return ["theta", "mean", "persistence", *["seasonal_naive"] * bool(task.seasons), "linear"]


def _lag_design(
    panel: Panel, leads: Integers, values: Floats, origins: Integers, lags: int
) -> Design:
    """Count the lags from their mean, in units of the series' mean absolute deviation."""
    deviations = np.abs(panel.values - panel.training_mean(panel.values)[panel.series])
    spread = panel.training_mean(deviations)[panel.series[origins], None]
    window = values[panel.earlier(origins, np.arange(lags))]
    level, scale = window.mean(axis=1, keepdims=True), np.where(spread > 0, spread, 1)
    shared = np.hstack([(window - level) / scale, np.ones_like(level)])
    return Design(shared, np.empty((leads.size, 0, origins.size)), level, scale)
