import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from resweep_core.datasets.systems import flow_of
from resweep_core.errors import InputError
from resweep_core.io.building import table_from_array
from resweep_core.models.base import Model
from tests.core.test_series import waves
from tests.core.trials import dataset, outcomes, trained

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


def test_the_model_gives_the_test_score_that_it_records(content):
    model, values = Model.from_bytes(content), waves(800)
    misses = model.predict(values)[-103:-3] - values[-100:]
    assert np.sqrt(np.mean(misses**2)) == pytest.approx(model.about["test"]["rmse"], rel=1e-9)
    assert (model.about["seed"], model.about["trial"]) == (0, 0)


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
    assert model.forecast(model.max_horizon).shape == (model.max_horizon, 1)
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
    readout = {"regularization": 1e-22}
    model = Model.from_bytes(exported(values[:1200], horizon=horizon, readout=readout))
    assert rmse(model.forecast(400) - values[1200:]) < 0.4
    assert np.array(model.about["forecast_rmse"]) == pytest.approx(0.3, abs=0.08)


def test_the_next_step_rests_on_the_newest_reading_at_any_horizon():
    walk = np.random.default_rng(0).normal(size=(900, 1)).cumsum(axis=0)
    model = Model.from_bytes(exported(walk[:800], horizon=24))
    assert rmse([model.forecast(1, walk[800:at]) - walk[at] for at in range(800, 900)]) < 1.1


def test_the_forecast_is_as_good_as_the_linear_baseline_and_has_the_errors_it_records():
    values = sensor(1000)
    data, tables = dataset(values)
    deaf = SMALL | {"input_scale": 1e-9}
    document = {"kind": "forecast", "data": data, "reservoir": deaf, "test_steps": 100}
    trial, state = trained(document, tables)
    model = trial.model(state, "test")
    errors = model.about["forecast_rmse"]
    assert errors[0][0] < 1.05 * trial.baselines(state)["linear"]["rmse"] < 0.4
    assert trial.score(state, "test")["rmse"] > 1
    misses = [model.forecast(5, values[: at - 4])[-1] - values[at] for at in range(900, 1000)]
    assert rmse(misses) == pytest.approx(errors[4][0])


def test_a_model_from_an_unconfirmed_sweep_holds_no_test_errors():
    data, tables = dataset(sensor(600))
    trial, state = trained({"kind": "forecast", "data": data, "reservoir": SMALL}, tables)
    assert "forecast_rmse" in trial.model(state, "test").about
    assert "forecast_rmse" not in trial.model(state, "validation").about


def test_test_data_does_not_reach_the_leads():
    values = sensor(1000)
    spoilt = np.vstack([values[:900], values[900:][::-1] + 5])
    first, second = (Model.from_bytes(exported(each, test_steps=100)) for each in (values, spoilt))
    for one, other in zip(first.direct, second.direct, strict=True):
        np.testing.assert_array_equal(one, other)


def test_a_chaotic_series_with_no_noise_is_still_run_free():
    values = flow_of("lorenz63").sample(np.random.default_rng(0), 3100, 0.02)
    reservoir = {"units": 100, "spectral_radius": 0.01, "input_scale": 0.2, "bias_scale": 1}
    options = {"reservoir": reservoir | {"leak_rate": 1}, "readout": {"regularization": 1e-16}}
    model = Model.from_bytes(exported(values[:3000], **options))
    assert model.max_horizon == 1
    np.testing.assert_allclose(model.forecast(100), values[3000:], atol=0.1)


def test_a_runaway_is_refused_with_its_step():
    model = Model.from_bytes(exported(sensor(400)))
    # Each lead is twice the newest input, so each stride doubles the last.
    model.direct.weights[:], model.direct.scored[:] = 0, False
    model.direct.weights[:, 0, 0] = 2
    model.window = np.ones_like(model.window)
    sane = 2 * model.max_horizon
    assert model.forecast(sane).shape == (sane, 1)
    with pytest.raises(InputError, match=f"runs away at step {sane + 1},.*at most {sane} steps"):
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
