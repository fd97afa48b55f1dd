import tracemalloc

import numpy as np
import pytest

from resweep_core.datasets.splits import Split
from resweep_core.datasets.supervised import Signals, prepare
from resweep_core.errors import InputError
from resweep_core.models.linear import lagged, normal_equations
from resweep_core.search.parsing import parse_experiment
from tests.core.equations import ridge_by_svd, run_reservoir, with_intercept
from tests.core.trials import dataset, dense_weights, metrics, outcomes, trained

SMALL = {"units": 30, "density": 0.3}


def waves(steps, noise=0.05, seed=0):
    time = np.arange(steps)
    clean = np.column_stack([10 + 3 * np.sin(time / 5), 100 * np.sin(time / 7) * np.cos(time / 3)])
    return clean + noise * clean.std(axis=0) * np.random.default_rng(seed).normal(size=clean.shape)


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize(
    ("readout", "feedback_scale"),
    [
        ({"regularization": 1e-3}, 0),
        ({"regularization": 1e-14}, 0),
        ({"regularization": 1e-3}, 0.2),
        ({"method": "force"}, 0),
        ({"method": "force"}, 0.2),
        ({"method": "force", "recurrent_rate": 0.1}, 0),
    ],
)
def test_no_washout_target_reaches_the_readout(readout, feedback_scale, normalize):
    def fitted(offset):
        values = np.column_stack([waves(300), np.repeat([1, 2, 3], 100)])
        values[np.arange(300) % 100 < 30, 1] += offset + np.arange(90) * offset / 100
        data, tables = dataset(values, ["x", "y", "run"], series="run")
        document = {"kind": "regression", "data": data, "inputs": ["x"], "targets": ["y"]}
        document |= {"washout": 30, "train_steps": 140, "normalize": normalize, "readout": readout}
        trial, state = trained(
            document | {"reservoir": SMALL | {"feedback_scale": feedback_scale}}, tables
        )
        return trial.esn.readout(state)

    np.testing.assert_array_equal(fitted(0), fitted(1000))


def test_each_recording_starts_from_rest_and_gaps_are_neither_fitted_nor_scored():
    values = np.column_stack([waves(400), waves(400, seed=1)[:, 0], np.repeat([1, 2], 200)])
    values[[50, 51, 260, 380], 0] = values[[70, 240, 330], 1] = values[[90, 365], 2] = np.nan
    data, tables = dataset(values, ["x", "a", "b", "run"], series="run")
    trial, state = trained(
        {"kind": "regression", "data": data, "targets": ["a", "b"], "reservoir": SMALL}
        | {"washout": 30, "train_steps": 250, "validation_steps": 50}
        | {"readout": {"regularization": 0.01}},
        tables,
    )
    training, validation = np.r_[30:155, 230:355], np.r_[155:180, 355:380]
    scaled = (values - np.nanmean(values[training], 0)) / np.nanstd(values[training], 0)
    inputs = scaled[:, :1].copy()
    inputs[[50, 51, 260, 380]] = inputs[[49, 49, 259, 379]]
    weights = dense_weights(trial.esn.learner.drawn)
    features = with_intercept(
        np.vstack([run_reservoir(weights, run) for run in np.split(inputs, 2)])
    )
    errors, shares = [], []
    for column in (1, 2):
        fitted, scored = (rows[~np.isnan(values[rows, column])] for rows in (training, validation))
        readout = ridge_by_svd(features[fitted], scaled[fitted, column : column + 1], 0.01)[0]
        error = (features[scored] @ readout - scaled[scored, column]) * values[fitted, column].std()
        errors += list(error)
        shares.append(np.mean(error**2) / values[scored, column].var())
    result = trial.score(state, "validation")
    assert result["nmse"] == pytest.approx(np.mean(shares))
    assert result["nrmse"] == pytest.approx(np.sqrt(np.mean(shares)))
    assert result["r2"] == pytest.approx(1 - np.mean(shares))
    assert result["rmse"] == pytest.approx(np.sqrt(np.mean(np.square(errors))))
    assert result["mae"] == pytest.approx(np.mean(np.abs(errors)))


@pytest.mark.parametrize("task", [{"horizon": 1}, {"horizon": 9}, {"free_run": 40}])
def test_the_test_part_reaches_no_validation_score(task):
    def scores(values):
        data, tables = dataset(values)
        document = {"kind": "forecast", "data": data, "reservoir": SMALL, "washout": 50, **task}
        document |= {"train_steps": 500, "validation_steps": 200}
        return [metrics(document, tables, part=part) for part in ("validation", "test")]

    values = waves(950)
    noisy = values.copy()
    noisy[750:] = np.random.default_rng(5).normal(0, 30, (200, 2))
    (validation, test), (noisy_validation, noisy_test) = scores(values), scores(noisy)
    assert noisy_validation == validation
    assert noisy_test["nmse"] > 5 * test["nmse"]


def test_valid_time_counts_steps_until_the_error_passes_its_bound():
    document = {"kind": "forecast", "data": {"system": "lorenz63", "dt": 0.02}, "free_run": 600}
    document |= {"washout": 100, "train_steps": 1500, "validation_steps": 600}
    trial, state = trained(document | {"reservoir": {"units": 60, "spectral_radius": 0.3}})
    weights, series, readout = (
        dense_weights(trial.esn.learner.drawn),
        trial.esn.data,
        trial.esn.readout(state),
    )
    rates, steps = run_reservoir(weights, series.inputs[:1601])[-1], 0
    while np.sqrt(np.mean((readout @ [*rates, 1] - series.targets[1600 + steps]) ** 2)) <= 0.3:
        rates = np.tanh(weights[0] @ rates + weights[1] @ readout @ [*rates, 1] + weights[3])
        steps += 1
    assert 20 < steps < 600
    assert trial.score(state, "validation")["valid_time"] == pytest.approx(steps * 0.02 * 0.9056)


def test_a_linear_ring_remembers_as_many_steps_as_it_has_units():
    reservoir = {"units": 40, "topology": "ring", "input_scale": 1e-5, "bias_scale": 0}
    document = {"kind": "memory_capacity", "reservoir": reservoir}
    assert 38.5 < metrics(document | {"readout": {"regularization": 1e-24}})["capacity"] < 40


@pytest.mark.parametrize("lags", [1, 2, 9])
def test_the_lagged_normal_equations_are_the_plain_sums_across_gaps_and_recordings(lags):
    rng = np.random.default_rng(lags)
    signals = Signals(rng.normal(size=(300, 3)), rng.normal(size=(300, 2)))
    series = prepare(
        signals, Split(0, np.array([[40] * 4, [5] * 4, [155, 205, 255, 255]])), False, ["a", "b"]
    )
    rows = np.flatnonzero(rng.random(200) < 0.9)
    features = lagged(series, rows, lags)
    gram, moments = normal_equations(series, rows, lags, np.array([1]))
    np.testing.assert_allclose(gram, features.T @ features, atol=1e-11)
    np.testing.assert_allclose(moments, features.T @ series.targets[rows, 1:], atol=1e-11)


def test_baselines_are_persistence_and_a_linear_model_that_holds_a_season():
    rng = np.random.default_rng(0)
    values = np.tile(rng.normal(size=24), 80) + 0.1 * rng.normal(size=1920)
    data, tables = dataset(values[:, None])
    document = {
        "kind": "forecast",
        "data": data,
        "horizon": 2,
        "test_steps": 300,
        "reservoir": SMALL,
    }
    baselines = outcomes([document], tables, part="test")[0].baselines
    misses = values[-300:] - values[-302:-2]
    assert baselines["persistence"]["rmse"] == pytest.approx(np.sqrt(np.mean(misses**2)))
    assert 0.09 < baselines["linear"]["rmse"] < 0.125


def test_a_target_that_is_missing_throughout_a_part_is_refused():
    values = waves(500)
    values[400:, 1] = np.nan
    data, tables = dataset(values)
    experiment = parse_experiment({"kind": "forecast", "data": data})
    with pytest.raises(InputError, match="missing throughout") as refusal:
        experiment.describe_data(tables)
    assert refusal.value.path == "test_steps"


def test_states_are_never_all_kept():
    document = {"kind": "narma", "train_steps": 200_000, "reservoir": {"units": 100}}
    metrics(document | {"train_steps": 500})
    tracemalloc.start()
    metrics(document)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 200_000 * 100 * 8 / 5


def test_a_baseline_has_a_small_p_value_only_where_the_winner_is_better():
    def baselines(values):
        data, tables = dataset(values)
        document = {"kind": "forecast", "data": data, "reservoir": SMALL, "test_steps": 200}
        return outcomes([document], tables, part="test")[0].baselines

    noise = np.random.default_rng(0).normal(size=(900, 1))
    found = baselines(noise)
    assert found["persistence"]["p_value"] < 0.01 < 0.5 < found["mean"]["p_value"]
    assert found["mean"]["rmse"] == pytest.approx(np.sqrt(np.mean(noise[-200:] ** 2)), rel=0.01)
    assert baselines(waves(900))["mean"]["p_value"] < 0.01


def test_memory_capacity_is_not_compared_with_a_model_that_is_handed_the_past():
    document = {"kind": "memory_capacity", "reservoir": SMALL, "train_steps": 300}
    assert outcomes([document], part="test")[0].baselines == {}


def test_memory_capacity_reaches_as_far_back_as_ngrc_does():
    document = {"kind": "memory_capacity", "reservoir": None, "train_steps": 300}
    for delays in (3, 5):
        ngrc = {"delays": delays, "spacing": 100, "degree": 1}
        measured = metrics(document | {"ngrc": ngrc, "validation_steps": 5000})
        assert measured["capacity"] == pytest.approx(delays - 1, abs=0.25)
