"""Stages by size, the end of a search that has stalled, and confirmation in two stages."""

from collections import Counter
from itertools import islice

import numpy as np
import pytest

from resweep_core.evaluate import evaluate
from resweep_core.search.decide import Search
from resweep_core.search.draw import RoundSampler
from resweep_core.search.driver import run_sweep
from resweep_core.search.full_size import FullSizeGuide
from resweep_core.search.history import Candidate
from resweep_core.search.parsing import parse_spec
from resweep_core.search.strategy import Strategy
from tests.search.toy import BOWL, UNIT, toy_spec, toy_sweep

NARMA = {"kind": "narma", "washout": 50, "train_steps": 1500, "validation_steps": 200}
NARMA |= {"test_steps": 200}


def stages(units=200, search=None, **experiment):
    experiment = NARMA | {"reservoir": {"units": units}} | experiment
    spec = parse_spec({"experiment": experiment, "space": "auto", "search": search or {}})
    search = Search(spec, {})
    return [
        (size, round(share, 3)) for size, share in zip(search.sizes, search.shares, strict=True)
    ]


def test_a_small_model_trains_for_the_least_share_that_suits_it():
    assert stages() == [(0.25, 0.333), (1, 1)]
    assert stages(train_steps=100_000) == [(0.25, 0.037), (1, 1)]
    twice = {"discard": {"sizes": [0.25, 0.5]}}
    assert stages(search=twice) == [(0.25, 0.333), (0.5, 1), (1, 1)]
    assert stages(100) == [(0.25, 0.333), (1, 1)]
    assert stages(50) == [(1, 0.333), (1, 1)]


def test_a_wide_round_is_cut_by_training_too():
    found = stages(train_steps=100_000, search={"candidates": 1000})
    assert found[1:] == [(1, 0.037), (1, 0.111), (1, 0.333), (1, 1)]


@pytest.mark.parametrize("discard", [{"stages": 4}, {"threshold": 0.5}, {"keep": 1}, {"sizes": []}])
def test_a_spec_with_its_own_rules_gets_no_stage_by_size(discard):
    assert stages(search={"discard": discard}) == [(1, 1)]


def test_survivors_are_scored_as_if_they_had_never_been_small():
    experiment = NARMA | {"reservoir": {"units": 128}}
    search = {"candidates": 16, "discard": {"sizes": [0.5], "threshold": 0.06}}
    spec = {"experiment": experiment, "space": "auto", "search": search, "seeds": 1}
    sweep = run_sweep(parse_spec(spec | {"confirm": None}))
    assert Counter(each.stage for each in sweep.candidates.values()) == {1: 13, 2: 3}
    winner = sweep.candidates[sweep.verdict.winner]
    assert winner.stage_scores[0] > 0.06, "the threshold is not applied to a small model"
    scales = {path.removeprefix("reservoir."): value for path, value in winner.params.items()}
    readout = {"regularization": scales.pop("readout.regularization")}
    alone = experiment | {"reservoir": {"units": 128, **scales}, "readout": readout}
    assert evaluate(alone)["nmse"] == winner.score


def guide(direction="min", **space):
    return FullSizeGuide(toy_spec(space=space).search_space().subspaces[0], direction)


def scored(id, params, *scores):
    status = "completed" if scores[1:] else "running"
    return Candidate(id, 1, params, status, len(scores), scores[-1], scores)


@pytest.mark.parametrize(("direction", "sign"), [("min", 1), ("max", -1)])
def test_small_models_go_on_where_full_ones_did_well_whatever_their_own_score(direction, sign):
    earlier = [scored(i, {"x": x}, sign * x, -sign * x) for i, x in enumerate(np.linspace(0, 1, 8))]
    small = [scored(8 + i, {"x": x}, sign * x) for i, x in enumerate((0.1, 0.5, 0.9))]
    small.append(scored(11, {"x": 1.0}, None))
    own = guide(direction, x=UNIT)
    assert [each.id for each in own.ranked(small, 1, earlier)] == [10, 9, 8, 11]
    assert own.ranked(small, 1, earlier[:1]) is None


def test_a_small_score_decides_where_it_has_predicted_the_final_one():
    rng = np.random.default_rng(0)
    earlier = [scored(i, {"x": x}, e, e / 2) for i, (x, e) in enumerate(rng.random((16, 2)))]
    small = [scored(16 + i, {"x": 0.9 - e}, e) for i, e in enumerate((0.05, 0.5, 0.85))]
    assert [each.id for each in guide(x=UNIT).ranked(small, 1, earlier)] == [16, 17, 18]


@pytest.mark.parametrize("sampler", ["gp", "tpe", "sobol", "random"])
def test_a_round_is_drawn_where_full_models_did_well_and_not_where_small_ones_did(sampler):
    earlier = [scored(i, {"x": x}, x, (x - 0.8) ** 2) for i, x in enumerate(np.linspace(0, 1, 12))]
    small = np.random.default_rng(0).random(300)
    earlier += [scored(12 + i, {"x": x}, x) for i, x in enumerate(small)]
    space, strategy = toy_spec(space={"x": UNIT}).search_space(), Strategy(sampler, 64, 6, None)
    points = RoundSampler(space, strategy, 0, "min", guide(x=UNIT)).points(4, earlier)
    assert sum(point["x"] < 0.15 for point in islice(points, 64)) <= 6


@pytest.mark.parametrize(
    ("search", "rounds"),
    [({}, 5), ({"rounds": 12}, 12), ({"patience": None}, 12), ({"patience": 2, "lag": 1}, 4)],
)
def test_a_search_ends_when_it_has_stopped_improving(search, rounds):
    sweep = toy_sweep({"difficulty": 1000}, space=BOWL, search=search)
    assert max(each.round for each in sweep.candidates.values()) == rounds
    assert sweep.verdict.winner is not None


def confirmed_seeds(luck, **spec):
    sweep = toy_sweep({"luck": luck}, space={"x": {"values": [0.3, 0.4, 0.9]}}, **spec)
    confirming = (each for each in sweep.decisions if each.stage and each.stage.phase == "confirm")
    asked = [(each.candidate, each.trial) for decision in confirming for each in decision.requests]
    assert len(asked) == len(set(asked))
    return Counter(candidate for candidate, _ in asked), sweep.verdict.winner


def test_only_finalists_that_may_win_get_all_seeds():
    assert confirmed_seeds({}) == ({0: 10, 1: 3, 2: 3}, 0)
    assert confirmed_seeds({1: 0.3, 2: -0.3, 4: -2}) == ({0: 10, 1: 10, 2: 3}, 1)
    assert confirmed_seeds({}, confirm={"seeds": 10}) == ({0: 10, 1: 10, 2: 10}, 0)
