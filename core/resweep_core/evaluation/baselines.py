"""The test scores of simple baselines, which get the same inputs as the reservoir."""

import math
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from resweep_core.arrays import Floats
from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.supervised import SupervisedData
from resweep_core.errors import DivergenceError
from resweep_core.evaluation.extra_metrics import ExtraScores
from resweep_core.evaluation.metrics import ErrorSums
from resweep_core.evaluation.paired import paired_p_value
from resweep_core.evaluation.scoring import score_part, step_losses, test_losses
from resweep_core.evaluation.valid_time import free_run_starts, valid_steps, valid_time
from resweep_core.models.esn.settings import EsnSettings, Reservoir
from resweep_core.models.esn.training import EchoStateNetwork, predictor_of, train
from resweep_core.models.features import FeatureSet, Ngrc
from resweep_core.models.linear import (
    Linear,
    fit_linear,
    in_chunks,
)
from resweep_core.models.readout import Readout
from resweep_core.randomness import TrialSeed
from resweep_core.terms import Metrics

_MAX_FEATURES = 3000
_MAX_ROWS = 20_000
_GENERATED_LAGS = 56
"""The most lags for generated data, which has no long season."""

_NGRC_TERMS = 300
_NGRC = [
    Ngrc(delays=delays, spacing=spacing, degree=degree, max_terms=_NGRC_TERMS)
    for delays, spacing in ((1, 1), (2, 1), (4, 1), (4, 5))
    for degree in (2, 3)
]
_NGRC_PENALTIES = (1e-10, 1e-6, 1e-3, 1.0)


class _Scored(NamedTuple):
    metrics: Metrics
    losses: Floats


_scored: WeakKeyDictionary[SupervisedData, dict[str, _Scored]] = WeakKeyDictionary()


def score_baselines(
    data: SupervisedData, schema: DataSchema, losses: Floats | None = None
) -> dict[str, Metrics]:
    """Score `mean` and `linear`, for a forecast `persistence`, and for a free run `ngrc`.

    Given a model's `test_losses`, each has the `p_value` of a test of whether they are smaller.
    """
    if data not in _scored:
        repeat = np.eye(data.targets.shape[1], data.inputs.shape[1] + 1)
        mean = np.zeros_like(repeat)
        mean[:, -1] = np.nanmean(data.targets[: data.ends.train], axis=0)
        models = {"persistence": Linear(1, repeat)} if schema.horizon else {}
        models = {"mean": Linear(1, mean), **models, "linear": _best_linear(data, schema)}
        scored = {name: _test(data, schema, model) for name, model in models.items()}
        if schema.free_run and data.inputs.shape[1] <= _NGRC_TERMS:
            scored["ngrc"] = _test_ngrc(data, schema)
        _scored[data] = scored
    if losses is None:
        return {name: own.metrics for name, own in _scored[data].items()}
    return {
        name: own.metrics | {"p_value": paired_p_value(losses, own.losses, schema.horizon)}
        for name, own in _scored[data].items()
    }


def _errors(
    data: SupervisedData,
    rows: ArrayLike,
    lags: int,
    weights: Floats,
    extra_metrics: tuple[str, ...] = (),
) -> list[Metrics]:
    """Score several models [models, M, F] that have the same lags."""
    sums, extra = ErrorSums(*weights.shape[:2]), ExtraScores(extra_metrics, data.target_scaling)
    for features, targets in in_chunks(data, np.asarray(rows), lags):
        sums.add(outputs := features @ weights.mT, targets)
        extra.add(outputs, targets)
    scale = data.target_scaling.scale
    return [sums.metrics(model, scale) | extra.metrics(model) for model in range(len(weights))]


def _best_linear(data: SupervisedData, schema: DataSchema) -> Linear:
    """Fit the `linear` baseline, choosing its lags and penalty on validation data."""
    rows, inputs = (
        data.sample(np.arange(data.ends.train)[::-1], _MAX_ROWS)[::-1],
        data.inputs.shape[1],
    )
    longest = np.diff([*data.starts[data.starts < data.ends.train], data.ends.train]).max()
    most = min(min(_MAX_FEATURES, len(rows) // 2) // inputs, int(longest))
    if schema.dataset is None:
        most = min(most, max(_GENERATED_LAGS, 2 * data.targets.shape[1]))
    validation = np.asarray(data.rows("validation"))
    validation = data.sample(validation[data.is_scored[validation]], _MAX_ROWS)
    scale = len(rows) * max(1.0, float(np.mean(data.inputs[rows] ** 2)))
    tried = []
    for lags, weights in fit_linear(data, rows, max(1, most), scale).items():
        for each, errors in zip(weights, _errors(data, validation, lags, weights), strict=True):
            error = errors["nmse"] or errors["rmse"] or 0.0
            tried.append((error if math.isfinite(error) else math.inf, Linear(lags, each)))
    return min(tried, key=lambda entry: entry[0])[1]


def _test(data: SupervisedData, schema: DataSchema, model: Linear) -> _Scored:
    weights = model.weights[None]
    (metrics,) = _errors(data, data.rows("test"), model.lags, weights, schema.extra_metrics)
    if schema.free_run and (starts := free_run_starts(data, "test", schema.free_run)).size:
        valid = [valid_steps(model.running_from(data, row), data, row, schema) for row in starts]
        metrics |= valid_time(valid, schema)
    chunks = in_chunks(data, np.asarray(data.rows("test")), model.lags)
    outputs = ((features @ model.weights.T, targets) for features, targets in chunks)
    return _Scored(metrics, step_losses(outputs, data.target_sd))


def _test_ngrc(data: SupervisedData, schema: DataSchema) -> _Scored:
    """Test NG-RC of the usual low degrees, choosing its settings by the validation valid time."""
    tried, inputs = [], data.inputs.shape[1]
    # With many inputs, the limit on the terms makes several forms the same.
    distinct = {
        (each.delays_for(inputs), each.degree_for(inputs), each.spacing): each for each in _NGRC
    }
    for ngrc in distinct.values():
        features = FeatureSet(names=(), ngrc=ngrc, fits_increment=True)
        networks = (
            EchoStateNetwork(
                EsnSettings(Reservoir(), None, Readout(regularization=penalty), features),
                *(TrialSeed(0), data),
            )
            for penalty in _NGRC_PENALTIES
        )
        members = [(esn, esn.start()) for esn in networks]
        train(members, data.ends.train)
        for member in members:
            with suppress(DivergenceError):
                (metrics,) = score_part(predictor_of([member]), schema, "validation")
                tried.append((metrics.get("valid_time") or 0.0, member))
    best = [max(tried, key=lambda entry: entry[0])[1]]
    return _Scored(
        score_part(predictor_of(best), schema, "test")[0], test_losses(predictor_of(best))
    )
