"""Forecasts from many origins beside the truth, and the metrics that sum them up."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.panel import Panel
from resweep_core.models.direct.settings import ForecastTask
from resweep_core.terms import Metrics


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
        # A series too short or too still for the seasonal naive error takes a cruder unit.
        for lag in (task.period, 1):
            earlier = np.where(panel.age >= lag, panel.values[np.maximum(rows - lag, 0)], np.nan)
            unit = np.where(unit > 0, unit, panel.training_mean(np.abs(panel.values - earlier)))
        unit = np.where(unit > 0, unit, panel.training_mean(np.abs(panel.values)))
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


def join_windows(windows: Sequence[Windows]) -> Windows:
    """Join the windows of several panels. Their series stay apart."""
    offsets = np.cumsum([0, *(each.series.max(initial=0) + 1 for each in windows)])
    apart = [
        each._replace(series=each.series + at) for each, at in zip(windows, offsets, strict=False)
    ]
    return Windows(*map(np.concatenate, zip(*apart, strict=True)))


def forecast_metrics(windows: Windows, forecasts: Floats) -> Metrics:
    """`mase` and `nmse` are means over the series. The others pool all errors, in their units."""
    is_scored = ~np.isnan(windows.targets)
    if not is_scored.any():
        return {}
    truth, errors = windows.targets[is_scored], (forecasts - windows.targets)[is_scored]
    _, series = np.unique(windows.series[np.nonzero(is_scored)[0]], return_inverse=True)
    centred = truth - windows.series_means(windows.targets)[series]
    spread, squared = np.bincount(series, centred**2), np.bincount(series, errors**2)
    varies = spread > 1e-24 * np.bincount(series, truth**2)
    nmse = float(np.mean(squared[varies] / spread[varies])) if varies.any() else None
    sizes, total = np.abs(truth) + np.abs(truth + errors), float(np.abs(errors).sum())
    return {
        "mase": windows.mase(forecasts),
        "mae": total / errors.size,
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "wape": total / float(np.abs(truth).sum()) if truth.any() else None,
        "smape": float(np.mean(200 * np.abs(errors) / np.where(sizes > 0, sizes, 1))),
        "bias": float(errors.mean()),
        "nmse": nmse,
        "nrmse": None if nmse is None else nmse**0.5,
        "r2": None if nmse is None else 1 - nmse,
        "summed_error": total,
    }
