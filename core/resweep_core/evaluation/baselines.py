"""What simple methods score on the test part, seeing only what the reservoir sees."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.datasets.supervised import Series
from resweep_core.errors import DivergenceError
from resweep_core.evaluation.metrics import ErrorSums, free_run_starts
from resweep_core.kernels.metrics import count_valid
from resweep_core.kinds.series.schema import Outline
from resweep_core.models.linear import in_chunks, lagged, normal_equations
from resweep_core.models.ridge import solve_normal
from resweep_core.terms import Metrics

# Each of these holds a season that data often has: a week or year of days, a day or week of hours.
_LAGS = (1, 2, 4, 8, 14, 28, 56, 112, 200, 400, 800)
_PENALTIES_PER_ROW = (1e-12, 1e-8, 1e-5, 1e-3, 1e-2, 1e-1, 1.0)
_MOST_FEATURES = 3000
_MOST_ROWS = 20_000
_GENERATED_LAGS = 56
"""Generated data has no season."""

_chosen: WeakKeyDictionary[Series, "Linear"] = WeakKeyDictionary()
_scored: WeakKeyDictionary[Series, dict[str, Metrics]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Linear:
    """output = weights × (the last `lags` inputs, newest first, and a 1)"""

    lags: int
    weights: Floats


def score_baselines(series: Series, outline: Outline) -> dict[str, Metrics]:
    """`persistence` for a forecast, and `linear` with its lags chosen on validation data."""
    if series not in _scored:
        models = {"linear": best_linear(series, outline)}
        if outline.horizon:
            repeat = np.eye(series.targets.shape[1], series.inputs.shape[1] + 1)
            models = {"persistence": Linear(1, repeat), **models}
        _scored[series] = {name: _test(series, outline, model) for name, model in models.items()}
    return _scored[series]


def _errors(series: Series, rows: range, lags: int, weights: Floats) -> list[Metrics]:
    """For several models [models, M, F] with the same lags."""
    sums = ErrorSums(*weights.shape[:2])
    for features, targets in in_chunks(series, np.asarray(rows), lags):
        sums.add(features @ weights.mT, targets)
    return [sums.metrics(model, series.target_scaling.scale) for model in range(len(weights))]


def best_linear(series: Series, outline: Outline) -> Linear:
    """The `linear` baseline."""
    if series in _chosen:
        return _chosen[series]
    rows, inputs = range(series.split.train)[-_MOST_ROWS:], series.inputs.shape[1]
    most = min(_MOST_FEATURES, len(rows) // 2) // inputs
    if outline.lengths is None:
        most = min(most, max(_GENERATED_LAGS, 2 * series.targets.shape[1]))
    validation = series.rows("validation")[:_MOST_ROWS]
    scale = len(rows) * max(1.0, float(np.mean(series.inputs[rows.start : rows.stop] ** 2)))
    tried = []
    for lags, weights in _fits(series, rows, max(1, most), scale).items():
        for each, errors in zip(weights, _errors(series, validation, lags, weights), strict=True):
            error = errors["nmse"] or errors["rmse"] or 0.0
            tried.append((error if math.isfinite(error) else math.inf, Linear(lags, each)))
    return _chosen.setdefault(series, min(tried, key=lambda entry: entry[0])[1])


def _fits(series: Series, rows: range, most_lags: int, scale: float) -> dict[int, Floats]:
    """Weights [penalties, M, F] by lags; NaN where a penalty is lost in rounding."""
    inputs, targets = series.inputs.shape[1], series.targets.shape[1]
    fits = {
        lags: np.full((len(_PENALTIES_PER_ROW), targets, lags * inputs + 1), np.nan)
        for lags in _LAGS
        if lags <= most_lags
    }
    for group in series.target_groups:
        present = np.asarray(rows)[~np.isnan(series.targets[rows, group[0]])]
        gram, moments = normal_equations(series, present, max(fits), group)
        for lags, weights in fits.items():
            used = np.append(np.arange(lags * inputs), -1)
            system = np.asfortranarray(gram[np.ix_(used, used)].T)
            for each, share in zip(weights, _PENALTIES_PER_ROW, strict=True):
                with suppress(DivergenceError):
                    each[group] = solve_normal(system, moments[used], share * scale)
    return fits


def _test(series: Series, outline: Outline, model: Linear) -> Metrics:
    metrics = _errors(series, series.rows("test"), model.lags, model.weights[None])[0]
    if outline.free_run and (starts := free_run_starts(series, "test", outline.free_run)).size:
        valid = map(partial(_valid_steps, series, model, outline.free_run), starts)
        metrics["valid_time"] = float(np.mean(list(valid))) * outline.time_per_step
    return metrics


def _valid_steps(series: Series, model: Linear, length: int, start: int) -> int:
    features, inputs = lagged(series, np.array([start]), model.lags)[0], series.inputs.shape[1]
    for row in range(start, start + length):
        output = model.weights @ features
        if not count_valid(output[None, None], series.targets[row : row + 1], series.target_sd)[0]:
            return row - start
        features[inputs:-1] = features[: -inputs - 1]
        features[:inputs] = series.inputs[min(row + 1, len(series.inputs) - 1)]
        features[: output.size] = output
    return length
