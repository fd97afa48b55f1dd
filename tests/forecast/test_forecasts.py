"""The direct forecaster gives the right answer on series whose future is known."""

import numpy as np
import pandas as pd
import pytest

from resweep_core.errors import InputError
from tests.forecast.tuning import daily, dated, noise, swept, tuned, weekly

PROMOTION = (np.random.default_rng(1).random(714) < 0.25) * 1
SALES = dated(sales=100 + 50 * PROMOTION + noise(714, 2), promotion=PROMOTION)


@pytest.mark.parametrize(
    "fields",
    [
        {"known": ["promotion"], "steps": 14},
        {"inputs": ["promotion"], "steps": 14},
        {"inputs": ["promotion"], "horizon": 14},
    ],
)
def test_a_future_input_acts_on_its_own_step(fields):
    model = tuned(SALES[:700], columns=["sales"], **fields)
    forecast = model.forecast(14, future=SALES[700:][["time", "promotion"]])
    np.testing.assert_allclose(forecast[:, 0], 100 + 50 * PROMOTION[700:], atol=3)


def test_known_inputs_may_follow_the_last_reading_in_the_file():
    frame = SALES.assign(sales=SALES.sales.where(SALES.index < 700))
    forecast = tuned(frame, columns=["sales"], known=["promotion"], steps=14).forecast(14)
    np.testing.assert_allclose(forecast[:, 0], 100 + 50 * PROMOTION[700:], atol=3)


def test_a_forecast_without_its_known_inputs_names_them():
    model = tuned(SALES[:700], search=False, columns=["sales"], known=["promotion"], steps=14)
    with pytest.raises(InputError, match="next 14 values of promotion, from 2023-12-04"):
        model.forecast(14)


def test_a_known_input_need_not_act_linearly():
    outside = np.random.default_rng(2).uniform(-5, 35, 914)
    truth = 200 + 4 * np.abs(outside - 15)
    frame = dated(load=truth + noise(914), outside=outside)
    model = tuned(frame[:900], columns=["load"], known=["outside"], steps=14)
    forecast = model.forecast(14, future=frame[900:][["time", "outside"]])
    np.testing.assert_allclose(forecast[:, 0], truth[900:], atol=5)


def test_predict_and_forecast_agree():
    frame = dated("h", y=50 + 20 * daily(1100) + noise(1100))
    model = tuned(frame[:1000], steps=24)
    predicted = model.labelled(frame[1000:])
    forecast = model.labelled(frame[1000:], steps=24)
    assert predicted.times[-1] == forecast.times[0]
    np.testing.assert_allclose(predicted.values[-1], forecast.values[0], rtol=1e-9)
    pieces = [model.predict(frame[1000:1040]), model.predict(frame[1040:])]
    np.testing.assert_allclose(np.vstack(pieces), predicted.values, rtol=1e-9)


def test_every_series_is_forecast_on_its_own_scale():
    sizes = {"a": 10_000, "b": 500, "c": 10, "d": 5}
    shops = [
        dated(sales=size * (1 + weekly(420) / 20 + noise(420, 0.02, size)), shop=shop)
        for shop, size in sizes.items()
    ]
    shops[-1] = shops[-1][-21:]
    found = tuned(pd.concat(shops), {"series": "shop"}, steps=7).labelled(steps=7)
    for shop, size in sizes.items():
        own = found.dataframe().loc[shop]
        assert own.index[0] == pd.Timestamp("2023-02-27")
        np.testing.assert_allclose(own.sales, size * (1 + weekly(7) / 20), rtol=0.06)
    quoted = [float(note.split(": ")[1][:-1]) for note in found.notes if note.startswith("Error")]
    np.testing.assert_allclose(quoted[:3], [200, 10, 0.2], rtol=0.5)


def test_the_newest_level_is_learned():
    frame = dated(y=np.where(np.arange(700) < 640, 20, 120) + noise(700, 2))
    np.testing.assert_allclose(tuned(frame, steps=14).forecast(14), 120, atol=5)


def test_a_season_is_found_without_dates():
    truth = 10 + np.resize(noise(11, 3, seed=5), 622)
    model = tuned(pd.DataFrame({"y": truth[:600] + noise(600, 0.2)}), steps=22)
    np.testing.assert_allclose(model.forecast(22)[:, 0], truth[600:], atol=0.4)


def test_counts_get_no_negative_forecast_or_bound():
    counts = np.random.default_rng(0).poisson(np.maximum(60 * daily(1500), 0.3))
    found = tuned(dated("h", count=counts), steps=24).labelled(steps=100, level=[80, 99])
    assert found.values.min() == 0
    assert found.values[:, 0].max() > 50


def test_sparse_demand_gets_a_model():
    sales = np.zeros(120)
    sales[[3, 9, 17, 25, 33, 41, 52, 60, 70, 115]] = [4, 2, 7, 1, 3, 5, 2, 6, 3, 4]
    found = tuned(dated("MS", "2015-01-01", sales=sales), steps=12).labelled(steps=12, level=99)
    assert 0 <= found.values[:, 0].min() <= found.values[:, 0].max() < 1
    assert found.values[:, 2].min() > 0


@pytest.mark.parametrize("value", [0.0, 7.5, -1e12])
def test_a_series_that_goes_still_stays_there(value):
    y = np.append(value + (abs(value) + 1) * noise(10, 0.1), np.full(290, value))
    forecast = tuned(dated(y=y), {"real": [value]}, steps=7).forecast(7)
    np.testing.assert_allclose(forecast, value, rtol=1e-3, atol=1e-3)


def test_the_unit_of_the_data_changes_nothing():
    y = 30 + weekly(300) + noise(300)
    small, large = (tuned(dated(y=y * unit), search=False, steps=7) for unit in (2.0**-30, 2.0**40))
    np.testing.assert_allclose(small.forecast(7) * 2.0**70, large.forecast(7), rtol=1e-6)


def test_any_number_of_steps_is_forecast():
    model = tuned(dated(y=30 + weekly(700) + noise(700, 0.2)), steps=7)
    found = model.labelled(steps=1000, level=80)
    np.testing.assert_allclose(found.values[:, 0], 30 + weekly(1000), atol=0.5)
    np.testing.assert_array_equal(found.values[:7, :1], model.forecast(7))
    assert "Past step 233 the forecast only repeats its last season." in found.notes


@pytest.mark.parametrize("reservoir", [None, {"units": 10, "layers": 2, "activation": "sin"}])
def test_the_reservoir_may_be_changed_or_left_out(reservoir):
    model = tuned(dated(y=30 + weekly(350) + noise(350, 0.2)), steps=7, reservoir=reservoir)
    np.testing.assert_allclose(model.forecast(7)[:, 0], 30 + weekly(7), atol=0.5)


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({"steps": 7, "horizon": 2}, "steps"),
        ({"steps": 95}, "steps"),
        ({"steps": 7, "free_run": 5}, "free_run"),
        ({"steps": 7, "ngrc": {}}, "ngrc"),
        ({"steps": 7, "method": "recursive"}, "steps"),
        ({"steps": 7, "season": 1}, "season"),
    ],
)
def test_a_bad_field_is_named(fields, path):
    with pytest.raises(InputError) as refusal:
        swept(dated(y=noise(100)), **fields)
    assert path in refusal.value.path


@pytest.mark.parametrize(
    ("freq", "rows", "steps"),
    [
        ("h", 400, 24),
        ("D", 200, 14),
        ("W", 200, 13),
        ("MS", 200, 12),
        ("QS", 200, 8),
        ("D", 80, 10),
    ],
)
def test_the_default_horizon_follows_from_the_season(freq, rows, steps):
    model = tuned(dated(freq, value=noise(rows)), search=False)
    assert len(model.about["forecast_rmse"]) == steps
