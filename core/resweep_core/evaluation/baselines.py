"""What simple methods score on the test part, seeing only what the reservoir sees."""

import math
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from resweep_core.arrays import Floats
from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.supervised import SupervisedData
from resweep_core.evaluation.metrics import ErrorSums
from resweep_core.evaluation.valid_time import free_run_starts, valid_steps
from resweep_core.models.linear import (
    Linear,
    fit_linear,
    in_chunks,
)
from resweep_core.terms import Metrics

_MOST_FEATURES = 3000
_MOST_ROWS = 20_000
_GENERATED_LAGS = 56
"""Generated data has no season."""

_chosen: WeakKeyDictionary[SupervisedData, "Linear"] = WeakKeyDictionary()
_scored: WeakKeyDictionary[SupervisedData, dict[str, Metrics]] = WeakKeyDictionary()


def score_baselines(data: SupervisedData, schema: DataSchema) -> dict[str, Metrics]:
    """Score `linear`, and for a forecast `persistence`, on the test part."""
    if data not in _scored:
        models = {"linear": best_linear(data, schema)}
        if schema.horizon:
            repeat = np.eye(data.targets.shape[1], data.inputs.shape[1] + 1)
            models = {"persistence": Linear(1, repeat), **models}
        _scored[data] = {name: _test(data, schema, model) for name, model in models.items()}
    return _scored[data]


def _errors(data: SupervisedData, rows: ArrayLike, lags: int, weights: Floats) -> list[Metrics]:
    """Score several models [models, M, F] that have the same lags."""
    sums = ErrorSums(*weights.shape[:2])
    for features, targets in in_chunks(data, np.asarray(rows), lags):
        sums.add(features @ weights.mT, targets)
    return [sums.metrics(model, data.target_scaling.scale) for model in range(len(weights))]


def best_linear(data: SupervisedData, schema: DataSchema) -> Linear:
    """Fit the `linear` baseline, choosing its lags and penalty on validation data."""
    if data in _chosen:
        return _chosen[data]
    rows, inputs = (
        data.sample(np.arange(data.ends.train)[::-1], _MOST_ROWS)[::-1],
        data.inputs.shape[1],
    )
    longest = np.diff([*data.starts[data.starts < data.ends.train], data.ends.train]).max()
    most = min(min(_MOST_FEATURES, len(rows) // 2) // inputs, int(longest))
    if schema.dataset is None:
        most = min(most, max(_GENERATED_LAGS, 2 * data.targets.shape[1]))
    validation = np.asarray(data.rows("validation"))
    validation = data.sample(validation[data.is_scored[validation]], _MOST_ROWS)
    scale = len(rows) * max(1.0, float(np.mean(data.inputs[rows] ** 2)))
    tried = []
    for lags, weights in fit_linear(data, rows, max(1, most), scale).items():
        for each, errors in zip(weights, _errors(data, validation, lags, weights), strict=True):
            error = errors["nmse"] or errors["rmse"] or 0.0
            tried.append((error if math.isfinite(error) else math.inf, Linear(lags, each)))
    return _chosen.setdefault(data, min(tried, key=lambda entry: entry[0])[1])


def _test(data: SupervisedData, schema: DataSchema, model: Linear) -> Metrics:
    metrics = _errors(data, data.rows("test"), model.lags, model.weights[None])[0]
    if schema.free_run and (starts := free_run_starts(data, "test", schema.free_run)).size:
        valid = [
            valid_steps(model.running_from(data, row), data, row, schema.free_run) for row in starts
        ]
        metrics["valid_time"] = float(np.mean(valid)) * schema.time_per_step
    return metrics
