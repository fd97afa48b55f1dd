import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from resweep_core.datasets.systems import flow_of
from resweep_core.errors import InputError
from resweep_core.models.base import Model
from tests.core.equations import ridge_by_svd, run_reservoir, with_intercept
from tests.core.test_series import waves
from tests.core.trials import dataset, outcomes, trained
from tests.data.tables import table_from_array

SMALL = {"units": 40, "density": 0.2, "spectral_radius": 0.5, "leak_rate": 0.9, "input_scale": 0.5}


def exported(values, names=None, missing=(), **document):
    data, tables = dataset(values, names, missing=missing)
    document = {"kind": "forecast", "data": data, "reservoir": SMALL, **document}
    return outcomes([document], tables, part="test", wants_model=True)[0].model


@pytest.fixture(scope="module")
def content():
    return exported(waves(800), ["a", "b"], [-200], horizon=3, test_steps=100, sal={"steps": 200})


@pytest.mark.parametrize("horizon", [1, 2, 5])
def test_a_forecast_starts_with_the_step_after_the_series(horizon):
    model = Model.from_bytes(exported(np.tile([0.0, 1, 2, 3], 200)[:, None], horizon=horizon))
    np.testing.assert_allclose(model.forecast(1), [[0]], atol=0.01)
    np.testing.assert_allclose(model.forecast(5)[:, 0], [0, 1, 2, 3, 0], atol=0.01)
    np.testing.assert_allclose(
        model.forecast(7, history=[0, 1])[:, 0], [2, 3, 0, 1, 2, 3, 0], atol=0.01
    )
    np.testing.assert_allclose(model.forecast(1), [[0]], atol=0.01)


def test_predict_and_forecast_agree_and_the_recorded_errors_are_those_of_the_scored_fit(content):
    model, values = Model.from_bytes(content), waves(40, seed=1)
    np.testing.assert_array_equal(model.forecast(3, values)[-1], model.predict(values)[-1])
    assert rmse(model.about["forecast_rmse"][2]) == pytest.approx(model.about["test"]["rmse"])
    assert (model.about["seed"], model.about["trial"]) == (0, 0)


@pytest.mark.parametrize("method", ["ridge", "force"])
def test_the_readout_is_fitted_again_on_all_rows(method):
    values, readout = waves(500), {"method": method, "regularization": 0.1}
    document = {"kind": "regression", "targets": 1, "washout": 30, "readout": readout}
    model = Model.from_bytes(exported(values, **document))
    weights = model.weights
    inputs = (values[:, :1] - weights["input_mean"]) / weights["input_scale"]
    targets = (values[:, 1:] - weights["output_mean"]) / weights["output_scale"]
    drawn = [weights[name] for name in ("recurrent", "input", "feedback", "bias")]
    states = run_reservoir(drawn, inputs, SMALL["leak_rate"])
    expected = ridge_by_svd(with_intercept(states[30:]), targets[30:], 0.1)
    np.testing.assert_allclose(np.c_[weights["readout"], weights["intercept"]], expected, atol=1e-7)

    model.reset(to="rest")
    np.testing.assert_allclose(model.states(values[:, :1]), states, atol=1e-13)
    outputs = with_intercept(states) @ expected.T * weights["output_scale"] + weights["output_mean"]
    np.testing.assert_allclose(model.predict(values[:, :1]), outputs, atol=1e-4)
    model.reset()
    assert np.abs(model.states(values[:1, :1]) - states[0]).max() > 0.01


def test_states_are_the_rates_whatever_the_features():
    def states(**document):
        model = Model.from_bytes(exported(waves(300), **document))
        return model.states(waves(20, seed=1))

    squared = states(readout={"features": ["input", "squared"]}, ngrc={})
    np.testing.assert_allclose(squared, states(), atol=1e-14)
    assert states(reservoir=None, ngrc={}).shape == (20, 14)


@pytest.mark.parametrize("horizon", [1, 14])
def test_future_inputs_act_on_their_own_step(horizon):
    rng = np.random.default_rng(0)
    promotion = rng.random(1000) < 0.2
    values = np.c_[100 + 50 * promotion + rng.normal(0, 2, 1000), promotion]
    options = {"columns": ["sales"], "inputs": ["promotion"], "horizon": horizon}
    model = Model.from_bytes(exported(values[:700], ["sales", "promotion"], **options))
    for steps in (14, 300):
        forecast = model.forecast(steps, future=values[700:, 1])[:, 0]
        np.testing.assert_allclose(forecast, 100 + 50 * promotion[700:][:steps], atol=4)


def test_data_that_was_never_negative_gets_no_negative_forecast():
    rng, hours = np.random.default_rng(0), np.arange(900)
    counts = rng.poisson(100 * np.maximum(0, np.sin(hours * np.pi / 12)))
    values = np.c_[counts, counts - 0.5]
    model = Model.from_bytes(exported(values))
    for outputs in (model.forecast(500), model.predict(values)):
        assert outputs[:, 0].min() == 0
        assert outputs[:, 1].min() < -0.5


def test_a_new_level_in_the_test_part_is_learned():
    values = 20 + 100 * (np.arange(700) >= 640) + np.random.default_rng(0).normal(0, 1, 700)
    model = Model.from_bytes(exported(values[:, None], readout={"regularization": 1e-3}))
    np.testing.assert_allclose(model.forecast(7), 120, atol=10)
    assert model.forecast(14).min() > 100


def test_predictions_are_the_same_in_one_call_or_in_pieces(content):
    model, values = Model.from_bytes(content), waves(100, seed=3)
    values[[0, 30, 31], 0] = np.nan
    whole, onward = model.predict(values), model.forecast(8)
    model.reset()
    pieces = [model.predict(piece) for piece in np.split(values, [1, 30, 30, 99])]
    np.testing.assert_array_equal(np.vstack(pieces), whole)
    np.testing.assert_array_equal(model.forecast(8), onward)


def test_columns_are_found_by_name_and_markers_stay_missing(content):
    values = waves(50, seed=4)
    values[20] = values[19]
    expected = Model.from_bytes(content).predict(values)
    values[20] = -200
    frame = pd.DataFrame({"b": values[:, 1], "other": 1.5, "a": values[:, 0]})
    for inputs in (values, frame, table_from_array(frame.to_numpy(), list(frame))):
        np.testing.assert_array_equal(Model.from_bytes(content).predict(inputs), expected)
    with pytest.raises(InputError, match="there is no column 'a'"):
        Model.from_bytes(content).predict(frame[["b", "other"]])
    with pytest.raises(InputError, match=r"shape \[steps, 2\]"):
        Model.from_bytes(content).predict(values[:, :1])


def test_further_inputs_are_needed_past_the_reach():
    values = waves(700)
    model = Model.from_bytes(
        exported(values[:600], ["a", "b"], columns=["a"], inputs=["b"], horizon=2)
    )
    assert model.forecast(model.reach).shape == (model.reach, 1)
    with pytest.raises(InputError, match="next 198 values of b"):
        model.forecast(200)
    with pytest.raises(InputError, match="next 4 values of b"):
        model.forecast(6, future=values[600:602, 1])
    np.testing.assert_allclose(
        model.forecast(6, future=values[600:, 1]), values[600:606, :1], atol=1
    )


def rmse(misses):
    return float(np.sqrt(np.mean(np.square(misses))))


def sensor(steps):
    """A daily cycle on a trend, with noise of 0.3."""
    hours = np.arange(steps)
    noise = np.random.default_rng(0).normal(0, 0.3, steps)
    return (30 + 0.004 * hours + 3 * np.sin(hours * np.pi / 12) + noise)[:, None]


@pytest.mark.parametrize("horizon", [1, 24])
def test_a_long_forecast_of_a_noisy_series_stays_near_the_noise(horizon):
    values = sensor(1600)
    values[np.random.default_rng(1).choice(1200, 60)] = np.nan
    model = Model.from_bytes(exported(values[:1200], horizon=horizon))
    assert rmse(model.forecast(400) - values[1200:]) < 0.4
    errors = np.delete(model.about["forecast_rmse"], horizon - 1)
    assert errors == pytest.approx(0.3, abs=0.08)


def test_the_next_step_rests_on_the_newest_reading_at_any_horizon():
    walk = np.random.default_rng(0).normal(size=(900, 1)).cumsum(axis=0)
    model = Model.from_bytes(exported(walk[:800], horizon=24))
    assert rmse([model.forecast(1, walk[800:at]) - walk[at] for at in range(800, 900)]) < 1.1


def test_a_model_from_an_unconfirmed_sweep_holds_no_test_errors():
    data, tables = dataset(sensor(600))
    trial, state = trained({"kind": "forecast", "data": data, "reservoir": SMALL}, tables)
    assert "forecast_rmse" in trial.model(state, "test").about
    assert "forecast_rmse" not in trial.model(state, "validation").about


def test_the_recorded_errors_come_from_a_fit_that_has_not_seen_the_test_part():
    values = np.random.default_rng(0).normal(size=(1000, 1))
    # A fit that had seen these rows would follow their season, and err by about 1.
    values[700:, 0] += 20 * np.sin(np.arange(300))
    errors = Model.from_bytes(exported(values, test_steps=300)).about["forecast_rmse"]
    assert np.median(errors) > 10


def test_with_free_run_the_model_runs_on_its_own_output_and_keeps_the_climate():
    values = flow_of("lorenz63").sample(np.random.default_rng(0), 3100, 0.02)
    reservoir = {"units": 100, "spectral_radius": 0.01, "input_scale": 0.2, "bias_scale": 1}
    options = {"reservoir": reservoir | {"leak_rate": 1}, "readout": {"regularization": 1e-16}}
    data, tables = dataset(values[:3000], dt=0.02, lyapunov=0.9056)
    document = {"kind": "forecast", "data": data, "free_run": 100, **options}
    model = Model.from_bytes(outcomes([document], tables, part="test", wants_model=True)[0].model)
    climate = model.about["climate"]
    assert climate["lyapunov"] == pytest.approx(climate["data_lyapunov"], abs=0.06)
    assert max(climate["distribution_distance"], climate["spectrum_distance"]) < 0.2
    assert np.max(model.about["forecast_rmse"]) < 0.1
    assert model.reach == 1
    np.testing.assert_allclose(model.forecast(100), values[3000:], atol=0.1)


def test_the_climate_of_a_run_that_dies_out_is_far_from_the_datas():
    document = {
        "kind": "forecast",
        "data": {"system": "lorenz63"},
        "free_run": 9,
        "reservoir": None,
    }
    climate = Model.from_bytes(outcomes([document], wants_model=True)[0].model).about["climate"]
    assert climate["lyapunov"] < 0
    assert min(climate["distribution_distance"], climate["spectrum_distance"]) > 0.5


def test_a_runaway_is_refused_with_its_step():
    model = Model.from_bytes(exported(sensor(400)))
    # Each lead is twice the newest input, so each stride doubles the last.
    model.direct.weights[:], model.direct.scored[:] = 0, False
    model.direct.weights[:, 0, 0] = 2
    model.window = np.ones_like(model.window)
    sane = 3 * model.reach
    assert model.forecast(sane).shape == (sane, 1)
    with pytest.raises(InputError, match=f"diverges at step {sane + 1},.*at most {sane} steps"):
        model.forecast(1000)


def test_a_fresh_process_predicts_the_same(content, tmp_path):
    (tmp_path / "model.npz").write_bytes(content)
    np.save(tmp_path / "inputs.npy", waves(100, seed=2))
    code = (
        "import numpy, resweep;"
        "numpy.save('out.npy', resweep.load_model('model.npz').predict(numpy.load('inputs.npy')))"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    expected = Model.from_bytes(content).predict(waves(100, seed=2))
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected)


def changed(content, **arrays):
    buffer = io.BytesIO()
    np.savez(buffer, **(dict(np.load(io.BytesIO(content))) | arrays))
    return buffer.getvalue()


def test_an_unknown_format_version_is_named(content):
    with pytest.raises(InputError, match="format version 7"):
        Model.from_bytes(changed(content, header=json.dumps({"format_version": 7})))


def test_damaged_files_are_refused(content):
    sources = np.load(io.BytesIO(content))["weight_sources"]
    for damaged in (
        b"",
        content[:-40],
        changed(content, weight_sources=sources + 1000),
        changed(content, readout=np.zeros((2, 7))),
        changed(content, activity=np.zeros(3)),
        changed(content, window=np.zeros((9000, 2))),
        changed(content, gains=np.array([{"pickled": 1}])),
    ):
        with pytest.raises(InputError, match="damaged"):
            Model.from_bytes(damaged)
