"""Fitting and testing the direct readouts that an exported model has for each step ahead.

A row's input is the value `horizon` steps before its target. So from row r, the value k steps
ahead is the target of row r - horizon + k, and the input of row r + k.
"""

import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Flags, Floats, Integers
from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.supervised import SupervisedData
from resweep_core.evaluation.valid_time import free_run_starts
from resweep_core.models.direct_readouts import (
    FUTURE_FEATURES,
    DirectReadouts,
    Examples,
    FutureReadouts,
    fit_readouts,
    future_features,
)
from resweep_core.models.forecaster import ReservoirModel
from resweep_core.models.linear import windows

_MAX_LEADS = _MAX_LAGS = 400
_MAX_READOUTS = 1200
"""The most leads times targets."""
_MAX_LAGGED = 600
"""The most lags times inputs."""
_MAX_RATES = 500
_LATEST, _MAX_ORIGINS = 20_000, 4000
"""Forecast origins are sampled from this many of the latest rows."""
_MAX_FUTURE_CELLS = 2**24
_CHUNK = 256


class LeadLayout(NamedTuple):
    leads: int
    lags: int


def layout_of(data: SupervisedData, schema: DataSchema) -> LeadLayout | None:
    """Size the direct readouts to the data. None for a model that runs on its own output."""
    if not (schema.dataset and schema.horizon) or schema.free_run:
        return None
    # The steps after the washout in the series that a typical row is in.
    lengths = np.sort(schema.dataset.lengths)
    typical = lengths[np.searchsorted(lengths.cumsum(), lengths.sum() / 2)]
    length = int(typical) - data.ends.washout
    leads = min(_MAX_LEADS, length // 4, _MAX_READOUTS // len(schema.target_names))
    lags = min(_MAX_LAGS, length // 6, _MAX_LAGGED // len(schema.input_names))
    return LeadLayout(leads, max(1, lags)) if leads > 0 else None


def at_end(
    model: ReservoirModel, data: SupervisedData, layout: LeadLayout | None
) -> ReservoirModel:
    """Run a model from rest to the end of the data, and fit its direct readouts to all of it."""
    rows, model = len(data.inputs), copy.copy(model)
    origins = _origins(data, layout, model.horizon, rows) if layout else np.arange(0)
    rates, _ = _run_through(model, data, np.append(origins, rows - 1))
    if not (layout and origins.size):
        return replace(model)
    examples = _examples(model, data, layout, origins, rates[:-1], range(rows))
    has_further = data.inputs.shape[1] > data.targets.shape[1]
    return replace(
        model,
        direct=_fit_direct(examples, model.horizon),
        with_future=_fit_with_future(examples, data, origins) if has_further else None,
        window=windows(data, np.array([rows - 1]), layout.lags)[0],
    )


def test_residuals(
    model: ReservoirModel, data: SupervisedData, schema: DataSchema
) -> Floats | None:
    """Return the errors [origins, leads, targets] on the test part, which no fit has seen."""
    model, horizon, test = copy.copy(model), schema.horizon, data.rows("test")
    if not (layout := layout_of(data, schema)):
        steps = min(_MAX_LEADS, max(schema.free_run, horizon))
        return _free_run_residuals(model, data, steps) if steps > 1 else None
    fitted = _origins(data, layout, horizon, test.start)
    rows = np.arange(max(0, test.start - layout.leads), test.stop)
    is_near = data.is_scored[rows] | data.is_scored.take(rows + layout.leads, mode="clip")
    tested = _sample(rows[is_near & (rows - data.start_of(rows) >= data.ends.washout)])
    if not (fitted.size and tested.size):
        return None
    rates, outputs = _run_through(model, data, np.r_[fitted, tested])
    of_fitted, of_tested = np.split(rates, [fitted.size])
    direct = _fit_direct(
        _examples(model, data, layout, fitted, of_fitted, range(test.start)), horizon
    )
    examples = _examples(model, data, layout, tested, of_tested, test)
    forecasts = np.tensordot(examples.features(), direct.weights, (1, 2))
    forecasts = np.where(direct.scored, outputs[fitted.size :, None], forecasts)
    return np.maximum(forecasts, data.target_scaling.apply(model.floor)) - examples.targets


def _free_run_residuals(model: ReservoirModel, data: SupervisedData, steps: int) -> Floats | None:
    """Return the errors of free runs on the test part. They are infinite once a run diverges."""
    starts = free_run_starts(data, "test", steps)
    wanted = _targets(data, starts, steps, model.horizon, data.rows("test"))
    residuals, row = np.empty_like(wanted), 0
    for at, start in enumerate(starts.tolist()):
        model.advance(data.block(max(row, int(data.start_of(starts[at]))), row := start + 1))
        later = data.inputs.take(row + np.arange(steps), axis=0, mode="clip")
        forecast = copy.copy(model).forecast_scaled(steps, later, model.horizon)
        residuals[at] = np.where(np.isinf(forecast), np.inf, forecast - wanted[at])
    return residuals if starts.size else None


def _origins(data: SupervisedData, layout: LeadLayout, horizon: int, stop: int) -> Integers:
    """Sample the rows before `stop` that have a whole window and a target."""
    rows = np.flatnonzero(data.is_scored[:stop] & ~np.isnan(data.targets[:stop]).all(axis=1))
    rows = rows[rows - data.start_of(rows) >= layout.lags + horizon - 1]
    return _sample(data.sample(rows[::-1], _LATEST)[::-1]) if rows.size else rows


def _sample(rows: Integers, most: int = _MAX_ORIGINS) -> Integers:
    """Sample rows at random, since an even stride could hit only one phase of a season."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def _run_through(
    model: ReservoirModel, data: SupervisedData, rows: Integers
) -> tuple[Floats, Floats]:
    """Move a model from rest through the last of those rows. Return rates and outputs at each."""
    network = model.network
    has_rates = network.features.names[:1] == ("state",) and network.shape.sites == 1
    rates = np.empty((rows.size, min(network.units, _MAX_RATES) * has_rates))
    outputs, stop = np.empty((rows.size, data.targets.shape[1])), int(rows.max()) + 1
    for first in range(int(data.start_of(rows.min())), stop, _CHUNK):
        inside = (rows >= first) & (rows < first + _CHUNK)
        own, features = model.advance(data.block(first, min(first + _CHUNK, stop)), has_rates)
        outputs[inside] = own[rows[inside] - first]
        if has_rates:
            rates[inside] = features[rows[inside] - first, : rates.shape[1]]
    return rates, outputs


def _examples(
    model: ReservoirModel,
    data: SupervisedData,
    layout: LeadLayout,
    origins: Integers,
    rates: Floats,
    part: range,
) -> Examples:
    targets = _targets(data, origins, layout.leads, model.horizon, part)
    return Examples(windows(data, origins, layout.lags), rates, targets)


def _targets(
    data: SupervisedData, origins: Integers, leads: int, horizon: int, part: range
) -> Floats:
    """Return [origins, leads, targets], with NaN outside the part or the origin's series."""
    rows = origins[:, None] - horizon + np.arange(1, leads + 1)
    is_inside = (rows >= part.start) & (rows < part.stop) & _same_series(data, origins, rows)
    return np.where(is_inside[:, :, None], data.targets.take(rows, axis=0, mode="clip"), np.nan)


def _same_series(data: SupervisedData, origins: Integers, rows: Integers) -> Flags:
    bounds = np.append(data.starts, np.iinfo(np.int64).max)
    following = np.searchsorted(bounds, origins, "right")[:, None]
    return (bounds[following - 1] <= rows) & (rows < bounds[following])


def _fit_direct(examples: Examples, horizon: int) -> DirectReadouts:
    origins, leads, targets = examples.targets.shape
    scored = np.zeros((leads, targets), bool)
    scored[horizon - 1 : horizon] = True
    return DirectReadouts(fit_readouts(examples, np.empty((leads, 0, origins))).weights, scored)


def _fit_with_future(examples: Examples, data: SupervisedData, origins: Integers) -> FutureReadouts:
    _, leads, targets = examples.targets.shape
    cells = leads * targets * FUTURE_FEATURES * (data.inputs.shape[1] - targets)
    kept = _sample(np.arange(origins.size), max(300, _MAX_FUTURE_CELLS // cells))
    windows, rates, wanted = (each[kept] for each in examples)
    rows = origins[kept, None] + np.arange(1, leads + 1)
    is_given = (rows < len(data.inputs)) & _same_series(data, origins[kept], rows)
    wanted[~is_given] = np.nan
    own = future_features(windows, data.inputs[:, targets:].take(rows, axis=0, mode="clip"))
    # Where a lead has no target, its own features must not pull their weights toward 0.
    own *= np.expand_dims(~np.isnan(wanted).all(axis=2).T, 1)
    return fit_readouts(Examples(windows, rates, wanted), own)
