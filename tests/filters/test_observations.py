import pickle
from functools import cache

import numpy as np
import pytest
from scipy.signal import lfilter

from resweep_core.datasets.systems import flow_of
from resweep_core.errors import InputError
from resweep_core.models.base import Model
from resweep_core.models.filters.initialization import noise_variance
from resweep_core.search.parsing import parse_experiment
from tests.core.trials import dataset, metrics, outcomes, trained
from tests.filters.equations import distance, interpolated, spoiled

STEPS = 2000
SETTLED = slice(100, None)
TIME = np.arange(STEPS)[:, None]
SERIES = {
    "lorenz": lambda rng: flow_of("lorenz63").sample(rng, STEPS, 0.02),
    "mackey_glass": lambda rng: flow_of("mackey_glass").sample(rng, STEPS, 1),
    "sines": lambda _: 1e6 + np.sin(TIME / 4) + 0.6 * np.sin(TIME / 9.7),
    "trend": lambda _: 1e-6 * (TIME / 300 + np.sin(TIME / 5)),
    "walk": lambda rng: rng.normal(size=(STEPS, 1)).cumsum(axis=0),
}
SMALL = {"reservoir": {"units": 30}, "readout": {"passes": 2}}


def clean(name):
    return SERIES[name](np.random.default_rng(1))


def on(values, names=None, source=None, **fields):
    data, tables = dataset(values, names, **(source or {}))
    return {"kind": "assimilation", "data": data, **fields}, tables


def winner(*experiment):
    document, tables = experiment
    (outcome,) = outcomes([document], tables, part="test", wants_model=True, wants_trace=True)
    assert outcome.status == "completed", outcome.reason
    return outcome


@cache
def default_winner(name):
    return winner(*on(spoiled(clean(name))))


def default_model(name):
    return Model.from_bytes(default_winner(name).model)


@pytest.mark.parametrize("name", SERIES)
def test_the_default_filter_beats_the_observations_and_their_interpolation(name):
    truth, observations, model = clean(name), spoiled(clean(name), seed=5), default_model(name)

    def error(estimate):
        return distance(estimate[SETTLED], truth[SETTLED])

    filtered = model.predict(observations)
    assert np.isfinite(filtered).all()
    assert error(filtered) < 0.9 * min(error(observations), error(interpolated(observations)))
    assert error(model.smooth(observations)) < error(filtered)
    noise_sd = 0.3 * np.sqrt(truth.var(axis=0).mean())
    assert default_winner(name).metrics["obs_sd"] == pytest.approx(noise_sd, rel=0.2)


def test_the_spread_is_about_the_error():
    estimate, spread = default_model("lorenz").estimate(spoiled(clean("lorenz"), seed=5))
    assert 0.5 < np.std(((estimate - clean("lorenz")) / spread)[SETTLED]) < 1.3


def test_it_foresees_observations_better_than_the_baselines():
    outcome = default_winner("lorenz")
    assert outcome.metrics["nmse"] < outcome.baselines["linear"]["nmse"]
    assert outcome.baselines["linear"]["nmse"] < outcome.baselines["persistence"]["nmse"]
    assert max(each["p_value"] for each in outcome.baselines.values()) < 0.01


def test_white_noise_is_foreseen_no_better_than_by_the_linear_baseline():
    baselines = winner(*on(np.random.default_rng(0).normal(size=(800, 1)), **SMALL)).baselines
    assert baselines["persistence"]["p_value"] < 0.01
    assert baselines["linear"]["p_value"] > 0.05


def test_the_model_is_trained_on_all_of_the_data_however_it_was_cut():
    series = spoiled(clean("walk"))[:600]
    cuts = ({"missing": 0.5}, {"train_steps": 200}, {"train_steps": 200, "obs_var": 4})
    first, second, given = (
        Model.from_bytes(winner(*on(series, **SMALL, **cut)).model) for cut in cuts
    )
    assert np.array_equal(first.predict(series), second.predict(series))
    assert first.scaling.mean == pytest.approx(np.nanmean(series))
    assert given.obs_var * given.scaling.scale**2 == pytest.approx(4)


def test_the_trace_is_in_the_datas_units():
    trace = default_winner("sines").trace
    estimate, observations = trace.panels[0].lines
    rows = np.array(trace.time, int)
    seen = spoiled(clean("sines"))[rows, 0]
    assert np.allclose(np.array(observations.values, float), seen, 0, 1e-6, equal_nan=True)
    assert np.std(estimate.values - clean("sines")[rows, 0]) < 0.25


def test_the_model_filters_alike_in_pieces_and_never_looks_ahead():
    observations, model = spoiled(clean("trend"))[:300], default_model("trend")
    observations[:5] = np.nan
    whole = model.predict(observations)
    model.reset()
    pieces = [model.predict(piece) for piece in np.split(observations, [0, 3, 100])]
    assert np.array_equal(np.vstack(pieces), whole)


def test_a_drifting_series_is_picked_up_at_any_level():
    truth = clean("trend")[:200] - 1e-3
    filtered = default_model("trend").predict(spoiled(clean("trend"))[:200] - 1e-3)
    assert np.abs(filtered - truth)[5:].max() < 3e-6


def test_the_model_forecasts_on_from_the_end_or_from_a_history():
    model, later = default_model("sines"), np.arange(STEPS, STEPS + 5)
    onward = model.forecast(5)
    assert onward[:, 0] - 1e6 == pytest.approx(
        np.sin(later / 4) + 0.6 * np.sin(later / 9.7), abs=0.6
    )
    assert model.forecast(3, clean("sines")[:500]) == pytest.approx(
        clean("sines")[500:503], abs=0.5
    )
    assert np.array_equal(model.forecast(5), onward)


def test_a_model_file_with_a_wrong_shape_is_refused():
    model = default_model("walk")
    model.obs_var = np.ones(2)
    with pytest.raises(InputError, match="damaged"):
        Model.from_bytes(model.to_bytes())


def test_a_hidden_column_is_inferred_from_the_others():
    observations = spoiled(clean("lorenz"))
    document, tables = on(observations, ["x", "y", "z"], observed=["x"], missing=0.1)
    outcome = winner(document, tables)
    assert default_winner("lorenz").metrics["nmse"] < outcome.metrics["nmse"] < 0.4
    assert [len(panel.lines) for panel in outcome.trace.panels] == [2, 1, 1]


def test_nothing_of_the_test_part_reaches_a_score():
    observations = spoiled(clean("walk"))[:700]
    settings = {"test_steps": 150, **SMALL}
    before = metrics(*on(observations, **settings))
    observations[-150:] = np.random.default_rng(2).normal(0, 1000, (150, 1))
    assert metrics(*on(observations, **settings)) == before
    observations[-152:-150] = 0
    assert metrics(*on(observations, **settings)) != before


@pytest.mark.parametrize("method", ["enkf", "sir"])
def test_stops_and_scores_change_no_bit(method):
    tuning = {"method": method, "particles": 50}
    document, tables = on(spoiled(clean("lorenz"))[:1000], filter=tuning, **SMALL)
    trial, whole = trained(document, tables)
    state = trial.start()
    for stop in (1, 700, parse_experiment(document).plan(tables).steps):
        assert trial.advance(state, stop) >= stop
        staged = trial.score(state, "validation")
        state = pickle.loads(pickle.dumps(state))
    assert staged == trial.score(whole, "validation")


def test_separate_recordings_are_filtered_apart():
    recording = TIME // 250
    levels = 100 * np.array([0, 1, 2, 3, 4, 9, -5, 7])[recording]
    values = spoiled(clean("sines") - 1e6) + levels
    document, tables = on(np.hstack([recording, values]), ["run", "y"], {"series": "run"}, **SMALL)
    assert metrics(document, tables)["rmse"] < 0.5


def test_a_given_noise_variance_is_kept():
    measured = metrics(*on(spoiled(clean("walk"))[:500], obs_var=4, **SMALL))
    assert measured["obs_sd"] == pytest.approx(2)


@pytest.mark.parametrize(
    "values",
    [
        np.where(TIME % 3, np.nan, np.sin(TIME / 9)),
        np.where((TIME < 300) | (abs(TIME - 700) < 150), np.nan, TIME + 50 * np.sin(TIME / 9)),
        np.hstack([np.sin(TIME / 9), np.ones((STEPS, 1))]),
        np.sin(TIME / 3)[:60],
    ],
    ids=["every third", "long holes", "a constant column", "short"],
)
def test_awkward_series_are_still_followed(values):
    document, tables = on(values, columns=list(range(values.shape[1])), **SMALL)
    assert metrics(document, tables)["nmse"] < 0.2


def test_too_few_values_are_refused():
    document, tables = on(np.sin(TIME[:25]), ["y"])
    with pytest.raises(InputError, match="values of 'y'; a filter needs 20"):
        parse_experiment(document).plan(tables)


@pytest.mark.parametrize("rough", [False, True])
def test_the_first_guess_of_the_noise(rough):
    rng = np.random.default_rng(0)
    wander = lfilter([1], [1, -0.95], rng.normal(size=50_000))
    signal = wander if rough else 3 * np.sin(np.arange(50_000) / 4)
    assert noise_variance(signal + rng.normal(0, 0.7, 50_000)) == pytest.approx(0.49, rel=0.1)
