"""From a trained trial to the model that users take away."""

import copy
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.evaluation.backtest import LATEST, Rehearsal
from resweep_core.evaluation.baselines import best_linear
from resweep_core.evaluation.scoring import Playback
from resweep_core.kernels.reservoir import at_rest
from resweep_core.models.direct import Leads, bands, fit_leads, usable_lags
from resweep_core.models.esn.training import SeriesState
from resweep_core.models.forecaster import ReservoirModel
from resweep_core.models.linear import windows
from resweep_core.terms import Part
from resweep_core.trace import finite_values

if TYPE_CHECKING:
    from resweep_core.kinds.series.trial import SeriesTrial

_REACH = 400
_MOST_READOUTS = 1200
"""Leads times targets."""
_NEAR = 32
"""Leads up to here are fitted apart, since they can learn from later training rows."""
_FREE_RUNS = 10
_NEARLY_NOISELESS = 0.05
"""Above this squared error in the first step, over the variance, a free run is not tried."""
_CLEAR_LEAD = 0.7
"""A free run must cut the squared error to this share, for only few of them are tried."""


def export(
    trial: "SeriesTrial", state: SeriesState, playback: Playback, part: Part
) -> ReservoirModel:
    """The trained network as it stands at the end of the data, ready to go on from there."""
    series, outline = trial.series, trial.outline
    rows, targets = series.targets.shape
    playback.go_to(rows - max(1, outline.horizon))
    outputs = np.vstack([outputs[0] for outputs, _ in playback.play(rows)])
    model = ReservoirModel(
        network=trial.learner.network(state.learned),
        readout=playback.readouts[0],
        leads=Leads(np.empty((0, targets, 0)), np.empty((0, targets), bool)),
        input_scaling=series.input_scaling,
        output_scaling=series.target_scaling,
        extent=_extent(series.inputs[:, : targets if outline.horizon else 0]),
        activity=playback.lanes.activity[:, 0].copy(),
        window=series.inputs[-1:],
        ahead=outputs[: outline.horizon],
        about=outline.about(trial.experiment, trial.seed)
        | {"steps": rows, "washout": series.split.washout - outline.memory, "runs_free": True},
    )
    reach = _reach(trial)
    return _with_leads(model, trial, reach, part) if reach else model


def _extent(values: Floats) -> Floats:
    return np.array([values.min(axis=0), values.max(axis=0)])


def _reach(trial: "SeriesTrial") -> int:
    """How many steps ahead get a readout of their own."""
    (washout, train, validation, _), outline = trial.series.split, trial.outline
    if outline.lengths is None:
        wanted = outline.horizon if outline.horizon > 1 else 0
    else:
        wanted = _REACH if outline.horizon else 0
    # The length of the recording that a typical training row is in.
    lengths = np.diff(np.clip([*trial.series.starts, train], train - LATEST, train))
    recording = int(np.median(np.repeat(lengths, lengths)))
    room = min((recording - washout) // 4, (validation - train) * 3 // 4)
    return max(0, min(wanted, room, _REACH, _MOST_READOUTS // len(outline.target_names)))


def _with_leads(
    model: ReservoirModel, trial: "SeriesTrial", reach: int, part: Part
) -> ReservoirModel:
    """The model with the forecast that does best on validation data, and its test errors."""
    series, horizon = trial.series, model.horizon
    inputs, targets = series.inputs.shape[1], series.targets.shape[1]
    lags = usable_lags(series.split.train - series.split.washout, inputs)
    linear = best_linear(series, trial.outline)
    # Test data must not judge a runaway.
    extent = _extent(series.inputs[: series.split.validation, :targets])
    resting = replace(model, activity=at_rest(model.network.units, targets), extent=extent)
    rehearsal = Rehearsal(series, resting, reach, lags, max(lags, linear.lags), _FREE_RUNS)
    if not all(rows.size for rows in rehearsal.rows.values()):
        return model
    validation = rehearsal.examples("validation", lags)

    near = min(reach, _NEAR)
    tiers = [(0, near), (near, reach)] if reach > near else [(0, near)]
    fitted = np.vstack(
        [fit_leads(*rehearsal.training(stop), validation, start) for start, stop in tiers]
    )
    wider = [lags * inputs] * ((rehearsal.most_lags - lags) * inputs)
    leads = Leads(np.insert(fitted, wider, 0, axis=2), np.zeros((reach, targets), bool))

    first = Leads(leads.weights[:horizon], leads.scored[:horizon])
    least = _mean_squares(rehearsal.misses("validation", first))
    if horizon <= reach:
        baseline = np.zeros_like(first.weights)
        baseline[-1, :, : linear.lags * inputs] = linear.weights[:, :-1]
        baseline[-1, :, -1] = linear.weights[:, -1]
        rival = _mean_squares(rehearsal.misses("validation", first._replace(weights=baseline)))[-1]
        wins = rival < least[-1]
        first.weights[-1, wins], least[-1, wins] = baseline[-1, wins], rival[wins]
    own = _mean_squares(rehearsal.misses("validation", first._replace(scored=~first.scored)))
    first.scored[:] = own <= least

    is_noiseless = np.mean(own[0] / series.target_sd**2) < _NEARLY_NOISELESS
    runs_free = reach > horizon and is_noiseless and _free_run_wins(rehearsal, leads)
    model = replace(model, about=model.about | {"runs_free": bool(runs_free)})
    # With further inputs, a free run needs their future, so the leads stay for when none is given.
    keeps_leads = not (runs_free and inputs == targets)
    if keeps_leads:
        # Lags that no lead uses would only lengthen the data that a fresh start needs.
        width = rehearsal.most_lags * inputs
        used = (
            np.flatnonzero(leads.weights[:, :, :width].any(axis=(0, 1))).max(initial=0) // inputs
            + 1
        )
        weights = np.delete(leads.weights, slice(used * inputs, width), axis=2)
        window = windows(series, np.array([len(series.inputs) - 1]), int(used))[0]
        model = replace(model, leads=leads._replace(weights=weights), window=window)
    if part != "test":
        return model
    if keeps_leads:
        misses = rehearsal.misses("test", leads)
    else:
        misses = _free_misses(rehearsal, rehearsal.starts["test"], "test")
    rmse = np.sqrt(_mean_squares(misses)) * series.target_scaling.scale
    model.about["forecast_rmse"] = [finite_values(row) for row in rmse]
    return model


def _free_run_wins(rehearsal: Rehearsal, leads: Leads) -> bool:
    """By the geometric mean over bands of leads, so that the first steps count as much."""
    starts = rehearsal.starts["validation"]
    both = (
        _free_misses(rehearsal, starts, "validation"),
        rehearsal.misses("validation", leads)[np.isin(rehearsal.rows["validation"], starts)],
    )
    if np.isinf(both[0]).any():
        return False
    free, direct = (
        np.array([np.nansum(misses[:, run] ** 2) for run in bands(0, rehearsal.reach)]) + 1e-300
        for misses in (each / rehearsal.series.target_sd for each in both)
    )
    return bool(np.mean(np.log(free) - np.log(direct)) < np.log(_CLEAR_LEAD))


def _free_misses(rehearsal: Rehearsal, starts: Integers, part: Part) -> Floats:
    """Of the model running on its own output; infinite from the step at which it runs away."""
    wanted = rehearsal.targets(starts, rehearsal.series.rows(part), rehearsal.reach)
    misses = np.empty_like(wanted)
    for at, row in enumerate(starts):
        later = np.minimum(row + 1 + np.arange(rehearsal.reach), len(rehearsal.series.inputs) - 1)
        model = copy.copy(rehearsal.models[row])
        forecast = model.onward(rehearsal.reach, rehearsal.series.inputs[later], model.horizon)
        misses[at] = np.where(np.isinf(forecast), np.inf, forecast - wanted[at])
    return misses


def _mean_squares(misses: Floats) -> Floats:
    """[leads, targets]; NaN where no target was there."""
    counts = np.sum(~np.isnan(misses), axis=0)
    return np.asarray(np.nansum(misses**2, axis=0) / np.where(counts, counts, np.nan))
