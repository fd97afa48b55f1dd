"""Where newer data joins a model's series, and the times of what comes out."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from resweep_core.errors import InputError
from resweep_core.io.reading import read_data
from resweep_core.models.base import Model, load_model
from tests.core.trials import trained
from tests.data.tables import describe, next_times, select
from tests.data.test_many_series import model_of

HOURS = np.arange(1400)
LOAD = 5 + np.random.default_rng(0).normal(0, 1, HOURS.size)
ALL = pd.DataFrame(
    {"when": pd.date_range("2026-03-01", periods=HOURS.size, freq="h"), "load": LOAD}
).assign(temp=30 + 4 * np.sin(HOURS * np.pi / 12) + LOAD)
END = 800
NEW = ALL[END : END + 40]


def tuned(**fields):
    table = read_data(ALL[:END])
    document = {"kind": "forecast", "data": {"dataset": table.id}, "reservoir": {"units": 20}}
    trial, state = trained(document | {"columns": ["temp"], **fields}, {table.id: table})
    return trial.model(state, "test")


@pytest.fixture(scope="module")
def model():
    return tuned(horizon=3)


def test_each_row_has_the_time_that_it_is_for(model):
    np.testing.assert_array_equal(model.labelled(steps=5).times, ALL.when[END : END + 5])
    np.testing.assert_array_equal(model.labelled(NEW).times, ALL.when[END + 3 : END + 43])
    for history in (NEW, NEW.temp.to_numpy()):
        frame = model.labelled(history, steps=2).dataframe()
        assert list(frame.index) == list(ALL.when[END + 40 : END + 42])


def test_the_time_moves_with_predict_and_is_saved_and_reset(model):
    moved = Model.from_bytes(model.to_bytes())
    moved.predict(NEW)
    assert Model.from_bytes(moved.to_bytes()).labelled(steps=1).times[0] == ALL.when[END + 40]
    moved.reset()
    assert moved.labelled(steps=1).times[0] == ALL.when[END]


@pytest.mark.parametrize(
    ("frequency", "following"),
    [
        ("MS", ["2026-01-01", "2026-02-01"]),
        ("ME", ["2026-01-31", "2026-02-28"]),
        ("YS", ["2048-01-01", "2049-01-01"]),
        ("B", ["2024-02-02", "2024-02-05"]),
    ],
)
def test_months_and_working_days_follow_the_calendar(frequency, following):
    times = pd.date_range("2024-01-01", periods=24, freq=frequency)
    assert next_times(select(read_data(pd.Series(LOAD[:24], times)))) == following


@pytest.mark.parametrize(
    "history",
    [
        NEW[::-1],
        NEW.rename(columns=str.upper),
        NEW.set_index("when").temp,
        NEW.set_index("when").temp.rename(None),
        ALL[END - 10 : END + 40],
        ALL[: END + 40],
    ],
)
def test_the_same_readings_give_the_same_forecast_however_they_come(model, history):
    np.testing.assert_array_equal(
        model.forecast(9, history), model.forecast(9, NEW.temp.to_numpy())
    )


@pytest.mark.parametrize("skipped", [[0, 1], [35, 36, 37]])
def test_skipped_times_are_missing_steps_in_a_frame_and_in_a_file(model, skipped, tmp_path):
    values, frame = NEW.temp.to_numpy(copy=True), NEW.drop(NEW.index[skipped])
    values[skipped] = np.nan
    frame.to_csv(tmp_path / "new.csv", index=False)
    for history in (frame, tmp_path / "new.csv"):
        np.testing.assert_allclose(model.forecast(9, history), model.forecast(9, values))


def test_long_data_may_lie_anywhere_in_time(model):
    found = model.labelled(ALL[1000:1300], steps=24)
    assert found.times[0] == ALL.when[1300]
    np.testing.assert_allclose(found.values, model.forecast(24, ALL[END:1300]), atol=1e-6)
    assert len(model.labelled(ALL[:END]).values) == END


@pytest.mark.parametrize(
    ("history", "cause"),
    [
        (ALL[1000:1012], "Give the rows from 2026-04-03T08:00:00 on"),
        (ALL[100:112], "starts at 2026-03-05T04:00:00"),
        (NEW.assign(when=NEW.when + pd.Timedelta("30min")), "starts at 2026-04-03T08:30:00"),
        (NEW.set_index("when").resample("15min").ffill(), "15 minutes apart.* 1 hour apart"),
        (NEW[::2], "2 hours apart"),
        (NEW.load, "no column 'temp'"),
        (NEW.assign(temp=NEW.temp.mask(NEW.index == END + 5, -200)), "looks like a marker"),
    ],
)
def test_data_that_does_not_fit_is_refused_with_the_cause(model, history, cause):
    with pytest.raises(InputError, match=cause):
        model.forecast(3, history)


def test_a_forecast_tells_of_missing_readings(model):
    notes = model.labelled(NEW.assign(temp=NEW.temp[:30]), steps=3).notes
    assert "The newest 10 readings of temp are missing" in " ".join(notes)


def test_a_future_is_aligned_by_its_times():
    model = tuned(inputs=["load"])
    expected = model.forecast(9, future=LOAD[END:])
    np.testing.assert_array_equal(model.forecast(9, future=ALL[END - 7 :]), expected)
    with pytest.raises(InputError, match=r"future: .*must cover the steps from 2026-04-03T08"):
        model.forecast(9, future=ALL[END + 10 :])


def test_a_marker_in_many_columns_is_told_once():
    frame = pd.DataFrame(dict.fromkeys("abc", np.r_[LOAD[:50], -200]))
    (note,) = describe(read_data(frame))["notes"]
    assert "likewise 'b', 'c'" in note


def test_the_28th_of_february_is_not_taken_for_the_end_of_each_month():
    dates = pd.date_range("2020-01-01", "2023-02-01", freq="MS") + pd.Timedelta(days=27)
    table = read_data(pd.DataFrame({"when": dates, "x": np.sin(np.arange(38))}))
    assert next_times(select(table), 1) == ["2023-03-28"]


def test_working_days_that_are_given_again_are_not_fed_twice():
    days = pd.bdate_range(end="2024-06-19", periods=600)
    frame = pd.DataFrame({"x": 10.0 * (days.day_of_week + 1)}, days)
    model, _ = model_of(frame)
    for history in (None, frame[-3:]):
        found = model.labelled(history, steps=4)
        assert found.values[:, 0] == pytest.approx([40, 50, 10, 20], abs=0.1)
        assert found.stamps() == ["2024-06-20", "2024-06-21", "2024-06-24", "2024-06-25"]
    weekend = pd.DataFrame({"x": 1.0}, pd.date_range("2024-06-20", periods=3))
    with pytest.raises(InputError, match="row 2 is not on the model's calendar"):
        model.forecast(1, weekend)


def test_newer_data_in_another_zone_or_in_none_joins_at_the_same_moment():
    frame = pd.DataFrame({"x": LOAD}, ALL.when.dt.tz_localize("Asia/Tokyo"))
    model, new = model_of(frame[:END])[0], frame[END - 2 : END + 5]
    for history in (new, new.tz_convert("America/Chicago"), new.tz_localize(None)):
        found = model.labelled(history, steps=1)
        assert found.stamps() == [frame.index[END + 5].isoformat()]
        np.testing.assert_array_equal(found.values, model.forecast(1, LOAD[END : END + 5]))


def test_a_few_new_dates_are_read_in_the_order_of_the_training_file(tmp_path):
    days = pd.date_range(end="2024-03-01", periods=300).strftime("%m/%d/%Y")
    model, _ = model_of(pd.DataFrame({"day": days, "x": LOAD[:300]}))
    (tmp_path / "new.csv").write_text("day,x\n03/02/2024,5.5\n03/03/2024,4\n")
    assert model.labelled(tmp_path / "new.csv", steps=1).stamps() == ["03/04/2024"]


@pytest.mark.parametrize(
    ("end", "interval", "latest_day", "following"),
    [
        ("2024-02-29T06:00", 2_629_746, 31, ["2024-03-31T06:00:00", "2024-04-30T06:00:00"]),
        ("2023-02-28", 2_629_746, 28, ["2023-03-28", "2023-04-28"]),
        ("2024-01-01", 3 * 2_629_746, 1, ["2024-04-01", "2024-07-01"]),
        ("2024-01-01T23:00", 3600, 31, ["2024-01-02T00:00:00", "2024-01-02T01:00:00"]),
    ],
)
def test_a_model_file_of_version_1_goes_on_at_its_own_times(
    end, interval, latest_day, following, tmp_path
):
    arrays = dict(np.load(Path(__file__).parents[1] / "store/released/0.1.0/model.npz"))
    header, end = json.loads(arrays["header"].item()), pd.Timestamp(end).timestamp()
    header["about"]["timing"] = {"end": end, "interval": interval, "latest_day": latest_day}
    np.savez(tmp_path / "model.npz", **arrays | {"header": json.dumps(header)})
    assert load_model(tmp_path / "model.npz").labelled(steps=2).stamps() == following
