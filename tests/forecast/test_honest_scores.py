"""No score, interval or backtest of the direct forecaster sees what it forecasts."""

import numpy as np
import pandas as pd
import pytest

from resweep_core.io.reading import read_table
from resweep_core.kinds.forecast import Forecast
from resweep_core.randomness import TrialSeed
from tests.forecast.tuning import daily, dated, noise, swept, tuned, weekly

Y = 30 + weekly(400) + np.cumsum(noise(400, 0.3))


def finished(frame, **fields):
    table = read_table(frame.to_csv(index=False).encode())
    experiment = Forecast(kind="forecast", data={"dataset": table.id}, **fields)
    trial = experiment.trial(TrialSeed(0), {table.id: table})
    trial.advance(state := trial.start(), 10**9)
    return trial, state


def test_the_search_does_not_see_the_test_part():
    changed = np.append(Y[:-40], 500 * noise(40))
    first, second = (swept(dated(y=y), steps=7).candidates for y in (Y, changed))
    assert len(first) == len(second) == 9
    for id, candidate in first.items():
        assert (candidate.params, candidate.score) == (second[id].params, second[id].score)


@pytest.mark.parametrize("transform", ["none", "log"])
@pytest.mark.parametrize("level", ["adaptive", "long"])
def test_a_prediction_uses_no_later_reading(transform, level):
    frame = dated(y=Y, x=noise(400, seed=3))
    frame.loc[[50, 320, 321], "y"] = np.nan
    settings = {"transform": transform, "level": level, "median_seasons": 5}
    model = tuned(frame[:300], search=False, columns="y", inputs="x", steps=7, forecaster=settings)
    whole = model.labelled(frame[300:], level=80).values
    for rows in (1, 21, 60):
        first = model.labelled(frame[300 : 300 + rows], level=80).values
        np.testing.assert_allclose(first, whole[:rows], rtol=1e-9)


def test_a_backtest_window_uses_only_the_rows_before_its_cutoff():
    model = tuned(dated(y=Y), search=False, steps=7)
    changed = np.append(Y[:-14], 500 + noise(14))
    first, second = (model.backtest(dated(y=y), 3).dataframe() for y in (Y, changed))
    pd.testing.assert_frame_equal(first[:14].iloc[:, 1:], second[:14].iloc[:, 1:])
    assert second.y_forecast[14:].min() > 100
    np.testing.assert_allclose(first.y_actual, Y[-21:])
    np.testing.assert_allclose(first.y_seasonal_naive, Y[-28:-7])
    np.testing.assert_allclose(first.y_persistence, Y[-22:-1:7].repeat(7))
    np.testing.assert_allclose(first.y_mean[:7], Y[:-21].mean())


def test_the_metrics_follow_their_definitions():
    found = tuned(dated(y=Y), search=False, steps=7).backtest(windows=1)
    table = found.dataframe()
    actual, errors = table.y_actual, table.y_forecast - table.y_actual
    expected = {
        "mae": errors.abs().mean(),
        "rmse": np.sqrt((errors**2).mean()),
        "mase": errors.abs().mean() / np.abs(Y[7:-7] - Y[:-14]).mean(),
        "smape": (200 * errors.abs() / (actual + table.y_forecast)).mean(),
        "wape": errors.abs().sum() / actual.sum(),
        "bias": errors.mean(),
        "coverage_80": actual.between(table.y_lo_80, table.y_hi_80).mean(),
    }
    assert {name: found.summary["forecast"][name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("y", [noise(400), np.cumsum(noise(400)), weekly(400)])
def test_no_baseline_is_better_on_validation_data(y):
    # So many unpenalised features fit the noise.
    poor = {"forecaster": {"lags": 90, "adjust": 0}, "readout": {"regularization": 1e-9}}
    trial, state = finished(dated(y=y), steps=7, **poor)
    [held_out] = trial._held_out(state, "validation")
    best = min(map(held_out.windows.mase, held_out.baselines.values()))
    blend = trial.model(state, "validation").forecaster.ensembles[0].calibration.blend
    assert held_out.windows.mase(held_out.forecasts(blend).values) <= best + 1e-12
    assert trial.score(state, "validation")["mase"] > best


def test_no_lead_is_claimed_over_the_mean_of_noise():
    trial, state = finished(dated(y=noise(1500)), steps=7)
    baselines = trial.baselines(state)
    assert baselines["mean"]["p_value"] > 0.05
    assert baselines["persistence"]["p_value"] < 0.01


def test_intervals_cover_both_quiet_and_busy_hours():
    rate = 5 + 400 * np.maximum(daily(6000), 0)
    frame = dated("h", y=rate * np.exp(noise(6000, 0.2)))
    model = tuned(frame[:3000], steps=24)
    found = model.labelled(frame[3000:-1], level=[80, 95]).values
    actual = frame.y[3001:].to_numpy()[:, None]
    is_inside = (found[:, 1::2] <= actual) & (actual <= found[:, 2::2])
    for hours in (rate[3001:] == 5, rate[3001:] > 200):
        np.testing.assert_allclose(is_inside[hours].mean(axis=0), [0.8, 0.95], atol=0.07)


def test_the_intervals_of_a_random_walk_widen_with_the_root_of_the_lead():
    frame = dated("h", y=1000 + np.cumsum(noise(8000)))
    model = tuned(frame, search=False, steps=16)
    # The width at one origin follows its recent volatility, so several are averaged.
    tables = [model.labelled(frame[:end], steps=16, level=80) for end in range(4000, 8001, 400)]
    _, lower, upper = np.mean([each.values for each in tables], axis=0).T
    np.testing.assert_allclose((upper - lower) / 2, 1.2816 * np.sqrt(np.arange(1, 17)), rtol=0.2)


def test_a_series_that_is_held_out_whole_is_scored_in_its_own_naive_error():
    runs = pd.concat(dated(run=f"r{at}", y=50 + noise(200, seed=at)) for at in range(10))
    sweep = swept(runs, {"series": "run", "hold_out": "series"}, search=False, steps=7)
    # The mean of white noise errs by 1 / sqrt(2) of what seasonal naive does.
    assert sweep.verdict.test["mase"].mean == pytest.approx(0.5**0.5, rel=0.1)


def test_the_weights_of_an_average_use_no_later_reading():
    frame = dated(y=Y)
    model = tuned(frame[:300], steps=7)
    changed = frame.assign(y=np.append(Y[:340], 500 * noise(60)))
    first, second = (model.labelled(each[300:], level=80).values for each in (frame, changed))
    np.testing.assert_allclose(first[:40], second[:40], rtol=1e-9)
    np.testing.assert_allclose(first[39], model.labelled(frame[:340], steps=7, level=80).values[0])


def test_a_forecast_after_a_long_history_is_that_of_a_run_through_all_of_it():
    frame = dated("h", y=20 + 5 * daily(3000) + noise(3000))
    model = tuned(frame[:1000], search=False, steps=3, reservoir={"leak_rate": 0.5})
    through = model.labelled(frame[1000:]).values[-1]
    np.testing.assert_allclose(model.forecast(3, frame)[0], through, rtol=1e-12)
