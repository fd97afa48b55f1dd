import heapq
from collections import Counter

import pytest

from resweep.dispatch.stage import OpenStage
from resweep.dispatch.states import Place, Saved, States
from resweep.store.records import StageRow
from resweep_core.execution.batching import (
    LANES,
    Sizing,
    batch,
    memory_bytes,
    slice_seconds,
    state_slots,
)
from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.execution.slices import Progress
from resweep_core.kinds.base import Plan
from resweep_workers.task import take_large_states


def stage_of(candidates, seeds=1, steps=1000, keys=1, memory=1 << 20, state=1000):
    plan = Plan(0, steps, 1, 1e-5, 0.0, state, memory)
    requests = [
        TrialRequest(id, trial, steps, keep_state=True)
        for id in range(candidates)
        for trial in range(seeds)
    ]
    return requests, {id: Sizing(plan, id % keys) for id in range(candidates)}


@pytest.mark.parametrize("cpus", [1, 2, 7, 1024])
@pytest.mark.parametrize("candidates", [1, 9, 1000])
def test_every_request_is_in_one_job_with_its_like(cpus, candidates):
    requests, sizings = stage_of(candidates, seeds=3, keys=2)
    jobs = batch(requests, sizings, cpus, 1 << 30)
    assert Counter(request for job in jobs for request in job) == Counter(requests)
    assert all(
        len({(request.trial, request.candidate % 2) for request in job}) == 1 for job in jobs
    )
    assert len(jobs) >= min(cpus, 64, len(requests)) / 2


def test_a_stage_uses_every_worker_unless_sending_its_jobs_would_take_longer():
    short, long = (len(batch(*stage_of(1024, steps=n), 1024, 1 << 30)) for n in (1000, 100_000))
    assert short < 256 < long == 1024


@pytest.mark.parametrize(("candidates", "cpus"), [(512, 2), (40_000, 256)])
def test_jobs_fill_whole_lanes_and_workers_finish_together(candidates, cpus):
    jobs = batch(*stage_of(candidates), cpus, 1 << 30)
    assert all(len(job) % (LANES // 2) == 0 for job in jobs)
    assert sum(len(job) % LANES > 0 for job in jobs) <= cpus
    loads = [0] * cpus
    for job in jobs:
        heapq.heapreplace(loads, loads[0] + len(job))
    assert candidates / (cpus * max(loads)) > 0.95


def test_jobs_fit_a_workers_share_of_memory():
    requests, sizings = stage_of(64, memory=300 << 20)
    jobs = batch(requests, sizings, 2, 1 << 30)
    assert all(memory_bytes([sizings[0].plan] * len(job)) <= 1 << 30 for job in jobs)


def test_states_are_left_to_replay_only_where_storing_them_would_keep_workers_waiting():
    def slots(cpus, steps=1000, state=1 << 20):
        requests, sizings = stage_of(100, steps=steps, state=state)
        return state_slots(requests, sizings[0].plan, cpus)

    assert slots(2) == slots(256, steps=40_000) == 100
    assert 1 == slots(10_000) < slots(256) < 100
    assert slots(256, state=1000) == 0


def test_the_unfinished_and_then_the_best_trials_get_the_slots_for_states():
    def taken(slots):
        outcomes = [
            score and Outcome("completed", {"r2": score}) for score in (1, None, 3, None, 2)
        ]
        progress = [Progress(outcome, b"state") for outcome in outcomes]
        in_slots = take_large_states(progress, slots, "r2", "max")
        return list(in_slots), [at for at, each in enumerate(progress) if each.state]

    assert taken(3) == ([1, 3, 2], [])
    assert taken(1) == ([1], [3])
    assert taken(0) == ([], [0, 1, 2, 3, 4])


def test_slices_lengthen_with_the_cluster_but_stay_short_enough_to_share_it():
    lengths = [slice_seconds([1000] * LANES, 0, cpus) for cpus in (2, 64, 256, 100_000)]
    assert lengths == sorted(set(lengths))
    assert lengths[-1] < 5


def test_slices_lengthen_with_the_states_that_they_hand_on():
    lengths = [slice_seconds([size] * LANES, 0, 2) for size in (1000, 2 << 20, 1 << 30)]
    assert lengths == sorted(set(lengths))
    assert lengths[-1] < 5


def cache_with(*entries):
    states = States()
    for owner, candidate, loss in entries:
        states.put(
            owner, Saved(b"state", 10, Place("node", 30), loss, TrialRequest(candidate, 0, 100))
        )
    return states


def kept(states, owner, stop=100):
    return [id for id in range(9) if states.get(owner, [TrialRequest(id, 0, stop)])[0]]


def test_the_best_scores_keep_their_states():
    states = cache_with(*[("a", id, loss) for id, loss in enumerate([5, 1, 9, 2, 3, 7])])
    assert kept(states, "a", stop=300) == [1, 3, 4]


def test_a_state_serves_no_request_that_stops_before_it():
    assert kept(cache_with(("a", 0, 1)), "a", stop=50) == []


def test_the_sweep_that_holds_most_makes_room():
    states = cache_with(("a", 0, 1), ("a", 1, 2), ("a", 2, 3), ("b", 0, 99))
    assert (kept(states, "a"), kept(states, "b")) == ([0, 1], [0])


def test_an_unfinished_state_is_never_evicted_and_serves_only_its_request():
    states = cache_with(*[("a", id, None) for id in range(5)])
    assert (kept(states, "a"), kept(states, "a", stop=300)) == ([0, 1, 2, 3, 4], [])
    states.forget(Place("node", 30))
    assert kept(states, "a") == []


def test_the_confirmations_progress_spans_both_its_stages():
    first = OpenStage(StageRow(5, "confirm", 1, 1, 3, 9), {}, {})
    second = OpenStage(StageRow(6, "confirm", 1, 1, 2, 14), {}, {})
    second.first_seeds = dict.fromkeys((id, trial) for id in range(3) for trial in range(3, 6))
    first.requests_left = 0
    assert first.share_of_seeds(10) == second.share_of_seeds(10) == 0.3
    second.requests_left = 0
    assert second.share_of_seeds(10) == 1
