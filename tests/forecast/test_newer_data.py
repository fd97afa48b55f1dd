"""What a direct forecaster does with data that comes after its own."""

import numpy as np
import pytest

from resweep_core.errors import InputError
from resweep_core.models.base import Model
from tests.forecast.tuning import daily, dated, noise, tuned, weekly

FRAME = dated("h", temperature=15 + 6 * daily(1400) + noise(1400, 0.3))
OLD, NEW = FRAME[:1200], FRAME[1200:]


@pytest.fixture(scope="module")
def content():
    return tuned(OLD, steps=24).to_bytes()


@pytest.fixture
def model(content):
    return Model.from_bytes(content)


def test_data_like_the_old_gets_its_test_error_and_no_remark(model):
    [note] = model.labelled(NEW, steps=24).notes
    assert note.startswith("Error of temperature on test data")


def test_missing_newest_readings_are_remarked_on(model):
    stale = NEW.assign(temperature=NEW.temperature.where(NEW.index < 1400 - 78))
    found = model.labelled(stale, steps=24)
    assert any("newest 78 readings of temperature are missing" in note for note in found.notes)
    np.testing.assert_allclose(found.values[:, 0], 15 + 6 * daily(1424)[1400:], atol=1)


def test_missing_newest_readings_of_a_random_walk_widen_the_interval_with_their_root():
    frame = dated("h", y=1000 + np.cumsum(noise(3000)))
    model = tuned(frame[:2800], search=False, steps=12)
    stale = frame.assign(y=frame.y.where(frame.index < 3000 - 78))
    _, lower, upper = model.labelled(stale, steps=12, level=80).values[0]
    assert (upper - lower) / 2 == pytest.approx(1.2816 * np.sqrt(79), rel=0.3)


@pytest.mark.parametrize("rows", [slice(0, 200), slice(0, 3), slice(100, 200)])
def test_another_unit_is_remarked_on_in_place_of_the_test_error(model, rows):
    notes = model.labelled(NEW.assign(temperature=NEW.temperature * 1.8 + 32)[rows], steps=24).notes
    assert any("test errors do not hold" in note for note in notes)
    assert not any(note.startswith("Error of") for note in notes)


def test_an_update_is_the_same_from_the_new_rows_or_the_whole_file(model, content):
    whole = Model.from_bytes(content).update(FRAME).labelled(steps=24, level=80)
    found = Model.from_bytes(model.update(NEW).to_bytes()).labelled(steps=24, level=80)
    np.testing.assert_array_equal(found.values, whole.values)
    assert found.stamps()[0].startswith("2022-03-02 08:00")
    fed = Model.from_bytes(content).forecast(24, NEW)
    assert 0 < np.abs(found.values[:, :1] - fed).max() < 0.5


def test_a_refused_update_leaves_the_model_as_it_was(model):
    before = model.forecast(5)
    with pytest.raises(InputError, match="temperature"):
        model.update(NEW.rename(columns={"temperature": "a"}).assign(b=1))
    np.testing.assert_array_equal(model.forecast(5), before)


def test_spikes_are_detected_and_the_readings_after_them_are_not(model):
    spiked = NEW.copy()
    spiked.loc[[1250, 1333], "temperature"] += [4, -30]
    found = model.detect(spiked, 99.9).dataframe()
    assert list(found.index) == list(spiked.time[[1250, 1333]])
    np.testing.assert_allclose(found.temperature_expected, NEW.temperature[[1250, 1333]], atol=1)


def test_a_chance_outlier_in_smooth_data_causes_no_others():
    frame = dated("h", y=np.sin(0.2 * np.arange(3000)) + noise(3000, 0.001))
    model = tuned(frame[:1000], search=False, steps=3)
    assert len(model.detect(frame[1000:], 95).values) < 0.08 * 2000


def test_too_many_windows_are_refused(model):
    with pytest.raises(InputError, match="room for 46 windows of 24 steps"):
        model.backtest(OLD, 47)


def test_the_states_are_those_that_predict_passes_through(model):
    members = model.forecaster.recipe.members
    whole = model.states(NEW)
    assert whole.shape == (200, sum(each.reservoir.units for each in members))
    assert model.weights["0.recurrent"].shape == (members[0].reservoir.units,) * 2
    model.predict(NEW[:120])
    np.testing.assert_allclose(model.states(NEW[120:]), whole[120:], atol=1e-9)


def test_a_model_at_rest_has_forgotten_its_history(model):
    before, other = model.forecast(3), Model.from_bytes(model.to_bytes())
    other.predict(NEW[:50].assign(temperature=99.0))
    for each in (model, other):
        each.reset(to="rest")
    saved = Model.from_bytes(other.to_bytes())
    np.testing.assert_array_equal(saved.forecast(3, NEW), model.forecast(3, NEW))
    with pytest.raises(InputError, match="at rest needs a history"):
        saved.forecast(3)
    saved.reset()
    np.testing.assert_array_equal(saved.forecast(3), before)


def test_the_forecast_and_its_interval_follow_a_collapse_of_the_level():
    y = (30 + 3 * weekly(700)) * np.exp(noise(700, 0.05))
    y[620:] = 2 * np.exp(noise(80, 0.05))
    frame = dated(y=y)
    model = tuned(frame[:600], steps=14)
    found = model.labelled(frame[:655], steps=14, level=80).values
    np.testing.assert_allclose(found[:, 0], 2, atol=0.4)
    assert (found[:, 1] <= 2).all()
    assert (found[:, 2] >= 2).all()


def test_data_with_no_step_to_check_gives_an_empty_table(model):
    assert model.detect(OLD[:1]).dataframe().empty
    assert model.labelled(OLD[-5:]).dataframe().empty
