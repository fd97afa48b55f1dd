"""How close outputs come to their targets, summed as they arrive."""

import math

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.supervised import Series
from resweep_core.kernels.metrics import add_errors, summed_metrics
from resweep_core.kernels.script import LEARN
from resweep_core.terms import Metrics, Part

_FREE_RUNS = 10


class ErrorSums:
    """Running sums for several models' outputs against the same targets."""

    def __init__(self, models: int, targets: int) -> None:
        self._sums = np.zeros((models, 9, targets))

    def add(self, outputs: Floats, targets: Floats) -> None:
        """[models, T, M] and [T, M]. Missing targets are left out."""
        add_errors(outputs, targets, self._sums)

    def metrics(self, model: int, scale: Floats) -> Metrics:
        """`scale` turns each target's errors into the data's own units."""
        varying, nmse, rmse, mae, summed_error, capacity = summed_metrics(self._sums, model, scale)
        return {
            "nmse": nmse if varying else None,
            "nrmse": math.sqrt(nmse) if varying else None,
            "rmse": rmse,
            "mae": mae,
            "r2": 1 - nmse if varying else None,
            "summed_error": summed_error,
            "capacity": capacity if math.isfinite(summed_error) else math.nan,
        }


def free_run_starts(series: Series, part: Part, length: int) -> Integers:
    """Evenly spread scored rows from which a free run stays within the part and one recording."""
    rows = series.rows(part)
    ends = [*series.starts[1:], rows.stop]
    possible = np.concatenate(
        [
            np.arange(max(start, rows.start), min(end, rows.stop) - length + 1)
            for start, end in zip(series.starts, ends, strict=True)
        ]
    )
    possible = possible[series.cues[possible] & LEARN != 0]
    chosen = np.linspace(0, possible.size - 1, min(_FREE_RUNS, possible.size), dtype=int)
    return np.asarray(possible[chosen])
