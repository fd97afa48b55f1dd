"""From a trained trial to the model that users take away."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.supervised import SupervisedData
from resweep_core.evaluation.backtest import LATEST, Backtest
from resweep_core.evaluation.baselines import best_linear
from resweep_core.models.esn.direct_readouts import DirectReadouts, bands, fit_direct, usable_lags
from resweep_core.models.esn.lanes import at_rest
from resweep_core.models.esn.training import EchoStateNetwork, EsnState, predictor_of
from resweep_core.models.forecaster import ReservoirModel
from resweep_core.models.linear import windows
from resweep_core.terms import Part
from resweep_core.trace import finite_values

_MAX_HORIZON = 400
_MOST_READOUTS = 1200
"""The most direct readouts: leads times targets."""
_NEAR = 32
"""Leads up to here are fitted apart, since they can learn from later training rows."""
_FREE_RUNS = 10
_NEARLY_NOISELESS = 0.05
"""Above this squared error in the first step, over the variance, a free run is not tried."""
_CLEAR_LEAD = 0.7
"""A free run must cut the squared error to this share, for only few of them are tried."""


def export(
    esn: EchoStateNetwork, state: EsnState, schema: DataSchema, about: dict[str, Any], part: Part
) -> ReservoirModel:
    """Make a model of the trained network, in the state that it has at the end of the data."""
    data, predictor = esn.data, predictor_of([(esn, state)])
    rows, targets = data.targets.shape
    predictor.go_to(rows - max(1, schema.horizon))
    outputs = np.vstack([outputs[0] for outputs, _ in predictor.predict(rows)])
    model = ReservoirModel(
        network=esn.learner.network(state.learned),
        readout=predictor.readouts[0],
        direct=DirectReadouts(np.empty((0, targets, 0)), np.empty((0, targets), bool)),
        input_scaling=data.input_scaling,
        output_scaling=data.target_scaling,
        extent=_extent(data.inputs[:, : targets if schema.horizon else 0]),
        activity=predictor.lanes.activity[:, 0].copy(),
        window=data.inputs[-1:],
        ahead=outputs[: schema.horizon],
        about=about
        | {"steps": rows, "washout": data.ends.washout - schema.memory, "runs_free": True},
    )
    max_horizon = 0 if predictor.lanes.architecture else _max_horizon(data, schema)
    return _with_direct_readouts(model, data, schema, max_horizon, part) if max_horizon else model


def _extent(values: Floats) -> Floats:
    return np.array([values.min(axis=0), values.max(axis=0)])


def _max_horizon(data: SupervisedData, schema: DataSchema) -> int:
    """Decide how many steps ahead get a direct readout."""
    washout, train, validation, _ = data.ends
    if schema.dataset is None:
        wanted = schema.horizon if schema.horizon > 1 else 0
    else:
        wanted = _MAX_HORIZON if schema.horizon else 0
    # The length of the series that a typical training row is in.
    lengths = np.diff(np.clip([*data.starts, train], train - LATEST, train))
    length = int(np.median(np.repeat(lengths, lengths)))
    room = min((length - washout) // 4, (validation - train) * 3 // 4)
    return max(0, min(wanted, room, _MAX_HORIZON, _MOST_READOUTS // len(schema.target_names)))


def _with_direct_readouts(
    model: ReservoirModel, data: SupervisedData, schema: DataSchema, max_horizon: int, part: Part
) -> ReservoirModel:
    """Add the way of forecasting that does best on validation data, and its test errors."""
    horizon = model.horizon
    inputs, targets = data.inputs.shape[1], data.targets.shape[1]
    lags = usable_lags(data.ends.train - data.ends.washout, inputs)
    linear = best_linear(data, schema)
    # Test data must not judge a runaway.
    extent = _extent(data.inputs[: data.ends.validation, :targets])
    resting = replace(model, activity=at_rest(model.network.units, targets), extent=extent)
    backtest = Backtest(data, resting, max_horizon, lags, max(lags, linear.lags), _FREE_RUNS)
    if not all(rows.size for rows in backtest.rows.values()):
        return model
    validation = backtest.examples("validation", lags)

    near = min(max_horizon, _NEAR)
    tiers = [(0, near), (near, max_horizon)] if max_horizon > near else [(0, near)]
    fitted = np.vstack(
        [fit_direct(*backtest.training(stop), validation, start) for start, stop in tiers]
    )
    wider = [lags * inputs] * ((backtest.most_lags - lags) * inputs)
    leads = DirectReadouts(
        np.insert(fitted, wider, 0, axis=2), np.zeros((max_horizon, targets), bool)
    )

    first = DirectReadouts(leads.weights[:horizon], leads.scored[:horizon])
    least = _mean_squares(backtest.residuals("validation", first))
    if horizon <= max_horizon:
        baseline = np.zeros_like(first.weights)
        baseline[-1, :, : linear.lags * inputs] = linear.weights[:, :-1]
        baseline[-1, :, -1] = linear.weights[:, -1]
        rival = _mean_squares(backtest.residuals("validation", first._replace(weights=baseline)))[
            -1
        ]
        wins = rival < least[-1]
        first.weights[-1, wins], least[-1, wins] = baseline[-1, wins], rival[wins]
    own = _mean_squares(backtest.residuals("validation", first._replace(scored=~first.scored)))
    first.scored[:] = own <= least

    is_noiseless = np.mean(own[0] / data.target_sd**2) < _NEARLY_NOISELESS
    runs_free = max_horizon > horizon and is_noiseless and _free_run_wins(backtest, leads)
    model = replace(model, about=model.about | {"runs_free": bool(runs_free)})
    # With further inputs, a free run needs their future, so the leads stay for when none is given.
    keeps_leads = not (runs_free and inputs == targets)
    if keeps_leads:
        # Lags that no lead uses would only lengthen the data that a fresh start needs.
        width = backtest.most_lags * inputs
        used = (
            np.flatnonzero(leads.weights[:, :, :width].any(axis=(0, 1))).max(initial=0) // inputs
            + 1
        )
        weights = np.delete(leads.weights, slice(used * inputs, width), axis=2)
        window = windows(data, np.array([len(data.inputs) - 1]), int(used))[0]
        model = replace(model, direct=leads._replace(weights=weights), window=window)
    if part != "test":
        return model
    if keeps_leads:
        residuals = backtest.residuals("test", leads)
    else:
        residuals = _free_run_residuals(backtest, backtest.starts["test"], "test")
    rmse = np.sqrt(_mean_squares(residuals)) * data.target_scaling.scale
    model.about["forecast_rmse"] = [finite_values(row) for row in rmse]
    return model


def _free_run_wins(backtest: Backtest, leads: DirectReadouts) -> bool:
    """Compare by the geometric mean over bands of leads, so that the first steps count fully."""
    starts = backtest.starts["validation"]
    both = (
        _free_run_residuals(backtest, starts, "validation"),
        backtest.residuals("validation", leads)[np.isin(backtest.rows["validation"], starts)],
    )
    if np.isinf(both[0]).any():
        return False
    free, direct = (
        np.array([np.nansum(residuals[:, run] ** 2) for run in bands(0, backtest.max_horizon)])
        + 1e-300
        for residuals in (each / backtest.data.target_sd for each in both)
    )
    return bool(np.mean(np.log(free) - np.log(direct)) < np.log(_CLEAR_LEAD))


def _free_run_residuals(backtest: Backtest, starts: Integers, part: Part) -> Floats:
    """Return the errors of free runs, which are infinite once a run has diverged."""
    wanted = backtest.targets(starts, backtest.data.rows(part), backtest.max_horizon)
    residuals = np.empty_like(wanted)
    for at, row in enumerate(starts):
        later = np.minimum(row + 1 + np.arange(backtest.max_horizon), len(backtest.data.inputs) - 1)
        model = copy.copy(backtest.models[row])
        forecast = model.onward(backtest.max_horizon, backtest.data.inputs[later], model.horizon)
        residuals[at] = np.where(np.isinf(forecast), np.inf, forecast - wanted[at])
    return residuals


def _mean_squares(residuals: Floats) -> Floats:
    """Average over the origins, to [leads, targets]. NaN marks a lead with no target."""
    counts = np.sum(~np.isnan(residuals), axis=0)
    return np.asarray(np.nansum(residuals**2, axis=0) / np.where(counts, counts, np.nan))
