import pickle
from pathlib import Path

import numpy as np
import pytest

from resweep.client.inputs import load_spec
from resweep_core.datasets.systems import twin_of
from resweep_core.errors import DivergenceError, InputError
from resweep_core.randomness import TrialSeed
from resweep_core.search.driver import run_sweep
from resweep_core.search.parsing import parse_experiment, parse_spec
from tests.core.trials import dense_weights, metrics, outcomes, trained
from tests.filters.equations import kalman_filter

METHODS = ["sir", "merging", "enkf"]


def twin(**fields):
    return {"kind": "assimilation", **fields}


def median(document, metric="rmse_analysis"):
    return np.median([each.metrics[metric] for each in outcomes([document], trials=range(9))])


def one_cycle(name):
    state = np.array(twin_of(name).prior_mean)[:, None]
    twin_of(name).advance(state, 1, None)
    return state[:, 0]


def test_one_cycle_of_each_lorenz_system():
    expected = [-1.507338095, -2.609792391, 13.248302653]
    assert one_cycle("lorenz63") == pytest.approx(expected, abs=1e-8)
    expected = [1.341391952, 0.389771887, 0.399520696]
    assert one_cycle("lorenz96")[[0, 1, 39]] == pytest.approx(expected, abs=1e-8)


def test_the_exact_filter_that_the_others_are_held_to():
    means, variances, log_likelihood = kalman_filter([1, np.nan, -0.5])
    assert means[-1] == pytest.approx([-0.0662018, 0.3744539], abs=1e-6)
    assert variances[-1] == pytest.approx([0.5173686, 1.2276217], abs=1e-6)
    assert log_likelihood == pytest.approx(-3.0126841, abs=1e-6)


@pytest.mark.parametrize(("method", "missing"), [*((each, 0) for each in METHODS), ("sir", 0.3)])
def test_filters_agree_with_the_exact_one(method, missing):
    gaps, ratios, deficits = [], [], []
    for seed in range(9):
        document = twin(system="linear", missing=missing, filter={"method": method})
        trial, state = trained(document, seed=seed)
        observations = trial.task.draw(trial.seed, "validation").observations
        means, variances, log_likelihood = kalman_filter(observations[:, 0])
        estimates = state["validation"].estimates
        gaps.append(np.sqrt(np.mean((estimates.analysis - means) ** 2)))
        ratios.append(estimates.variance.mean() / variances.mean())
        deficits.append(log_likelihood - estimates.log_likelihood.sum())
    assert np.median(gaps) < 0.08
    assert np.median(ratios) == pytest.approx(1, abs=0.03)
    assert method == "enkf" or abs(np.median(deficits)) < 5


@pytest.mark.parametrize(
    ("fields", "low", "high"),
    [
        ({}, 0.33, 0.44),
        ({"filter": {"particles": 800, "ess_threshold": 0.2, "jitter": 0.9}}, 0.23, 0.34),
        ({"filter": {"method": "enkf"}}, 0.5, 0.63),
        ({"system": "lorenz96"}, 0.19, 0.25),
        ({"system": "kitagawa"}, 2, 2.6),
    ],
)
def test_published_errors(fields, low, high):
    assert low < median(twin(**fields)) < high


def test_the_reservoir_ensemble_is_as_good_as_the_equations():
    learned = outcomes([twin(model="reservoir")], trials=range(9))
    assert np.median([each.metrics["fit_error"] for each in learned]) < 0.006
    assert np.median([each.metrics["rmse_analysis"] for each in learned]) < 1.1 * median(twin())


def test_a_reservoir_that_is_told_the_forcing_filters_kitagawas_model():
    settings = {"system": "kitagawa", "cycles": 400, "filter": {"particles": 200}}
    exact, learned = metrics(twin(**settings)), metrics(twin(model="reservoir", **settings))
    assert learned["fit_error"] == pytest.approx(1, abs=0.25)
    assert learned["rmse_analysis"] < 1.2 * exact["rmse_analysis"]
    untold = metrics(twin(model="reservoir", reservoir={"forcing_scale": 0}, **settings))
    assert untold["rmse_analysis"] > 2 * exact["rmse_analysis"]


@pytest.mark.parametrize(
    ("system", "noise", "passes", "limit"), [("lorenz63", 2, None, 0.8), ("kitagawa", 1, 3, 3)]
)
def test_a_reservoir_learns_from_noisy_samples(system, noise, passes, limit):
    settings = {"train_steps": 2000, "cycles": 300, "readout": {"passes": passes}}
    document = twin(model="reservoir", system=system, data_noise_var=noise, **settings)
    assert metrics(document)["rmse_analysis"] < limit


def test_a_reservoir_learns_the_noise_of_a_noisy_system():
    settings = {"system": "linear", "filter": {"method": "enkf", "particles": 100}}
    learned, exact = metrics(twin(model="reservoir", **settings)), metrics(twin(**settings))
    assert learned["spread"] == pytest.approx(exact["spread"], rel=0.05)
    assert learned["rmse_analysis"] == pytest.approx(exact["rmse_analysis"], rel=0.05)


@pytest.mark.parametrize("leak", [1, 0.7])
def test_the_reservoir_ensemble_follows_its_equations(leak):
    trial, _ = trained(twin(model="reservoir", cycles=65, reservoir={"leak_rate": leak}))
    model = trial.filter.model
    members = model.draw(13, np.random.default_rng(0))
    recurrent, inputs, _, bias = dense_weights(model.network)
    weights, constant = model.readout[:, :-1], model.readout[:, -1:]
    rates = members[-100:].copy()
    for _ in range(5):
        drive = recurrent @ rates + inputs @ (weights @ rates + constant) + bias[:, None]
        rates += leak * (np.tanh(drive) - rates)
    model.advance(members, 1, None)
    states = model.coupling.mean + model.coupling.scale * (weights @ rates + constant).T
    assert members[-100:] == pytest.approx(rates, abs=1e-10)
    assert members[:3] == pytest.approx(states.T, abs=1e-9)


def filtered_with_outlier(value, method="sir"):
    trial, _ = trained(twin(cycles=100, filter={"method": method}))
    observations = trial.task.draw(trial.seed, "validation").observations.copy()
    observations[41, 0] = value
    run = trial.start()["validation"]
    trial.filter.run(run, observations)
    return run.estimates


@pytest.mark.parametrize("method", ["sir", "merging"])
def test_a_wild_observation_leaves_every_estimate_finite(method):
    assert all(
        np.isfinite(each).all() for each in vars(filtered_with_outlier(1e6, method)).values()
    )


def test_an_impossible_observation_is_a_collapse_at_its_cycle():
    with pytest.raises(DivergenceError, match="collapsed at cycle 42"):
        filtered_with_outlier(1e200)


def test_an_ensemble_that_runs_away_is_a_result():
    tuning = {"method": "sir", "particles": 100, "ess_threshold": 0.3, "jitter": 2.4}
    (outcome,) = outcomes([twin(system="lorenz96", filter=tuning)])
    assert outcome.status == "diverged"
    assert "at cycle" in outcome.reason


def test_with_nothing_observed_nothing_is_resampled():
    measured = metrics(twin(missing=1, filter={"ess_threshold": 1}))
    assert (measured["resample_rate"], measured["log_likelihood"]) == (0, 0)
    assert measured["rmse_analysis"] == measured["rmse_forecast"]


@pytest.mark.parametrize("model", ["equations", "reservoir"])
@pytest.mark.parametrize("method", METHODS)
def test_stops_and_scores_change_no_bit(model, method):
    document = twin(cycles=200, missing=0.3, model=model, filter={"method": method})
    trial, whole = trained(document)
    state = trial.start()
    for stop in (70, 131, 200):
        assert trial.advance(state, stop) == stop
        staged = trial.score(state, "validation")
        state = pickle.loads(pickle.dumps(state))
    assert staged == trial.score(whole, "validation")


def test_every_filter_meets_the_same_data_and_the_test_part_is_fresh():
    def draw(part="validation", **fields):
        trial = parse_experiment(twin(cycles=100, **fields)).trial(TrialSeed(0), {})
        return trial.task.draw(trial.seed, part)

    gappy = draw(missing=0.3, observed=["x", 2], model="reservoir", filter={"method": "enkf"})
    seen = ~np.isnan(gappy.observations)
    assert np.array_equal(gappy.truth, draw().truth)
    assert np.array_equal(gappy.observations[seen], draw().observations[seen])
    assert seen.mean(axis=0) == pytest.approx([0.7, 0, 0.7], abs=0.12)
    assert not np.allclose(draw("test").truth, draw().truth, atol=1)


def test_the_trace_shows_estimate_spread_truth_and_observations():
    (outcome,) = outcomes([twin(observed="x", missing=0.3)], part="test", wants_trace=True)
    truth, estimate, observations = outcome.trace.panels[0].lines
    errors = (np.array(estimate.values) - truth.values) / estimate.spread
    assert len(errors) == len(outcome.trace.time)
    assert 0.3 < np.median(np.abs(errors)) < 1
    assert None in observations.values
    assert [line.name for line in outcome.trace.panels[1].lines] == ["truth", "estimate"]
    assert outcome.baselines["climatology"]["rmse_analysis"] == pytest.approx(7.6, abs=0.3)
    assert outcome.baselines["climatology"]["p_value"] < 0.01


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({"system": "lorenz96", "cycles": 400}, "cycles"),
        ({"observed": ["w"]}, "observed"),
        ({"model": "reservoir", "stride": 4}, "stride"),
        ({"data": {"system": "rossler"}}, "data.system"),
        ({"data": {"dataset": "a"}, "model": "equations"}, "model"),
        ({"data": {"dataset": "a"}, "system": "linear"}, "system"),
    ],
)
def test_bad_settings_are_refused_by_name(fields, path):
    with pytest.raises(InputError, match=path):
        parse_experiment(twin(**fields)).plan({})


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({}, "filter.inflation"),
        ({}, "reservoir.gain"),
        ({"system": "lorenz96"}, "filter.jitter"),
        ({"model": "reservoir"}, "reservoir.forcing_scale"),
        ({}, "missing"),
    ],
)
def test_a_search_over_an_idle_or_a_task_field_is_refused(fields, path):
    with pytest.raises(InputError, match=f"space.{path}"):
        parse_spec({"experiment": twin(**fields), "space": {path: {"low": 0.5, "high": 1}}})


def test_the_example_sweep_finds_a_filter_as_good_as_the_published_one():
    spec = parse_spec(load_spec(Path(__file__).parents[2] / "examples" / "assimilation.yaml"))
    assert run_sweep(spec).verdict.test["rmse_analysis"].median < 0.44
