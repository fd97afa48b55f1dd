"""Backtesting: forecasts from several cutoffs, each by a model fitted only to earlier steps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.errors import InputError
from resweep_core.models.direct.calibration import HeldOut
from resweep_core.models.direct.forecaster import Recipe
from resweep_core.models.direct.history import Series
from resweep_core.models.direct.metrics import coverage, forecast_metrics
from resweep_core.models.direct.windows import Windows
from resweep_core.terms import Metrics
from resweep_core.threads import one_thread

_USUAL_WINDOWS = 5
_LEAST_STEPS = 8


class Window(NamedTuple):
    """The forecasts from one cutoff."""

    series: Integers
    cutoffs: Integers
    """The last step that was seen of each of those series."""
    values: Floats
    """[series, steps, targets, quantities]: the truth, the forecast, its bounds, the baselines."""


@one_thread()
def run_backtest(
    recipe: Recipe, series: Sequence[Series], count: int | None, levels: Sequence[float]
) -> tuple[list[Window], dict[str, Metrics]]:
    """Forecast the last `count` windows. Return them, and each method's metrics over them all."""
    task, roles = recipe.task, recipe.roles
    ends = np.array([roles.observed_steps(each) for each in series])
    # Series with dates are cut at the same dates, so that none sees another's future.
    starts = np.array([each.start for each in series])
    last = (starts + ends).max() - starts if series[0].calendar else ends
    most = (int(np.minimum(ends, last).max()) - 3 * task.steps - _LEAST_STEPS) // task.steps
    if (count := count or max(1, min(_USUAL_WINDOWS, most // 2))) > most:
        message = f"the data has room for {max(most, 0):,} windows of {task.steps:,} steps"
        raise InputError(message, "windows")
    cuts = [np.clip(last - back * task.steps, 0, ends) for back in range(count, 0, -1)]
    calibrations = recipe.calibrate(series, cuts[0])
    windows, scored, methods = [], [], []
    for cut in cuts:
        chosen = np.flatnonzero((cut > 0) & (cut < ends))
        columns = []
        panels = roles.panels(series, cut, len(series))
        for group, (panel, calibration) in enumerate(zip(panels, calibrations, strict=True)):
            origins = (
                (panel.bounds[:-1] + panel.training - 1).reshape(-1, len(series))[:, chosen].ravel()
            )
            own = Windows.at(panel, task, origins, np.resize(ends, len(panel.ids)))
            held_out = HeldOut.of(recipe.members, panel, task, recipe.seed, own)
            forecasts = held_out.forecasts(calibration.blend)
            bounds = calibration.intervals.bounds(panel, task, origins, forecasts, levels)
            quantities = np.dstack(
                [own.targets, forecasts.values, *bounds, *held_out.baselines.values()]
            )
            columns.append(quantities.reshape(-1, chosen.size, *quantities.shape[1:]))
            scored.append(own.only_lead(recipe.lead).in_group(group, len(panel.ids)))
            methods.append(quantities)
        windows.append(
            Window(chosen, cut[chosen] - 1, np.concatenate(columns).transpose(1, 2, 0, 3))
        )
    joined, (_, forecasts, *others) = (
        Windows.joined(scored),
        np.concatenate(methods).transpose(2, 0, 1),
    )
    summary = {"forecast": forecast_metrics(joined, forecasts)}
    for level, lower, upper in zip(levels, others[::2], others[1::2], strict=False):
        summary["forecast"][f"coverage_{level:g}"] = coverage(joined, lower, upper)
    for name, each in zip(held_out.baselines, others[2 * len(levels) :], strict=True):
        summary[name] = forecast_metrics(joined, each)
    return windows, summary
