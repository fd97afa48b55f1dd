"""Batching trial requests into jobs. These functions are pure, so they can be simulated."""

import heapq
import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import NamedTuple

from resweep_core.execution.requests import TrialRequest
from resweep_core.kinds.base import Plan

LANES = 8
"""Kernels run this many trials through one matrix at once."""
SLICE_SECONDS = 1.0
_LAST_SLICE_SECONDS = 0.25
_LEAST_JOB_SECONDS = 0.02
_REQUEST_SECONDS = 1e-4
_LONGEST_SLICE_SECONDS = 3.0
_SECONDS_PER_CPU = 0.01
"""Slices last at least this long per CPU of the cluster, so that one dispatcher keeps up."""
_STORING_SECONDS = 1e-3
"""The dispatcher's time for each state in Ray's object store, with room for its other work.

Results queue behind states, so it is about ten times what storing one takes.
"""
_SENDING_SECONDS = 6e-4
"""The dispatcher's time for each job."""
_FEW_CPUS = 64
_STATE_BYTES_PER_SECOND = 20e6
"""A slice lasts a second per this many bytes of state, whose transfer takes about a tenth."""
_LARGE_STATE_BYTES = 100 << 10
"""Ray returns smaller objects to the dispatcher in any case."""
_MOST_REQUESTS = 1024
_MOST_STATE_BYTES = 256 << 20


Starts = Mapping[tuple[int, int], int]
"""By candidate and trial, the step of each state that a request may resume from."""


class Sizing(NamedTuple):
    """What batching needs to know about a candidate."""

    plan: Plan
    batch_key: Hashable


@dataclass
class _Group:
    """Requests that can share a job."""

    requests: list[TrialRequest] = field(default_factory=list)
    plans: set[Plan] = field(default_factory=set)
    seconds: float = 0.0


def batch(
    requests: Sequence[TrialRequest],
    sizings: Mapping[int, Sizing],
    cpus: int,
    bytes_per_cpu: float,
    starts: Starts = MappingProxyType({}),
) -> list[list[TrialRequest]]:
    """Group the requests of one stage into jobs, in the order to run them.

    A job holds one trial number and one batch key, and its trials start at the same step. Jobs take
    up to a slice. The first ones grow, so that results reach the dispatcher in a steady stream,
    and the last ones shrink, so that all workers finish together.
    """
    groups = _groups(requests, sizings, starts)
    work = sum(group.seconds for group in groups)
    # Beyond this many workers, sending one more job takes longer than it saves.
    cpus = min(cpus, max(_FEW_CPUS, math.ceil(math.sqrt(work / _SENDING_SECONDS))))
    finish = work / cpus
    # A job has fewer than LANES trials only if full jobs would leave workers idle.
    least = min(LANES, math.ceil(len(requests) / cpus))
    longest = max(SLICE_SECONDS, _shortest_slice_seconds(cpus) / 2)
    shortest = max(_LEAST_JOB_SECONDS, 2.5 * cpus * _SENDING_SECONDS)
    free_at = [0.0] * cpus
    jobs: list[list[TrialRequest]] = []
    for group in sorted(groups, key=lambda each: -each.seconds / len(each.requests)):
        count, start = len(group.requests), 0
        seconds, most = group.seconds / count, _most_requests(group.plans, count, bytes_per_cpu)
        while start < count:
            left, growth = finish - free_at[0], min(1, (len(jobs) + 1) / cpus)
            target = max(shortest, growth * min(longest, left / 2))
            size = _round_down_to_lanes(max(least, int(target / seconds)))
            if left - size * seconds < shortest / 2:  # It is this worker's last job.
                unit = min(least, LANES // 2)
                size = unit * max(1, math.ceil(left / seconds / unit - 1e-6))
            size = size if size <= most else _round_down_to_lanes(most)
            jobs.append(group.requests[start : start + size])
            heapq.heapreplace(free_at, free_at[0] + seconds * len(jobs[-1]))
            start += size
    return jobs


def divide(requests: list[TrialRequest], parts: int) -> list[list[TrialRequest]]:
    """Split requests into about `parts` equal jobs, in multiples of LANES where possible."""
    size = math.ceil(len(requests) / parts)
    if size > LANES:
        size = LANES * math.ceil(size / LANES)
    return [requests[start : start + size] for start in range(0, len(requests), size)]


def is_ending(waiting: int, cpus: int) -> bool:
    """Whether a stage has so few jobs waiting that they should take turns, to end together."""
    return waiting < 2 * cpus


def slice_seconds(state_bytes: Sequence[int], waiting: int, cpus: int) -> float:
    """Choose the length of a slice for a job whose states have the given sizes.

    Slices are short near the end of a stage, when work could be moved to an idle worker. They stay
    long enough that transferring the states is a small part of the work.
    """
    may_rebalance = cpus > 1 and is_ending(waiting, cpus) and (waiting > 0 or len(state_bytes) > 1)
    transfer_seconds = min(
        _LONGEST_SLICE_SECONDS, sum(state_bytes[:LANES]) / _STATE_BYTES_PER_SECOND
    )
    usual = _LAST_SLICE_SECONDS if may_rebalance else SLICE_SECONDS
    return max(usual, transfer_seconds, _shortest_slice_seconds(cpus))


def state_slots(requests: Sequence[TrialRequest], plan: Plan, cpus: int) -> int:
    """Return how many large states a slice may hand on, given the plan of its largest trial.

    Where the dispatcher could not store all in time, only the best are kept. Those are the
    likeliest to survive, and any other survivor is replayed.
    """
    if plan.state_bytes <= _LARGE_STATE_BYTES:
        return 0
    if not requests[0].keep_state:
        return min(len(requests), LANES)  # For those that the slice leaves unfinished.
    seconds = requests[0].stop * plan.step_seconds + plan.score_seconds
    return math.ceil(len(requests) * min(1, seconds / (cpus * _STORING_SECONDS)))


def memory_bytes(plans: Sequence[Plan]) -> int:
    """Estimate a job's peak memory: its concurrent trials, and its states in and out."""
    running = min(len(plans), LANES) * max([plan.memory_bytes for plan in plans])
    return running + 2 * sum([plan.state_bytes for plan in plans])


def _groups(
    requests: Sequence[TrialRequest], sizings: Mapping[int, Sizing], starts: Starts
) -> list[_Group]:
    # Most candidates share their sizing, whose identity is far quicker to hash than its value.
    equal: dict[tuple[Hashable, int, int], list[TrialRequest]] = defaultdict(list)
    for request in requests:
        start = starts.get(request[:2], 0)
        equal[request[1:4], start, id(sizings[request.candidate])].append(request)
    groups: dict[Hashable, _Group] = defaultdict(_Group)
    for (trial_stop_part, start, _), some in equal.items():
        plan, key = sizings[some[0].candidate]
        training = max(0, some[0].stop - start) * plan.step_seconds
        group = groups[trial_stop_part, start, key]
        group.requests += some
        group.plans.add(plan)
        group.seconds += len(some) * (_REQUEST_SECONDS + training + plan.score_seconds)
    return list(groups.values())


def _shortest_slice_seconds(cpus: int) -> float:
    return min(_LONGEST_SLICE_SECONDS, cpus * _SECONDS_PER_CPU)


def _most_requests(plans: Iterable[Plan], count: int, bytes_per_cpu: float) -> int:
    largest = max(plans, key=lambda plan: plan.memory_bytes)
    most = min(_MOST_REQUESTS, max(1, _MOST_STATE_BYTES // max(1, largest.state_bytes)))
    while most > 1 and memory_bytes([largest] * min(most, count)) > bytes_per_cpu:
        most //= 2
    return most


def _round_down_to_lanes(size: int) -> int:
    return size if size < LANES else size - size % LANES
