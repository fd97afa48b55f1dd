"""Rounds that are drawn at a lag, and rounds that are widened for a cluster."""

import pytest

from resweep_core.search.decide import Search
from resweep_core.search.driver import LocalSweep
from tests.search.toy import BOWL, toy_spec, toy_sweep


def points_by_round(sweep):
    rounds = range(1, sweep.search.rounds + 1)
    return [[c.params for c in sweep.candidates.values() if c.round == r] for r in rounds]


@pytest.mark.parametrize("lag", [0, 1, 2])
def test_a_round_depends_on_no_score_within_the_lag(lag):
    search = {"candidates": 8, "rounds": 5, "lag": lag}
    lowest, highest = (
        points_by_round(toy_sweep(space=BOWL, search=search, objective=objective))
        for objective in ("error", "height")
    )
    assert [a == b for a, b in zip(lowest, highest, strict=True)] == [r <= lag for r in range(5)]


def test_rounds_that_overlap_share_no_point_and_all_can_win():
    space = {"x": {"low": 0, "high": 1, "points": 11}, "y": {"values": [0.1, 0.7]}}
    sweep = toy_sweep(space=space, search={"candidates": 6, "rounds": 9, "lag": 1})
    assert len({tuple(c.params.values()) for c in sweep.candidates.values()}) == 22
    assert len(sweep.candidates) == 22
    assert sweep.winner.params == pytest.approx({"x": 0.3, "y": 0.7})


def test_a_spent_budget_cancels_every_running_round():
    sweep = LocalSweep(toy_spec(space=BOWL, search={"candidates": 9, "rounds": 5, "lag": 1}), {})
    sweep.seconds_left = lambda: 0 if len(sweep.decisions) > 2 else 1000
    sweep.run()
    assert {c.status for c in sweep.candidates.values() if c.round == 2} == {"cancelled"}
    assert (len(sweep.candidates), sweep.winner.round) == (18, 1)


def resolved(cpus, space=BOWL, seconds=10, **search):
    spec = toy_spec({"training": int(seconds * 1e9)}, space=space, search=search, seeds=2)
    found = Search(spec, {}, cpus=cpus).resolved_spec()["search"]
    return found["candidates"], found["rounds"], found["lag"]


def test_a_round_is_widened_only_until_it_takes_as_long_as_one_trial():
    assert resolved(256, discard=None)[0] == 128, "a trial for each worker"
    assert resolved(256)[0] == pytest.approx(128 * 9, rel=0.05), "discarding leaves a ninth"
    assert resolved(1024, seconds=0.4)[0] == resolved(4096, seconds=0.4)[0] == 500
    assert resolved(1024, seconds=0.01) == resolved(0)


def test_only_rounds_of_an_open_size_are_widened():
    (_, rounds, lag), wide = resolved(0), resolved(256)[0]
    assert (lag, resolved(256)) == (0, (wide, rounds, 1))
    assert resolved(256, lag=0) == (wide, rounds, 0)
    assert resolved(256, candidates=20, rounds=3) == (20, 3, 0)
    assert resolved(256, {"size": {"low": 1, "high": 300}}) == (300, 1, 0)
