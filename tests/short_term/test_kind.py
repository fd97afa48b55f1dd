import pickle

import numpy as np
import pytest

from resweep_core.errors import DivergenceError, InputError
from resweep_core.execution.requests import TrialRequest
from resweep_core.execution.slices import Work, run_slice
from resweep_core.kernels.short_term_constants import DELAY
from resweep_core.kinds.delayed_recognition import trial as trial_module
from resweep_core.kinds.delayed_recognition.experiment import DelayedRecognition
from resweep_core.randomness import TrialSeed
from resweep_core.search.parsing import parse_spec
from resweep_core.trace import MAX_POINTS

KIND = {"kind": "delayed_recognition"}


def outcomes(seeds=20, wants_trace=False, **fields):
    experiment = DelayedRecognition(**KIND, **fields)
    orders = [
        TrialRequest(0, i, experiment.max_epochs, wants_trace=wants_trace) for i in range(seeds)
    ]
    return [done.outcome for done in run_slice(0, [Work(o, experiment) for o in orders], {})]


def test_no_test_episode_is_one_of_validation(monkeypatch):
    trial = DelayedRecognition(**KIND, function="or").trial(TrialSeed(0), {})
    trial.advance(state := trial.start(), 2000)
    seen, respond = [], trial_module.respond
    monkeypatch.setattr(trial_module, "respond", lambda *a: seen.append(a[2]) or respond(*a))
    delays = {}
    for part in ("validation", "test"):
        assert trial.score(state, part)["hold_100x"] == 1
        delays[part] = set(np.vstack(seen)[:, DELAY])
        seen.clear()
    assert not delays["validation"] & delays["test"]


def total(metric, **fields):
    return sum(outcome.metrics[metric] for outcome in outcomes(**fields))


@pytest.mark.parametrize(
    ("function", "least"),
    [("nand", 13), ("and", 18), ("or", 18), ("nor", 18), ("not", 18), ("order", 18)],
)
def test_the_six_functions_are_learned_and_held(function, least):
    metrics = [outcome.metrics for outcome in outcomes(function=function)]
    successes = sum(each["success"] for each in metrics)
    assert successes >= least
    assert sum(each["hold_100x"] for each in metrics) >= 0.9 * successes
    assert all(each["epochs"] % 10 == 0 for each in metrics)


@pytest.mark.parametrize("control", [{"eta_hidden": 0}, {"traces": "no_qr"}, {"traces": "p_only"}])
def test_the_controls_fail_where_the_rule_succeeds(control):
    assert total("success", seeds=3, function="or", **control) == 0


def test_without_self_weights_nothing_is_held():
    metrics = [outcome.metrics for outcome in outcomes(3, function="nor", init_self=0)]
    assert [(each["success"], each["hold_100x"], int(each["cost"])) for each in metrics] == [
        (1, 0, 1)
    ] * 3


def test_cost_ranks_quick_before_slow_before_wrong():
    quick, slow, wrong = (
        outcomes(1, function="nor", **fields)[0].metrics["cost"]
        for fields in ({"init_cue": 0.75}, {}, {"max_epochs": 20})
    )
    assert quick < slow < 1 < 2 < wrong


@pytest.mark.parametrize("stop_early", [True, False])
def test_no_bit_depends_on_stops_or_scoring(stop_early):
    experiment = DelayedRecognition(**KIND, function="nor", noise_level=0.25, stop_early=stop_early)
    trial = experiment.trial(TrialSeed(3), {})
    whole, pieces = trial.start(), trial.start()
    reached = trial.advance(whole, 655)
    assert (reached < 655) == stop_early
    for stop in (1, 7, 99, 100, 213, 654, 655):
        trial.advance(pieces, stop)
        trial.score(pieces, "validation")
        pieces = pickle.loads(pickle.dumps(pieces))
    np.testing.assert_array_equal(pieces.network.raw, whole.network.raw)
    assert trial.score(pieces, "test") == trial.score(whole, "test")
    assert trial.score(pieces, "validation") == trial.score(whole, "validation")


def test_long_scoring_goes_on_where_it_left_off(monkeypatch):
    trial = DelayedRecognition(**KIND, function="and").trial(TrialSeed(0), {})
    state = trial.start()
    trial.advance(state, 2000)
    at_once = trial.score(pickle.loads(pickle.dumps(state)), "test")
    monkeypatch.setattr(trial_module, "_SCORE_SECONDS", -1)
    assert [trial.score(state, "test") for _ in range(8)] == [None] * 7 + [at_once]


def test_runaway_weights_are_a_divergence():
    trial = DelayedRecognition(**KIND).trial(TrialSeed(0), {})
    state = trial.start()
    state.network.raw[0, 0] = np.inf
    with pytest.raises(DivergenceError):
        trial.advance(state, 10)


def test_the_trace_shows_the_answers():
    trace = outcomes(1, wants_trace=True)[0].trace
    inputs, hidden, (teacher, output) = (panel.lines for panel in trace.panels)
    assert (len(inputs), len(hidden)) == (4, 2)
    for line in (teacher, output):
        assert (np.reshape(line.values, (4, -1)).max(axis=1) >= 0.5).tolist() == [1, 1, 1, 0]
    long = outcomes(1, wants_trace=True, delay_max=5000, max_epochs=1)[0].trace
    assert len(long.time) == len(long.panels[1].lines[0].values) == MAX_POINTS


@pytest.mark.parametrize(
    ("fields", "more", "path"),
    [
        ({"delay_min": 50}, {}, "experiment.delay_min"),
        ({"delay_max": 10**6}, {}, "experiment.delay_max"),
        ({"init_self": 4}, {}, "experiment.init_self"),
        ({"traces": "no_qr"}, {"space": {"eta_hidden": {"low": 0, "high": 1}}}, "space.eta_hidden"),
        ({}, {"space": {"noise_level": {"low": 0, "high": 1}}}, "space.noise_level"),
    ],
)
def test_a_bad_spec_is_refused_at_its_field(fields, more, path):
    with pytest.raises(InputError) as refusal:
        parse_spec({"experiment": {**KIND, **fields}, **more})
    assert refusal.value.path == path
