"""Error metrics, computed from running sums."""

import math

from resweep_core.arrays import Floats
from resweep_core.kernels.metrics import add_errors, error_sums, summed_metrics
from resweep_core.terms import Metrics


class ErrorSums:
    """Running sums for several models' outputs against the same targets."""

    def __init__(self, models: int, targets: int) -> None:
        self._sums = error_sums(models, targets)

    def add(self, outputs: Floats, targets: Floats) -> None:
        """Add outputs [models, T, M] and targets [T, M]. Missing targets are left out."""
        add_errors(outputs, targets, self._sums)

    def metrics(self, model: int, scale: Floats) -> Metrics:
        """`scale` turns each target's errors into the data's own units."""
        return error_metrics(self._sums, model, scale)


def error_metrics(sums: Floats, model: int, scale: Floats) -> Metrics:
    """Return the metrics of one model, from the `error_sums` of several."""
    varying, nmse, rmse, mae, summed_error, capacity = summed_metrics(sums, model, scale)
    return {
        "nmse": nmse if varying else None,
        "nrmse": math.sqrt(nmse) if varying else None,
        "rmse": rmse,
        "mae": mae,
        "r2": 1 - nmse if varying else None,
        "summed_error": summed_error,
        "capacity": capacity if math.isfinite(summed_error) else math.nan,
    }
