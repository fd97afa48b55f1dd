import numpy as np
import pytest

from resweep_core.kernels.householder import absorb
from resweep_core.kernels.symmetric import padded
from resweep_core.models.esn.network import uniform_weights
from resweep_core.models.ridge import Ridge, needs_qr
from resweep_core.randomness import TrialSeed
from tests.core.equations import ridge_by_svd, run_force, run_reservoir, with_intercept
from tests.core.trials import dense_weights, metrics, trained

FORCE = {"method": "force", "rate": 0.4, "regularization": 1.5, "intercept": False}


def narma(readout, **reservoir):
    return {
        "kind": "narma",
        "washout": 0,
        "train_steps": 700,
        "validation_steps": 300,
        "normalize": False,
        "reservoir": {"units": 45, "density": 0.2, "input_scale": 0.5, **reservoir},
        "readout": readout,
    }


@pytest.mark.parametrize("feedback_scale", [0, 0.5])
def test_force_follows_its_equations(feedback_scale):
    trial, state = trained(narma(FORCE, feedback_scale=feedback_scale, leak_rate=0.8))
    inputs, targets = trial.esn.data.inputs[:700], trial.esn.data.targets[:700]
    expected, _ = run_force(dense_weights(trial.esn.learner.drawn), inputs, targets, 1.5, 0.4, 0.8)
    np.testing.assert_allclose(trial.esn.readout(state), expected, rtol=0, atol=1e-11)


def test_recurrent_weights_follow_the_error():
    trial, state = trained(narma({**FORCE, "recurrent_rate": 0.3}))
    inputs, targets = trial.esn.data.inputs[:700], trial.esn.data.targets[:700]
    mixing = 0.3 * uniform_weights(TrialSeed(0), "feedback weights", 45, 1)
    before = dense_weights(trial.esn.learner.drawn)
    readout, recurrent = run_force(before, inputs, targets, 1.5, 0.4, mixing=mixing)
    after = dense_weights(trial.esn.learner.network(state.learned))[0]
    assert np.abs(after - before[0]).max() > 1e-3
    np.testing.assert_allclose(after, recurrent, rtol=0, atol=1e-10)
    np.testing.assert_allclose(trial.esn.readout(state), readout, rtol=0, atol=1e-10)


def test_force_at_full_rate_ends_at_the_ridge_solution():
    force, ridge = (
        trial.esn.readout(state)
        for method in ("force", "ridge")
        for trial, state in [trained(narma({"method": method, "regularization": 0.1}))]
    )
    np.testing.assert_allclose(force, ridge, rtol=0, atol=1e-10)


def test_ridge_with_feedback_trains_on_the_target_and_is_scored_on_its_own_output():
    trial, state = trained(narma({"regularization": 1e-3}, feedback_scale=0.3))
    recurrent, w_in, w_fb, bias = weights = dense_weights(trial.esn.learner.drawn)
    inputs, targets = trial.esn.data.inputs, trial.esn.data.targets
    states = run_reservoir(weights, inputs[:700], fed_back=np.vstack([[0.0], targets[:699]]))
    readout = ridge_by_svd(with_intercept(states), targets[:700], 1e-3)
    rates, errors = states[-1], []
    for x, target in zip(inputs[700:1000], targets[700:1000], strict=True):
        rates = np.tanh(recurrent @ rates + w_in @ x + w_fb @ readout @ [*rates, 1] + bias)
        errors.append((readout @ [*rates, 1] - target)[0])
    scored = trial.score(state, "validation")
    assert scored["summed_error"] == pytest.approx(np.abs(errors).sum(), rel=1e-7)
    assert scored["nmse"] == pytest.approx(np.mean(np.square(errors)) / targets[700:1000].var())


@pytest.mark.parametrize("penalty", [10.0**power for power in (0, -4, -8, -9, -12, -16, -20, -24)])
def test_ridge_matches_the_svd_at_every_regularization(penalty):
    reservoir = {"units": 100, "spectral_radius": 0.8, "input_scale": 1e-3, "bias_scale": 0.2}
    document = {"kind": "narma", "train_steps": 2000, "reservoir": reservoir}
    trial, state = trained({**document, "readout": {"regularization": penalty}})
    series = trial.esn.data
    features = with_intercept(
        run_reservoir(dense_weights(trial.esn.learner.drawn), series.inputs[:4500])
    )
    readout = ridge_by_svd(features[500:2500], series.targets[500:2500], penalty)
    errors = features[2500:] @ readout.T - series.targets[2500:4500]
    expected = np.mean(errors**2) / series.targets[2500:4500].var()
    assert trial.score(state, "validation")["nmse"] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("penalty", "weight"), [(0, 1), (1, 28 / 29)])
def test_ridge_on_collinear_features(penalty, weight):
    ridge = Ridge(2, 1, needs_qr(penalty, 3, 2))
    ridge.add(np.array([[1.0, 1], [2, 2], [3, 3]]), np.array([[2.0], [4], [6]]))
    np.testing.assert_allclose(ridge.solve(penalty), [[weight, weight]])


@pytest.mark.parametrize("readout", [FORCE, {}])
def test_feedback_changes_the_score_and_zero_turns_it_off(readout):
    scores = [metrics(narma(readout, feedback_scale=scale))["nmse"] for scale in (0, 0.5, 1)]
    assert len(set(scores)) == 3
    assert scores[0] == metrics(narma(readout))["nmse"]


def test_state_noise_has_the_stated_size_and_only_in_training():
    trial, state = trained(narma({}, gain=0, input_scale=0, bias_scale=0, state_noise=0.01))
    gram = state.ridge._groups[0][1].gram
    assert np.sqrt(np.diag(gram)[:45].mean() / 700) == pytest.approx(0.01, rel=0.02)
    assert np.ptp(trial.trace(state, "validation").panels[0].lines[1].values) == 0


@pytest.mark.parametrize(("features", "targets"), [(1, 1), (5, 3), (8, 8), (13, 20), (70, 1)])
def test_the_streamed_factor_is_numpys_up_to_the_signs_of_its_rows(features, targets):
    rows = np.random.default_rng(features).normal(size=(391, features + targets))
    factor = np.zeros((features, padded(features + targets)))
    for block in np.split(rows, [1, 4, 260]):
        absorb(factor, block[:, :features], block[:, features:])
    expected = np.linalg.qr(rows, mode="r")[:features]
    signs = np.sign(np.diag(expected) * np.diag(factor))[:, None]
    np.testing.assert_allclose(signs * factor[:, : features + targets], expected, atol=1e-12)
