"""The real dispatcher on a real database, with a simulated clock and simulated workers."""

import gc
import heapq
import itertools
import math
import random
import sqlite3
import tempfile
from collections import defaultdict
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from queue import Empty
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.cluster._costs import RayCosts, TrialCosts
from resweep.dispatch.dispatcher import Dispatcher
from resweep.dispatch.link import Call, Machine
from resweep.store.database import open_database
from resweep.store.submission import submit
from resweep_core.execution.requests import Outcome
from resweep_core.execution.slices import _STRIDE_SECONDS, Progress
from resweep_core.search.parsing import parse_spec
from resweep_core.search.spec import Spec
from resweep_workers.messages import SliceReport
from resweep_workers.task import take_large_states

NODE_WORKERS = 16
NODE_MEMORY_BYTES = 64 << 30
NODE_STORE_BYTES = 8 << 30
NETWORK_BYTES_A_SECOND = 1.25e9
LATENCY_SECONDS = 5e-4


class Run(NamedTuple):
    workers: int
    seconds: float
    useful_seconds: float
    """Each request once, in full lanes, with no replay, set-up or transfer."""
    working_seconds: float
    """What workers spent on slices, useful or not."""
    loop_seconds: float
    deciding_seconds: float
    """The part of the loop's time that goes to decisions."""
    ray_seconds: float
    sqlite_seconds: float
    jobs: int
    requests: int

    @property
    def efficiency(self) -> float:
        return self.useful_seconds / (self.workers * self.seconds)


class _State(NamedTuple):
    step: int
    node: str


@dataclass
class _Node:
    idle: list[set[int]]
    """For each idle worker, the seeds that it has set up."""
    link_free_at: float = 0.0


@dataclass
class Cluster:
    """Stands in for the dispatcher's clock, its inbox, its link and its deciding threads.

    Time passes as the dispatcher really spends it, and jumps ahead while the dispatcher waits.
    """

    spec: Spec
    workers: int
    trials: TrialCosts
    ray: RayCosts
    stopwatch: object
    events: list = field(default_factory=list)

    def __post_init__(self):
        sizes = [min(NODE_WORKERS, left) for left in range(self.workers, 0, -NODE_WORKERS)]
        self._machines = [
            Machine(str(id), "", "", size, NODE_MEMORY_BYTES, NODE_STORE_BYTES)
            for id, size in enumerate(sizes)
        ]
        self._nodes = {m.id: _Node([set() for _ in range(m.cpus)]) for m in self._machines}
        self._serial, self._random = itertools.count(), random.Random(0)
        self._trained = defaultdict(int)
        self._offset, self._ray_free_at = -self.stopwatch(), 0.0
        self.waited = self.deciding = self.ray_seconds = self.useful = self.working = 0.0
        self.writer_backlog = self._shared_until = 0.0
        self.jobs = self.requests = 0
        self.inbox = self

    def now(self):
        return self.stopwatch() + self._offset

    @contextmanager
    def off_the_clock(self):
        began = self.stopwatch()
        # While a writer has Python code to run, it gets the GIL for as long as the main loop does.
        self._offset += self._let_writer_run(began + self._offset - self._shared_until)
        self._shared_until = began + self._offset
        yield began + self._offset
        self._offset -= self.stopwatch() - began

    def _let_writer_run(self, seconds):
        seconds = min(self.writer_backlog, max(0, seconds))
        self.writer_backlog -= seconds
        return seconds

    def at(self, moment, action):
        heapq.heappush(self.events, (moment, next(self._serial), action))

    def put(self, action):
        self.at(self.now(), lambda _: action)

    def get_nowait(self):
        return self.get(0)

    def get(self, timeout):
        """An event gives the dispatcher an action, or only schedules another event."""
        with self.off_the_clock() as now:
            action, until = None, now + timeout
            while action is None and self.events and self.events[0][0] <= until:
                moment, _, event = heapq.heappop(self.events)
                action = event(moment)
            waited = max(0, moment - now) if action else timeout
            self._offset += waited
            self._shared_until += waited
            self.waited += waited - self._let_writer_run(waited)
        if action is None:
            raise Empty
        return action

    def submit(self, task, *arguments):
        began, decision = self.now(), Future()
        decision.set_result(task(*arguments))
        self.deciding += self.now() - began
        return decision

    def shutdown(self, cancel_futures=False):
        """Every decision has ended within `submit`."""

    def machines(self):
        return self._machines

    def check(self, machine, train, then):
        call = Call(kill=None)
        self.put(partial(then, call))
        return call

    def run(self, machine, job_slice, memory, then):
        with self.off_the_clock() as now:
            ray, node, count = self.ray, self._nodes[machine.id], len(job_slice.trials)
            given = [state for state in job_slice.states if state]
            seeds = node.idle.pop()
            progress, reached, seconds = self._work(job_slice, seeds)
            large = take_large_states(
                progress, job_slice.slots, self.spec.metric, self.spec.direction
            )
            loop, threads, worker = (
                job
                + count * request
                + job_slice.slots * slot
                + len(large) * out
                + len(given) * into
                for job, request, slot, out, into in zip(*ray, strict=True)
            )
            self._offset += loop
            self.jobs += 1
            self.working += worker + seconds
            moved = sum(state.node != machine.id for state in given) * self.trials.state_bytes
            in_slots = [(position, self.trials.state_bytes) for position in large]
            report = SliceReport(progress, seconds, in_slots, {})
            states = (_State(reached[position], machine.id) for position in large)
            call = Call(None, large_states=list(states), sent_at=now)

            def arrive(moment):
                if moved:
                    moment = max(moment, node.link_free_at) + moved / NETWORK_BYTES_A_SECOND
                    node.link_free_at = moment
                self.at(moment + worker + seconds + LATENCY_SECONDS, end)

            def end(moment):
                node.idle.append(seeds)
                call.result = report
                self.at(self._through_ray(moment, threads - sending), lambda _: partial(then, call))

            sending = ray.job.threads / 2
            self.at(self._through_ray(now + loop, sending) + LATENCY_SECONDS, arrive)
        return call

    def _through_ray(self, moment, seconds):
        self._ray_free_at = max(moment, self._ray_free_at) + seconds
        self.ray_seconds += seconds
        return self._ray_free_at

    def _work(self, job_slice, seeds):
        """What `run_slice` would give, the step that each trial reaches, and the time taken."""
        costs, requests = self.trials, job_slice.trials
        seconds = 0 if seeds else costs.new_sweep
        if requests[0].trial not in seeds:
            seeds.add(requests[0].trial)
            seconds += costs.new_seed
        progress = [Progress() for _ in requests]
        reached = [state.step if state else 0 for state in job_slice.states]
        for first in range(0, len(requests), costs.lanes):
            group = range(first, min(len(requests), first + costs.lanes))
            stop, start = requests[first].stop, min(reached[position] for position in group)
            needed = costs.training(len(group), start, stop)
            allowed = _STRIDE_SECONDS * max(
                1, math.ceil((job_slice.seconds - seconds) / _STRIDE_SECONDS)
            )
            step = stop if needed <= allowed else start + int((stop - start) * allowed / needed)
            seconds += costs.training(len(group), start, step)
            seconds += costs.groups[len(group)].ending * (step == stop)
            for position in group:
                request, steps = requests[position], max(0, step - reached[position])
                outcome = self._outcome(request) if step == stop else None
                state = b"" if request.keep_state or outcome is None else None
                progress[position] = Progress(outcome, state, steps)
                reached[position] += steps
            if seconds > job_slice.seconds:
                break
        return progress, reached, seconds

    def _outcome(self, request):
        """A real trial's, with a made-up score: which candidates go on does not change the time."""
        costs, trial = self.trials, (request.candidate, request.trial)
        whole = costs.training(costs.lanes, self._trained[trial], request.stop)
        self.useful += (whole + costs.groups[costs.lanes].ending) / costs.lanes
        self._trained[trial] = request.stop
        self.requests += 1
        factor = 1 + request.candidate * math.pi % 1 + 0.1 * self._random.random()
        metrics = costs.outcome.metrics
        return Outcome("completed", {name: v and v * factor for name, v in metrics.items()})


class Writer:
    """Stands in for the threads that store results.

    Their Python code takes turns with the main loop for the GIL. SQLite releases the GIL once a
    statement's values are bound, so the rest of its time only delays the end of the write.
    """

    def __init__(self, cluster, dialect):
        self._cluster, self._dialect, self._free_at = cluster, dialect, 0.0
        self._spare = sqlite3.connect(":memory:")
        self.sqlite_seconds = 0.0

    def submit(self, task, *arguments):
        cluster, dialect, written = self._cluster, self._dialect, Future()
        execute, commit = dialect.do_execute, dialect.do_commit

        def bind_and_execute(cursor, statement, values, context):
            self._spare.execute(f"SELECT ?{len(values)} WHERE 0" if values else "", values)
            self._in_sqlite(execute, cursor, statement, values, context)

        def finish():
            if cluster.writer_backlog:
                cluster.at(cluster.now() + cluster.writer_backlog, lambda _: finish)
            else:
                written.set_result(result)

        with (
            cluster.off_the_clock() as now,
            patch.object(dialect, "do_execute", bind_and_execute),
            patch.object(dialect, "do_commit", partial(self._in_sqlite, commit)),
        ):
            began, before = cluster.stopwatch(), self.sqlite_seconds
            result = task(*arguments)
            seconds = cluster.stopwatch() - began
        cluster.writer_backlog += seconds - (self.sqlite_seconds - before)
        self._free_at = max(self._free_at, now) + seconds
        cluster.at(self._free_at, lambda _: finish)
        return written

    def shutdown(self):
        self._spare.close()

    def _in_sqlite(self, function, *arguments):
        began = self._cluster.stopwatch()
        function(*arguments)
        self.sqlite_seconds += self._cluster.stopwatch() - began


def simulate(spec, workers: int, trials: TrialCosts, ray: RayCosts, stopwatch) -> Run:
    """One sweep, from when a dispatcher starts to when it has stored the verdict."""
    with tempfile.TemporaryDirectory() as folder:
        database = open_database(f"sqlite:///{folder}/scale.db")
        submit(database, spec)
        gc.collect()
        gc.freeze()
        gc.set_threshold(50_000)  # As in the dispatcher's own process.
        cluster = Cluster(parse_spec(spec), workers, trials, ray, stopwatch)
        writer = Writer(cluster, database.engine.dialect)
        with patch("time.monotonic", cluster.now):
            dispatcher = Dispatcher(database, cluster, job_timeout=600)
            dispatcher._deciders, dispatcher._writers = cluster, writer
            dispatcher.on_end = lambda _: dispatcher.stop()
            dispatcher.run()
        seconds = cluster.now()
        database.close()
    busy = cluster.working, seconds - cluster.waited, cluster.deciding, cluster.ray_seconds
    return Run(
        workers,
        seconds,
        cluster.useful,
        *busy,
        writer.sqlite_seconds,
        cluster.jobs,
        cluster.requests,
    )
