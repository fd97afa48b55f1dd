"""The metrics of forecasts over many windows and series."""

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.models.direct.windows import Windows
from resweep_core.terms import Metrics


def coverage(windows: Windows, lower: Floats, upper: Floats) -> float | None:
    """Return the share of the scored values that lie within their bounds."""
    is_scored = ~np.isnan(windows.targets)
    is_inside = (lower <= windows.targets) & (windows.targets <= upper)
    return float(is_inside[is_scored].mean()) if is_scored.any() else None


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
