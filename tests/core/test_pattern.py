import numpy as np
import pytest

from resweep_core.kinds.pattern.episodes import fresh_activity
from resweep_core.randomness import TrialSeed
from tests.core.equations import ridge_by_svd, rls_step
from tests.core.trials import dense_weights, metrics, outcomes, trained

UNCOUPLED = {"kind": "pattern", "train_cycles": 0, "reservoir": {"gain": 0, "feedback_scale": 0}}
SMALL = {"kind": "pattern", "period": 10, "reservoir": {"units": 50, "density": 0.3}}


def euler(weights, potentials, pulse, fed_back):
    recurrent, w_in, w_fb, _ = weights
    drive = recurrent @ np.tanh(potentials) + w_in.sum(axis=1) * pulse + w_fb[:, 0] * fed_back
    return potentials + 0.1 * (drive - potentials)


def test_an_uncoupled_unit_forgets_at_the_rate_of_its_leak():
    assert metrics(UNCOUPLED)["conditional_lyapunov"] == pytest.approx(-1.053605, abs=1e-6)


@pytest.mark.parametrize("dt", [0.1, 0.05])
def test_the_noise_has_the_same_effect_at_any_step(dt):
    trial, state = trained(UNCOUPLED | {"noise_var": 1, "dt": dt, "period": 2})
    chunks = trial._generator(state).run_episodes(TrialSeed(0).stream("noise"), 8)
    settled = [rates.copy() for steps, rates, _ in chunks if 10 < steps.start * dt < 25]
    assert np.arctanh(settled).var() == pytest.approx(0.1 / (2 - dt), rel=0.02)


def test_training_ends_at_the_least_squares_readout_of_its_own_rates():
    trial, state = trained(SMALL | {"train_cycles": 2})
    weights = dense_weights(trial.learner.drawn)
    potentials = TrialSeed(0).stream("training", 0).standard_normal(50)
    readout, inverse, rows, errors = np.zeros(50), np.eye(50), [], []
    targets = np.sin(2 * np.pi * np.arange(1, 201) / 100)
    for j, target in enumerate(targets, 1):
        potentials = euler(weights, potentials, 0, readout @ np.tanh(potentials))
        rates = np.tanh(potentials)
        errors.append(target - readout @ rates)
        if j % 2 == 0:
            readout += errors[-1] * rls_step(inverse, rates)
            rows.append(rates)
    expected = ridge_by_svd(np.array(rows), targets[1::2, None], 1.0)
    np.testing.assert_allclose(state.learned.force.readout, expected, rtol=0, atol=1e-8)
    assert state.train_error == pytest.approx(np.sqrt(np.mean(np.square(errors[100:]))))


@pytest.mark.parametrize("task", ["periodic", "triggered"])
def test_episode_metrics_follow_their_definitions(task):
    trial, state = trained(SMALL | {"task": task, "train_cycles": 4, "episodes": 5, "rest": 3})
    weights, readout = dense_weights(trial.learner.drawn), state.learned.force.readout
    cycle = np.sin(2 * np.pi * np.arange(1, 101) / 100)
    cue, cycles, tail = (200, 3, 0) if task == "periodic" else (50, 1, 600)
    scored, teacher = slice(30 + cue, 30 + cue + 100 * cycles), [0, *cycle, *cycle]
    rng, rates = TrialSeed(0).stream("validation", 0), np.empty((5, scored.stop + tail, 50))
    for episode in rates:
        potentials = fresh_activity(rng, readout)[:50]
        for t in range(len(episode)):
            cued, fed_back = 30 <= t < 30 + cue, readout[0] @ np.tanh(potentials)
            if cued and task == "periodic":
                fed_back = teacher[t - 30]
            potentials = euler(weights, potentials, cued, fed_back)
            episode[t] = np.tanh(potentials)
    errors = np.sqrt(np.mean((rates[:, scored] @ readout[0] - np.tile(cycle, cycles)) ** 2, axis=1))
    variance = rates.var(axis=0, ddof=1).mean(axis=1)
    consistency = 1 - variance / np.mean(rates**2, axis=(0, 2))
    together = np.flatnonzero(np.sqrt(variance[30 : scored.stop]) <= 0.1)
    expected = {
        "error": errors.mean(),
        "error_sem": errors.std(ddof=1) / np.sqrt(5),
        "consistency": consistency[scored].mean(),
        "consistency_before": consistency[29],
        "consistency_after": consistency[-1],
        "sync_error": np.sqrt(variance[scored]).mean(),
        "convergence_time": 0.1 * (together[0] + 1) if together.size else None,
    }
    result = trial.score(state, "validation")
    assert {name: result[name] for name in expected} == pytest.approx(expected, abs=1e-7)


def test_dense_transfer_is_the_same_dynamical_system():
    looped, dense = (metrics({"kind": "pattern", "transfer": how}) for how in ("none", "dense"))
    assert dense["error"] == pytest.approx(looped["error"], abs=1e-8)


def test_sparse_transfer_works_through_existing_connections_alone():
    trial, state = trained({"kind": "pattern", "transfer": "sparse", "episodes": 4})
    before, after = (
        dense_weights(n)[0] for n in (trial.learner.drawn, trial._generator(state).network)
    )
    np.testing.assert_array_equal(after != 0, before != 0)
    assert np.abs(after - before).max() > 0.01
    assert trial.score(state, "validation")["error"] < 0.03


def test_a_silent_output_scores_the_size_of_the_sine():
    assert metrics(SMALL | {"train_cycles": 0})["error"] == pytest.approx(np.sqrt(0.5))


def test_a_users_samples_of_a_sine_are_the_built_in_sine():
    samples = np.sin(2 * np.pi * np.arange(1, 101) / 100).tolist()
    assert metrics(SMALL | {"target": samples}) == pytest.approx(metrics(SMALL), abs=1e-8)


def test_a_users_target_with_two_outputs_is_learned():
    phase = 2 * np.pi * np.arange(1, 61) / 60
    target = np.column_stack([np.sin(phase), 0.5 * np.cos(2 * phase)]).tolist()
    (outcome,) = outcomes([{"kind": "pattern", "target": target}], wants_trace=True)
    assert outcome.metrics["error"] < 0.05
    assert [panel.title for panel in outcome.trace.panels] == ["output 1", "output 2"]


def test_learning_synchronises_a_noisy_triggered_network():
    document = {
        "kind": "pattern",
        "task": "triggered",
        "noise_var": 0.5,
        "reservoir": {"gain": 1.5},
    }
    learned, silent = (
        np.median([each.metrics["consistency"] for each in outcomes([case], trials=range(5))])
        for case in (document, document | {"train_cycles": 0})
    )
    assert silent < 0.74 < learned < 0.92
