import statistics
from collections import Counter

import numpy as np
import optuna
import pytest

from resweep_core.search.decide import Search
from resweep_core.search.gaussian_process import most_promising, promising_order
from resweep_core.search.history import History
from tests.search.toy import BOWL, UNIT, toy_spec, toy_sweep

SAMPLERS = ["random", "sobol", "tpe", "cma"]


def points(sweep):
    return [tuple(sorted(c.params.items())) for c in sweep.candidates.values()]


def first_values(path, axis, candidates):
    spec = toy_spec(space={path: axis, "x": UNIT}, search={"candidates": candidates})
    return [c.params[path] for c in Search(spec, {}).decide(History()).candidates]


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_rounds_beat_one_round_of_the_same_size(sampler):
    """Early scores are flattering here, which must mislead no sampler."""

    def median_score(**search):
        sweeps = (
            toy_sweep({"flattery": 5}, space="auto", search=search, seed=seed, confirm=None)
            for seed in range(5)
        )
        return statistics.median(sweep.winner.score for sweep in sweeps)

    in_rounds = median_score(sampler=sampler, candidates=16, rounds=8)
    assert in_rounds < median_score(sampler="random", candidates=128) / 3


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_the_seed_alone_decides_the_candidates(sampler):
    space = BOWL | {"colour": {"values": ["red", "green", "blue"]}}
    search = {"sampler": sampler, "candidates": 8, "rounds": 3}
    first, again, other = (toy_sweep(space=space, search=search, seed=s) for s in (1, 1, 2))
    assert first.decisions == again.decisions
    assert not set(points(first)) & set(points(other))


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("candidates", [1, 5, 50])
def test_a_finite_space_is_exhausted_without_duplicates(sampler, candidates):
    space = {"size": {"low": 1, "high": 4}, "colour": {"values": ["red", "green", "blue"]}}
    search = {"sampler": sampler, "candidates": candidates, "rounds": 20}
    found = points(toy_sweep(space=space, search=search))
    assert len(found) == len(set(found)) == 12


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_rounds_larger_than_the_history_still_close_in(sampler):
    search = {"sampler": sampler, "candidates": 600, "rounds": 3, "discard": None}
    scores = [c.score for c in toy_sweep(space=BOWL, search=search).candidates.values()]
    assert len(scores) == 1800
    assert statistics.median(scores[-600:]) < statistics.median(scores[:600]) / 4


def test_later_rounds_come_ever_closer():
    def spreads(candidates, sampler="gp"):
        search = {"sampler": sampler, "candidates": candidates, "rounds": 4, "discard": None}
        found = toy_sweep(space=BOWL, search=search).candidates.values()
        return [np.std([c.params["x"] for c in found if c.round == r]) for r in (1, 2, 3, 4)]

    too_many_to_screen = spreads(1100)
    assert too_many_to_screen == sorted(too_many_to_screen, reverse=True)
    assert max(spreads(32)[1:]) < too_many_to_screen[-1] < max(spreads(32, "sobol")[1:])


def test_screening_picks_better_draws_than_chance_would():
    """Only the first column matters, which it has to find out."""
    for seed in range(5):
        rng = np.random.default_rng(seed)
        earlier, options = rng.random((40, 4)), rng.random((16, 32, 4))
        best_first = earlier[np.argsort(abs(earlier[:, 0] - 0.3))]
        assert abs(most_promising(options, best_first)[:, 0] - 0.3).mean() < 0.07


def test_with_no_survivors_a_round_is_drawn_afresh():
    search = {"sampler": "sobol", "candidates": 16, "rounds": 2, "discard": {"threshold": -1}}
    sweep = toy_sweep(space=BOWL, search=search)
    second = [c.params["x"] for c in sweep.candidates.values() if c.round == 2]
    assert sorted(int(16 * x) for x in second) == list(range(16))
    assert sweep.verdict.winner is None


def test_whole_numbers_are_drawn_evenly_with_both_ends():
    sizes = first_values("size", {"low": 1, "high": 4}, 64)
    assert {type(size) for size in sizes} == {int}
    assert Counter(sizes) == {1: 16, 2: 16, 3: 16, 4: 16}


def test_a_log_range_is_even_over_its_decades():
    values = first_values("z", {"low": 1e-30, "high": 1e-10, "log": True}, 64)
    assert sum(value < 1e-20 for value in values) == 32


def test_an_invalid_combination_fails_its_candidate_alone():
    experiment = {"x": 0, "y": 0, "most_x_plus_y": 1.2}
    sweep = toy_sweep(experiment, space=BOWL, search={"candidates": 32, "rounds": 2})
    invalid = [c for c in sweep.candidates.values() if sum(c.params.values()) > 1.2]
    assert invalid == [c for c in sweep.candidates.values() if c.status == "failed"]
    assert invalid[0].reason == "x + y is too large"
    each = sweep.decisions[0].full_steps / len(sweep.decisions[0].sizings)
    assert sum(decision.full_steps for decision in sweep.decisions) == each * (64 - len(invalid))
    assert sweep.winner.status == "completed"


def test_a_round_of_invalid_candidates_does_not_end_the_search():
    experiment = {"x": 0, "y": 0, "most_x_plus_y": 1.2}
    search = {"sampler": "random", "candidates": 1, "rounds": 30}
    sweep = toy_sweep(experiment, space=BOWL, search=search)
    assert [c.round for c in sweep.candidates.values()] == list(range(1, 31))
    assert "failed" in {c.status for c in sweep.candidates.values()}


def test_tpe_leaves_the_log_level_of_the_users_own_studies(caplog):
    caplog.set_level("INFO", "optuna")
    toy_sweep(space=BOWL, search={"sampler": "tpe", "candidates": 4, "rounds": 2}, confirm=None)
    assert optuna.logging.get_verbosity() == optuna.logging.INFO


def test_a_batch_is_spread_over_what_is_unknown():
    best_first = np.array([[0.5], [0.45], [0.55]])
    options = np.array([[0.0], [0.001], [0.002], [0.99]])
    assert promising_order(options, best_first, 2, kappa=1000)[:2] == [0, 3]
    assert sorted(promising_order(options, best_first, 9, kappa=1000)) == [0, 1, 2, 3]
