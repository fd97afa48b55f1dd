"""`regularization: auto` beside the same trial with each penalty given."""

import numpy as np
import pytest

from resweep_core.errors import InputError
from resweep_core.evaluate import evaluate
from resweep_core.models.base import Model
from resweep_core.models.ridge import Ridge
from resweep_core.search.driver import run_sweep
from resweep_core.search.parsing import parse_spec

PENALTY = "readout.regularization"
SIZES = {"washout": 50, "train_steps": 300, "validation_steps": 300, "test_steps": 100}
LORENZ = {"kind": "forecast", "data": {"system": "lorenz63"}, **SIZES}
EXPERIMENTS = {
    "nearly linear": {"kind": "narma", **SIZES, "reservoir": {"units": 60, "input_scale": 1e-4}},
    "overfitting": {"kind": "narma", **SIZES, "reservoir": {"units": 200, "input_scale": 1}},
    "polynomials": LORENZ | {"reservoir": None, "ngrc": {"degree": 3}, "horizon": 10},
    "local": LORENZ | {"reservoir": {"units": 30, "local": {"neighbours": 1}}, "horizon": 5},
}


def test_the_path_holds_the_closed_form_of_each_penalty():
    rng = np.random.default_rng(0)
    features, targets = rng.normal(size=(40, 6)) * np.logspace(0, -3, 6), rng.normal(size=(40, 2))
    targets[:5, 1] = np.nan
    ridge = Ridge(6, [np.array([0]), np.array([1])], use_qr=True)
    ridge.add(features, targets)
    penalties, weights = ridge.path()
    squares = np.linalg.svd(features, compute_uv=False) ** 2
    assert penalties[-1] < squares[-1] / 5 < squares[0] < penalties[0]
    for penalty, own in zip(penalties, weights, strict=True):
        for column, first in enumerate((0, 5)):
            x, y = features[first:], targets[first:, column]
            wanted = np.linalg.solve(x.T @ x + penalty * np.eye(6), x.T @ y)
            np.testing.assert_allclose(own[column], wanted, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize(("rows", "columns"), [(300, 150), (20, 40), (5, 1)])
def test_the_path_fits_as_single_solves_do_where_digits_are_scarce(rows, columns):
    rng = np.random.default_rng(0)
    mixing = np.linalg.qr(rng.normal(size=(columns, columns)))[0]
    features = rng.normal(size=(rows, columns)) * np.logspace(0, -12, columns) @ mixing
    ridge = Ridge(columns, 3, use_qr=True)
    ridge.add(features, rng.normal(size=(rows, 3)))
    for penalty, weights in zip(*ridge.path(), strict=True):
        if penalty >= 1e-20:
            wanted = features @ ridge.solve(penalty).T
            np.testing.assert_allclose(features @ weights.T, wanted, atol=1e-4)


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_it_scores_as_the_best_penalty_does(name):
    def nmse(penalty):
        return evaluate(EXPERIMENTS[name] | {"readout": {"regularization": penalty}})["nmse"]

    scores = [nmse(10.0**power) for power in range(-28, 4)]
    assert nmse("auto") == pytest.approx(min(scores), rel=0.03)
    assert min(scores[0], scores[-1]) > min(scores) or name == "polynomials"


def test_the_model_records_the_penalty_that_was_scored():
    experiment = EXPERIMENTS["overfitting"] | {"readout": {"regularization": "auto"}}
    sweep = run_sweep(parse_spec({"experiment": experiment, "seeds": 1, "confirm": None}))
    penalty = Model.from_bytes(sweep.model).about["regularization"]
    again = evaluate(experiment | {"readout": {"regularization": penalty}})
    assert again["nmse"] == pytest.approx(sweep.candidates[0].score, rel=1e-6)


def test_it_scores_the_same_beside_given_penalties_and_after_a_stage():
    experiment = EXPERIMENTS["nearly linear"] | {"train_steps": 1600}
    space = {PENALTY: {"values": [1e-20, "auto"]}}
    search = {"sampler": "grid", "discard": {"stages": 2, "keep": 1}}
    spec = {"experiment": experiment, "space": space, "search": search, "seeds": 1, "confirm": None}
    for candidate in run_sweep(parse_spec(spec)).candidates.values():
        readout = {"regularization": candidate.params[PENALTY]}
        assert candidate.stage_scores[1] == evaluate(experiment | {"readout": readout})["nmse"]


def test_with_feedback_the_default_space_searches_for_the_penalty():
    experiment = {"kind": "narma", **SIZES, "reservoir": {"units": 60, "feedback_scale": 0.001}}
    assert parse_spec({"experiment": experiment, "space": "auto"}).subspaces[0][PENALTY].log
    assert evaluate(experiment | {"readout": {"regularization": "auto"}})["nmse"] < 0.25


def test_force_refuses_it():
    with pytest.raises(InputError, match=r"readout\.regularization: FORCE needs a number"):
        evaluate({"kind": "narma", "readout": {"method": "force", "regularization": "auto"}})
