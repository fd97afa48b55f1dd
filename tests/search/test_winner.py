import pytest

from resweep_core.search.driver import LocalSweep
from tests.search.toy import BOWL, toy_spec, toy_sweep

XS = {"x": {"values": [0.3, 0.4, 0.5, 0.6]}}
TWO_NEW_SEEDS = {"seeds": 2}


def requests(sweep, phase):
    return [o for d in sweep.decisions if d.stage and d.stage.phase == phase for o in d.requests]


def test_new_seeds_undo_a_lucky_winner_and_only_the_winner_meets_test_data():
    sweep = toy_sweep({"luck": {0: -0.45, 2: -0.01}}, space=XS, confirm=TWO_NEW_SEEDS)
    assert min(sweep.candidates.values(), key=lambda c: c.score).params == {"x": 0.5}
    assert sweep.winner.params == {"x": 0.4}
    confirmed = [(request.candidate, request.trial) for request in requests(sweep, "confirm")]
    assert sorted(confirmed) == [(id, trial) for id in (1, 2, 3) for trial in (1, 2)]
    tested = [o for d in sweep.decisions for o in d.requests if o.part == "test"]
    assert [(o.candidate, o.trial, o.wants_model) for o in tested] == [(1, 1, False), (1, 2, True)]
    assert sweep.verdict.confirm_score == pytest.approx(0.008)
    assert sweep.verdict.test["error"].mean == pytest.approx(100.008)
    assert sweep.verdict.baselines == {"guess": {"error": 1.5}}


def test_a_single_candidate_is_confirmed_too():
    sweep = toy_sweep()
    assert sweep.winner.params == {}
    assert sweep.verdict.test["error"].n == 10


def test_without_confirmation_the_best_trial_is_exported_and_test_data_is_untouched():
    sweep = toy_sweep({"luck": {1: -0.01}}, space=XS, seeds=3, confirm=None)
    [request] = requests(sweep, "final")
    assert (request.candidate, request.trial, request.part, request.wants_model) == (
        0,
        1,
        "validation",
        1,
    )
    assert (sweep.verdict.winner, sweep.verdict.test) == (0, None)


def test_a_finalist_that_diverges_on_a_new_seed_loses():
    space = {"x": {"values": [0.1, 0.3]}}
    sweep = toy_sweep({"diverging": [2], "stable_below": 0.2}, space=space, confirm=TWO_NEW_SEEDS)
    assert sweep.winner.params == {"x": 0.1}
    assert sweep.verdict.note is None


def test_if_every_finalist_diverges_somewhere_the_verdict_says_so():
    verdict = toy_sweep({"diverging": [1]}, space=XS, confirm=TWO_NEW_SEEDS).verdict
    assert (verdict.winner, verdict.confirm_score, verdict.test["error"].n) == (0, None, 1)
    assert "no score on 1 of 2 new seeds: the toy fell over" in verdict.note


@pytest.mark.parametrize(("diverging", "has_failed"), [([0], True), ([1, 2], False)])
def test_with_no_finite_score_there_is_no_winner_and_a_reason(diverging, has_failed):
    sweep = toy_sweep({"diverging": diverging}, space=XS, confirm=TWO_NEW_SEEDS)
    assert sweep.verdict.winner is None
    assert "the toy fell over" in sweep.verdict.note
    assert sweep.decisions[-1].error == (sweep.verdict.note if has_failed else None)


def test_a_sweep_of_the_task_fails_if_nothing_is_scored():
    sweep = toy_sweep({"diverging": [0]}, space={"difficulty": {"values": [0, 1]}})
    assert "the toy fell over" in sweep.decisions[-1].error


def test_sweeping_the_task_has_no_winner():
    sweep = toy_sweep(space={"difficulty": {"values": [0, 1]}})
    assert not sweep.search.has_winner
    assert sweep.verdict.winner is None
    assert "difficulty" in sweep.verdict.note
    assert [decision.error for decision in sweep.decisions] == [None, None]


def out_of_time(steps, **spec):
    search = {"sampler": "sobol", "candidates": 27, "rounds": 3}
    spec = toy_spec({"flattery": 5}, space=BOWL, search=search, **spec)
    sweep = LocalSweep(spec, {})
    sweep.seconds_left = lambda: 0 if len(sweep.decisions) > steps else 1000
    sweep.run()
    assert not {c.status for c in sweep.candidates.values()} & {"queued", "running"}
    return sweep


def test_out_of_time_the_best_completed_candidate_is_confirmed():
    sweep = out_of_time(5)
    assert (sweep.winner.round, sweep.winner.status) == (1, "completed")
    assert {request.candidate for request in requests(sweep, "confirm")} == {sweep.winner.id}


@pytest.mark.parametrize("confirm", [None, {}])
def test_out_of_time_with_none_completed_the_leader_is_trained_fully(confirm):
    winner = out_of_time(1, confirm=confirm).winner
    assert (winner.status, winner.stage) == ("completed", 4)
    assert winner.stage_scores == (pytest.approx(winner.score - 5), None, None, winner.score)


def test_out_of_time_before_any_score_there_is_no_winner():
    verdict = out_of_time(0).verdict
    assert verdict.winner is None
    assert "time budget" in verdict.note
