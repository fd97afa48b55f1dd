from collections import Counter
from unittest.mock import patch

import pytest

from resweep_core.execution.requests import Outcome
from resweep_core.search.decide import Search
from resweep_core.search.driver import run_sweep
from resweep_core.search.history import Candidate, History, Stage
from resweep_core.search.ranking import ranked
from tests.search.toy import BOWL, toy_spec, toy_sweep

XS = {"x": {"values": [0.3, 0.4, 0.5, 0.6]}}


def saving(sweep):
    return sum(decision.full_steps for decision in sweep.decisions) / sweep.train_steps


def sobol(**search):
    return {"sampler": "sobol"} | search


def statuses(sweep):
    return [candidate.status for candidate in sweep.candidates.values()]


def assessed(outcomes, **spec):
    search = Search(toy_spec(**spec), {})
    return search.assess(Stage("search", 1, 1), Candidate(0, 1, {}), outcomes)


def scored(error):
    return Outcome("completed", {"error": error})


def test_the_default_keeps_a_third_and_trains_eight_times_less():
    sweep = toy_sweep({"training": 50_000, "preparation": 100}, space=BOWL, search=sobol())
    assert Counter(c.stage for c in sweep.candidates.values()) == {1: 85, 2: 28, 3: 10, 4: 5}
    assert saving(sweep) > 8
    assert sweep.train_steps == sweep.search.expected_steps
    full = toy_sweep(space=BOWL, search=sobol(discard=None))
    assert saving(full) == 1
    assert full.winner.params == sweep.winner.params
    assert [d.rank_correlation for d in sweep.decisions[1:5]] == pytest.approx([None, 1, 1, 1])


def test_keep_is_not_rounded_up_by_floating_point():
    search = sobol(candidates=30, discard={"stages": 2, "keep": 0.1})
    assert statuses(toy_sweep(space=BOWL, search=search)).count("completed") == 3


def test_a_grid_does_not_discard_by_default():
    assert statuses(toy_sweep(space=XS)) == ["completed"] * 4


def test_shares_count_after_each_candidates_own_preparation():
    spec = toy_spec(
        {"training": 1000},
        space={"preparation": {"values": [0, 500]}},
        search={"discard": {"stages": [0.1]}},
    )
    assert [request.stop for request in Search(spec, {}).decide(History()).requests] == [100, 600]


def test_a_cut_too_early_for_any_candidate_goes_with_its_threshold():
    discard = {"stages": [0.01, 0.5], "threshold": [-1, 0.05, 0.005], "keep": 1}
    sweep = toy_sweep(space=XS | {"size": {"values": [1, 50]}}, search={"discard": discard})
    assert sweep.search.shares == (0.5, 1)
    ends = {c.params["x"]: (c.status, c.stage) for c in sweep.candidates.values()}
    assert ends == {
        0.3: ("completed", 2),
        0.4: ("discarded", 2),
        0.5: ("discarded", 2),
        0.6: ("discarded", 1),
    }


def test_a_threshold_follows_the_direction_of_the_objective():
    discard = {"stages": 1, "threshold": -0.02}
    sweep = toy_sweep(space=XS, search={"discard": discard}, objective="fitness")
    assert statuses(sweep) == ["completed", "completed", "discarded", "discarded"]
    assert sweep.winner.params == {"x": 0.3}


def test_the_best_score_does_not_win_if_it_misses_a_requirement():
    discard = {"stages": 1, "require": {"height": {"max": 0.6}}}
    sweep = toy_sweep(space={"y": {"values": [0.5, 0.7]}}, search={"discard": discard})
    assert sweep.winner.params == {"y": 0.5}
    assert sweep.candidates[1].reason == "height is 0.7, and at most 0.6 is required"


def test_a_score_cut_short_ranks_below_every_full_one():
    sweep = toy_sweep({"flattery": 5}, space=BOWL, search=sobol(candidates=27))
    request = ranked(sweep.candidates.values(), "min")
    assert request[0] == sweep.winner
    assert request[-1].score < request[0].score
    assert [c.stage for c in request] == sorted((c.stage for c in request), reverse=True)


def test_a_diverged_trial_is_infinitely_bad_and_left_out_of_summaries():
    outcomes = [scored(3.0), Outcome("diverged", reason="ran away"), scored(1.0)]
    by_mean, by_median = assessed(outcomes), assessed(outcomes, aggregate="median")
    assert (by_mean.status, by_mean.score) == ("diverged", None)
    assert by_mean.reason == "trial 1: ran away"
    assert (by_median.status, by_median.score, by_median.best_trial) == ("completed", 3, 2)
    summary = by_mean.metrics["error"]
    assert (summary.mean, summary.median, summary.n) == (2, 2, 2)
    assert summary.sd == pytest.approx(2**0.5)


def test_a_failed_trial_fails_its_candidate_even_by_median():
    outcomes = [scored(1.0), scored(1.0), Outcome("failed", reason="no memory")]
    candidate = assessed(outcomes, aggregate="median")
    assert (candidate.status, candidate.score) == ("failed", None)


def test_huge_scores_leave_no_infinity():
    summary = assessed([scored(1.7e308), scored(1.7e308)]).metrics["error"]
    assert (summary.mean, summary.median, summary.sd) == (None, 1.7e308, 0)


def test_equal_scores_have_no_spread():
    assert assessed([scored(0.1)] * 3).metrics["error"].sd == 0


def test_a_metric_that_does_not_apply_leaves_the_candidate_completed_but_no_winner():
    sweep = toy_sweep(space=XS, objective="absent")
    assert statuses(sweep) == ["completed"] * 4
    assert sweep.verdict.winner is None
    assert "absent has no value" in sweep.verdict.note


def test_losing_cached_states_costs_training_and_changes_nothing():
    spec = toy_spec(space=BOWL, search=sobol(candidates=20, rounds=2), seeds=2)
    cached = run_sweep(spec)
    with patch("resweep_core.search.driver._STATE_BYTES", 0):
        replayed = run_sweep(spec)
    assert cached.decisions == replayed.decisions
    assert cached.train_steps < replayed.train_steps


def test_a_trial_with_no_training_has_one_stage():
    sweep = toy_sweep({"training": 0}, space=BOWL, search=sobol(candidates=4))
    assert statuses(sweep) == ["completed"] * 4
    assert sweep.search.shares == (1,)
