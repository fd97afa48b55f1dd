"""The costs that the simulation replays: the time of a trial, and what Ray adds to it."""

import itertools
import json
import logging
import os
import secrets
import statistics
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import psutil
import ray

from resweep.dispatch.ray_link import RayLink
from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.execution.slices import Progress, Work, run_slice
from resweep_core.search.decide import Search
from resweep_core.search.history import History
from resweep_core.search.parsing import parse_spec
from resweep_core.search.spec import Spec
from resweep_workers.cluster import launch
from resweep_workers.cluster.task import fetch_states, run_job_slice
from resweep_workers.messages import SliceReport, SliceRequest
from resweep_workers.resources import available_memory

_FILLS = (1, 2, 4, 8)
_STEPS = 4000
_REPEATS = 3
_JOBS = 32
_REQUESTS = 256
_STATES = 16
_seeds = itertools.count()


class GroupCosts(NamedTuple):
    """Seconds for trials that run side by side."""

    preparation: float
    step: float
    ending: float
    """Loading, scoring and saving them."""


@dataclass(frozen=True)
class TrialCosts:
    groups: dict[int, GroupCosts]
    """By the number of lanes filled."""
    lanes: int
    preparation_steps: int
    new_sweep: float
    """Once for each worker, as `new_seed` is for each worker and seed."""
    new_seed: float
    state_bytes: int
    outcome: Outcome

    def training(self, filled: int, start: int, stop: int) -> float:
        costs, border = self.groups[filled], self.preparation_steps
        prepared = (min(stop, border) - min(start, border)) / max(1, border)
        return prepared * costs.preparation + (max(stop, border) - max(start, border)) * costs.step


def _timed(function, *arguments):
    began = time.process_time()
    return function(*arguments), time.process_time() - began


def trial_costs(document) -> TrialCosts:
    """From the spec's first candidates, run by the real kernels."""
    # A seed that this process has not met, so that nothing is set up yet.
    few = {"search": document["search"] | {"candidates": 64}, "seed": next(_seeds)}
    spec = parse_spec(document | few)
    search = Search(spec, {})
    _, new_sweep = _timed(Spec.model_validate_json, json.dumps(spec.document()))
    drawn = [search.experiment(each.params) for each in search.decide(History()).candidates]
    border = drawn[0].plan({}).preparation

    def run(experiments, states, stop, trial=0):
        request = TrialRequest(0, trial, border + stop, keep_state=True)
        works = [Work(request, *each) for each in zip(experiments, states, strict=True)]
        progress, seconds = _timed(run_slice, spec.seed, works, {})
        return [each.state for each in progress], seconds, progress[0].outcome

    def group(experiments):
        begun, first, _ = run(experiments, [None] * len(experiments), 256)
        trained, second, _ = run(experiments, begun, 256 + _STEPS)
        ending = run(experiments, trained, 256 + _STEPS)[1]
        step = (second - ending) / _STEPS
        return max(0, first - ending - 256 * step), step, ending

    [state], _, outcome = run(drawn[:1], [None], 256)
    twice = ([run(drawn[:1], [None], 256, trial)[1] for _ in range(2)] for trial in range(1, 4))
    new_seed = max(0, statistics.median(cold - warm for cold, warm in twice))
    measured = [
        np.median([group(drawn[8 * repeat :][:fill]) for repeat in range(_REPEATS)], axis=0)
        for fill in _FILLS
    ]
    groups = {
        fill: GroupCosts(*(float(np.interp(fill, _FILLS, each)) for each in np.transpose(measured)))
        for fill in range(1, _FILLS[-1] + 1)
    }
    return TrialCosts(groups, _FILLS[-1], border, new_sweep, new_seed, len(state), outcome)


class RayCost(NamedTuple):
    """CPU seconds."""

    loop: float
    """In the dispatcher's main loop."""
    threads: float
    """In the busiest of Ray's own threads in the dispatcher's process."""
    worker: float


class RayCosts(NamedTuple):
    job: RayCost
    request: RayCost
    slot: RayCost
    """For a place among a task's results, whether or not a state comes back in it."""
    state_out: RayCost
    state_in: RayCost


def ray_costs(trials: TrialCosts, params) -> RayCosts:
    # Ray reads its settings when it is imported, so it needs a process that starts with them.
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.dict(os.environ, launch.ray_variables(Path(scratch), secrets.token_hex(16))),
        ProcessPoolExecutor(1, get_context("spawn")) as pool,
    ):
        given = Path(scratch), trials.state_bytes, trials.outcome, params
        return pool.submit(_on_ray, *given).result()


def _thread_seconds():
    others = (thread for thread in psutil.Process().threads() if thread.id != os.getpid())
    return Counter({thread.id: thread.user_time + thread.system_time for thread in others})


def _on_ray(scratch, state_bytes, outcome, params):
    def answer_at_once(_, job_slice):
        fetch_states(job_slice.states)
        progress = [
            Progress(outcome._replace(metrics={**outcome.metrics})) for _ in job_slice.trials
        ]
        # The differences between these clock readings are the costs of the jobs.
        filled = job_slice.slots * job_slice.trials[0].keep_state
        in_slots = [(position, state_bytes) for position in range(filled)]
        report = SliceReport(progress, time.process_time(), in_slots, {})
        states = [bytes(state_bytes) if filled else None] * job_slice.slots
        return (report, *states) if states else report

    def cost(requests, slots, keep_state, states):
        """That of one job, and the calls, which hold the states that they left."""
        calls, began = [], (time.thread_time(), time.process_time())
        for given in states:
            some = [TrialRequest(id, 0, 1000, keep_state=keep_state) for id in range(requests)]
            copies = [dict(params) for _ in some]
            job_slice = SliceRequest("{}", {}, some, copies, given[:requests], 1, slots)
            calls.append(link.run(machine, job_slice, 0, lambda _: None))
        for _ in calls:
            link.inbox.get()
        loop, process = time.thread_time() - began[0], time.process_time() - began[1]
        clocks = sorted(call.result.seconds for call in calls)
        worker = np.median(np.diff(clocks))
        return np.array([loop / _JOBS, (process - loop) / _JOBS, worker]), calls

    def costs():
        none = [[None] * _REQUESTS] * _JOBS
        single, _ = cost(1, 0, False, none)
        request = (cost(_REQUESTS, 0, False, none)[0] - single) / (_REQUESTS - 1)
        plain = single + (_STATES - 1) * request
        empty, _ = cost(_STATES, _STATES, False, none)
        storing, calls = cost(_STATES, _STATES, True, none)
        fetching, _ = cost(_STATES, 0, False, [call.large_states for call in calls])
        each_state = np.array([empty - plain, storing - empty, fetching - plain]) / _STATES
        # Outcomes are unpickled on another thread, but the main loop must wait for the GIL.
        holding = request[0] + request[1], 0, request[2]
        return single - request, holding, *each_state

    ray.init(
        address="local",
        num_cpus=1,
        include_dashboard=False,
        object_store_memory=launch.object_store_bytes(available_memory(1, None)),
        logging_level=logging.ERROR,
        _temp_dir=str(scratch / "ray"),
    )
    try:
        with patch.object(RayLink, "_watch"):
            link = RayLink()
        [machine] = link.machines()
        link._tasks[run_job_slice] = ray.remote(answer_at_once)
        costs()
        before = _thread_seconds()
        medians = np.median([costs() for _ in range(_REPEATS)], axis=0)
        spent = _thread_seconds() - before
        medians[:, 1] *= max(spent.values()) / spent.total()
        return RayCosts(*(RayCost(*row) for row in medians.clip(0).tolist()))
    finally:
        ray.shutdown()
