"""The estimators, by scikit-learn's own checks and in its own tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from resweep.sklearn import ReservoirClassifier, ReservoirRegressor, ReservoirTransformer
from tests.classification.cases import tones

SMALL = {"units": 30, "density": 0.3, "candidates": 16, "random_state": 0}
UNTUNED = SMALL | {"spectral_radius": 0.1, "input_scale": 0.1, "bias_scale": 0.1}
UNTUNED |= {"leak_rate": 1, "regularization": 0.01}
NEED_INDEPENDENT_ROWS = {
    "check_methods_sample_order_invariance": "the output depends on the order of the steps",
    "check_methods_subset_invariance": "the output depends on the earlier steps",
}

INPUTS = np.random.default_rng(0).uniform(-1, 1, (600, 1))
DELAYED = np.roll(INPUTS[:, 0], 3)


@parametrize_with_checks(
    [
        ReservoirClassifier(units=128),
        ReservoirRegressor(**UNTUNED),
        ReservoirTransformer(**UNTUNED),
    ],
    expected_failed_checks=lambda each: {} if hasattr(each, "dilation") else NEED_INDEPENDENT_ROWS,
)
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


def test_a_classifier_of_unequal_cases_works_in_the_usual_tools():
    cases, labels = tones(["x", "y", "z"])
    classifier = ReservoirClassifier(units=768, random_state=0)
    assert cross_val_score(classifier, cases, labels, cv=3).min() > 0.9
    first_channel = FunctionTransformer(lambda cases: [case[0] for case in cases])
    grid = {"reservoirclassifier__dilation": np.array([0.0, 0.2])}
    search = GridSearchCV(make_pipeline(first_channel, classifier), grid, cv=2).fit(cases, labels)
    assert search.score(*tones(["x", "y", "z"], seed=1)) > 0.9


def test_groups_keep_the_validation_honest():
    random, people = np.random.default_rng(0), np.arange(240) // 4
    cases = random.normal(size=(60, 2, 30))[people] + random.normal(0, 0.05, (240, 2, 30))
    classifier = ReservoirClassifier(units=256, random_state=0)
    assert classifier.fit(cases, people % 2).best_score_ > 0.95
    assert classifier.fit(cases, people % 2, groups=people).best_score_ < 0.76


def test_a_regressor_goes_on_from_its_training_data_at_every_call():
    regressor = ReservoirRegressor(**SMALL, leak_rate=1).fit(INPUTS[:500], DELAYED[:500])
    assert set(regressor.best_params_) == {
        "spectral_radius",
        "input_scale",
        "bias_scale",
        "regularization",
    }
    for _ in range(2):
        np.testing.assert_allclose(regressor.predict(INPUTS[500:]), DELAYED[500:], atol=0.02)
    pipeline = make_pipeline(StandardScaler(), regressor)
    assert cross_val_score(pipeline, INPUTS, DELAYED, cv=TimeSeriesSplit(2)).min() > 0.99


def test_a_regressor_with_nothing_to_tune_still_chooses_its_penalty():
    scales = {"spectral_radius": 0.5, "input_scale": 0.1, "bias_scale": 0.1, "leak_rate": 1}
    regressor = ReservoirRegressor(**SMALL, **scales, regularization="auto")
    noise = np.random.default_rng(1).normal(size=DELAYED.shape)
    clean, noisy = (
        regressor.fit(INPUTS, y).model_.about["regularization"] for y in (DELAYED, noise)
    )
    assert clean < 1e-3 < noisy


def test_a_transformer_gives_a_linear_model_memory():
    pipeline = make_pipeline(ReservoirTransformer(**SMALL, leak_rate=1), Ridge(1e-9))
    search = GridSearchCV(pipeline, {"reservoirtransformer__spectral_radius": [0.001, 0.7]}, cv=2)
    assert search.fit(INPUTS, DELAYED).best_score_ > 0.9
    assert search.best_params_ == {"reservoirtransformer__spectral_radius": 0.7}
    alone = ReservoirTransformer(**SMALL).set_output(transform="pandas")
    assert alone.fit_transform(np.sin(np.arange(200.0))[:, None]).shape == (200, 30)


def test_a_transformer_starts_with_no_transient():
    transformer = ReservoirTransformer(**UNTUNED | {"input_scale": 1e-3, "leak_rate": 0.1})
    states = transformer.fit_transform(INPUTS)
    assert np.abs((states - states.mean(axis=0)) / states.std(axis=0)).max() < 5


def test_cases_may_be_a_series_of_arrays():
    cases, labels = tones("ab", 20)
    classifier = ReservoirClassifier(units=256, random_state=0).fit(pd.Series(cases), labels)
    assert classifier.predict(pd.Series(cases)).tolist() == labels


def test_no_number_is_taken_for_a_marker_of_missing_values():
    inputs = np.where(INPUTS > 0.9, -999, np.abs(INPUTS))
    assert ReservoirRegressor(**SMALL).fit(inputs, inputs).score(inputs, inputs) > 0.99


@pytest.mark.parametrize(
    ("estimator", "method", "data"),
    [
        (
            ReservoirClassifier(units=128, dilation=None, candidates=4),
            "predict_proba",
            tones("ab", 300),
        ),
        (ReservoirRegressor(**SMALL), "predict", (INPUTS, DELAYED)),
        (ReservoirTransformer(**SMALL), "transform", (INPUTS, DELAYED > 0)),
    ],
)
def test_threads_and_pickling_change_nothing_and_no_file_is_written(
    estimator, method, data, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RESWEEP_HOME", str(tmp_path))
    one = clone(estimator).set_params(random_state=1).fit(*data)
    two = pickle.loads(pickle.dumps(clone(one).set_params(n_jobs=2).fit(*data)))
    np.testing.assert_array_equal(getattr(one, method)(data[0]), getattr(two, method)(data[0]))
    assert not list(tmp_path.iterdir())


def test_a_bad_parameter_is_named():
    with pytest.raises(ValueError, match="leak_rate"):
        ReservoirRegressor(leak_rate=2).fit(INPUTS, DELAYED)
