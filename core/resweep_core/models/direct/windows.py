"""The windows of held-out data on which a direct forecaster is scored and calibrated."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.panel import Panel
from resweep_core.models.direct.settings import ForecastTask


class Windows(NamedTuple):
    """The windows of one panel that are scored."""

    origins: Integers
    series: Integers
    targets: Floats
    """[origins, leads], with NaN where nothing is scored."""
    naive_errors: Floats
    """[origins, 1]: the unit of MASE, from the training steps of each origin's series."""

    @classmethod
    def at(cls, panel: Panel, task: ForecastTask, origins: Integers, ends: Integers) -> "Windows":
        """Take the windows after those origins, up to step `ends` of each series."""
        series, unit = panel.series[origins], np.zeros(len(panel.ids))
        rows = np.arange(panel.values.size)
        # A series that is held out whole has no training steps, so it is its own measure.
        measured = panel.trained_on(np.where(panel.training > 1, panel.training, ends))
        # A series too short or too still for the seasonal naive error takes a cruder unit.
        for lag in (task.period, 1):
            earlier = np.where(panel.age >= lag, panel.values[np.maximum(rows - lag, 0)], np.nan)
            unit = np.where(unit > 0, unit, measured.training_mean(np.abs(panel.values - earlier)))
        unit = np.where(unit > 0, unit, measured.training_mean(np.abs(panel.values)))
        targets = panel.targets(origins, task.leads, ends)
        return cls(origins, series, targets, np.where(unit > 0, unit, 1)[series, None])

    @classmethod
    def after_training(cls, panel: Panel, task: ForecastTask, ends: Integers) -> "Windows":
        """Sample windows that start after the training steps, and fit before `ends` if any do."""
        first = np.maximum(panel.training - 1, np.minimum(task.period, ends - 2))
        last = np.minimum(np.maximum(first, ends - 1 - task.steps), ends - 2)
        is_inside = (first[panel.series] <= panel.age) & (panel.age <= last[panel.series])
        origins = np.flatnonzero(is_inside & (panel.staleness >= 0))
        most = min(max(400, 10_000 // task.steps, 3 * len(panel.ids)), task.most_origins(1000) // 3)
        return cls.at(
            panel, task, np.sort(np.random.default_rng(0).permutation(origins)[:most]), ends
        )

    @classmethod
    def joined(cls, windows: Iterable["Windows"]) -> "Windows":
        return cls(*map(np.concatenate, zip(*windows, strict=True)))

    def in_group(self, group: int, size: int) -> "Windows":
        """Number the series apart from those of other panels of that size."""
        return self._replace(series=self.series + group * size)

    def only_lead(self, lead: int | None) -> "Windows":
        """Score one number of steps ahead, or with None all of them."""
        leads = np.arange(1, self.targets.shape[1] + 1)
        return (
            self._replace(targets=np.where(leads == lead, self.targets, np.nan)) if lead else self
        )

    def series_means(self, values: Floats) -> Floats:
        """Average values [origins, leads] over the scored cells of each series that has any."""
        is_scored = ~np.isnan(self.targets)
        counts = np.bincount(self.series, is_scored.sum(axis=1))
        sums = np.bincount(self.series, np.where(is_scored, values, 0).sum(axis=1))
        return np.asarray(sums[counts > 0] / counts[counts > 0])

    def mase(self, forecasts: Floats) -> float:
        each = self.series_means(np.abs(forecasts - self.targets) / self.naive_errors)
        return float(each.mean()) if each.size else 0.0

    def losses_by_step(self, forecasts: Floats) -> Floats:
        """Return the mean scaled error at each step that is forecast, series after series."""
        errors = np.abs(forecasts - self.targets) / self.naive_errors
        is_scored = ~np.isnan(self.targets)
        rows = (self.origins[:, None] + np.arange(errors.shape[1]))[is_scored]
        _, steps = np.unique(rows, return_inverse=True)
        return np.asarray(np.bincount(steps, errors[is_scored]) / np.bincount(steps))
