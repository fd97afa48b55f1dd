"""The dispatcher's main loop, which leases sweeps, sends their jobs and stores the results."""

import logging
import math
import secrets
import time
from collections.abc import Callable, Container, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from queue import Empty
from typing import Any

from resweep.dispatch.link import Link, NoRoomError
from resweep.dispatch.nodes import Nodes
from resweep.dispatch.replay import ReplayRun
from resweep.dispatch.scheduler import Scheduler
from resweep.dispatch.states import States
from resweep.dispatch.sweep import SweepRun
from resweep.dispatch.workload import Sequel, Task, Workload
from resweep.store import leases
from resweep.store.compatibility import end_incompatible_paused_sweeps, requirements_of
from resweep.store.database import Database
from resweep.store.errors import StoreUnavailableError
from resweep.store.replays import claim_replay
from resweep_core.errors import InputError
from resweep_core.registry import describe_unmet

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.05
_HEARTBEAT_SECONDS = 1.0
_RETRY_SECONDS = 0.5
_SUSPENDED_AFTER = 2.0
"""The main loop wakes many times a second, so a gap this long means that it was suspended."""
_SHOWN_RUNNING_AFTER = 0.2
_CLAIMS_PER_POLL = 8
_THREADS = 8


class Dispatcher:
    def __init__(
        self,
        database: Database,
        link: Link,
        job_timeout: float,
        absence: float = 0,
        only: Container[str] | None = None,
    ) -> None:
        self._only = only
        self._database, self._link, self._inbox = database, link, link.inbox
        self.on_end: Callable[[str], None] = lambda _: None
        """Called with the sweep's id when it finishes or gives up a sweep or a replay."""
        self._id = secrets.token_hex(6)
        self._states = States()
        self.nodes = Nodes(link, self._states, absence)
        self._scheduler = Scheduler(link, self.nodes, self._states, job_timeout)
        # Apart, so that slow decisions hold up no result and no lease.
        self._deciders = ThreadPoolExecutor(_THREADS, "decide")
        self._writers = ThreadPoolExecutor(_THREADS, "store")
        self._deciding: set[Workload] = set()
        self._saving: set[Workload] = set()
        self._workloads: dict[str, Workload] = {}
        self._unmet_requirements: dict[str, list[list[str]]] = {}
        self._recorded_at = time.monotonic()
        self._poll_at = self._heartbeat_at = self._retry_at = 0.0
        self._outage: str | None = None
        self._stopping = False

    def stop(self) -> None:
        """End `run`. A signal handler or another thread may call this."""
        self._stopping = True
        self._inbox.put(lambda: None)

    def poll_now(self) -> None:
        """Look for new sweeps without waiting for the next poll. Any thread may call this."""
        self._inbox.put(partial(setattr, self, "_poll_at", 0))

    def run(self) -> None:
        """Work until `stop`. During a database outage, results wait and no job is sent."""
        try:
            with self._surviving_outage():
                end_incompatible_paused_sweeps(self._database)
            while not self._stopping:
                self._receive()
                if time.monotonic() >= self._retry_at:
                    with self._surviving_outage():
                        self._iterate()
        finally:
            self._scheduler.kill_all()
            self._writers.shutdown()
            with suppress(StoreUnavailableError):
                for workload in list(self._workloads.values()):
                    with self._isolating_errors(workload):
                        workload.save_now()
                leases.resign(self._database, self._id, list(self._workloads))
            self._deciders.shutdown(cancel_futures=True)

    def _receive(self) -> None:
        wait = max(self._poll_at, self._retry_at) - time.monotonic()
        actions = []
        with suppress(Empty):
            actions.append(self._inbox.get(timeout=max(0, wait)))
            while True:
                actions.append(self._inbox.get_nowait())
        self._record_time()
        for action in actions:
            with self._surviving_outage():
                action()

    def _iterate(self) -> None:
        if self._outage is None:
            self._send()
        for workload in list(self._workloads.values()):
            with self._isolating_errors(workload):
                self._advance(workload)
        if time.monotonic() >= self._poll_at:
            self._poll()
        if self._outage is not None:
            leases.heartbeat(self._database, self._id, list(self._workloads), self.nodes.rows())
            logger.warning("The database is back")
            self._outage = None
        elif time.monotonic() >= self._heartbeat_at:
            self._beat()

    def _beat(self) -> None:
        def ended(heartbeat: Future[None]) -> None:
            self._heartbeat_at = time.monotonic() + _HEARTBEAT_SECONDS
            heartbeat.result()

        self._heartbeat_at = math.inf
        alive = self._database, self._id, list(self._workloads), self.nodes.rows()
        self._when_done(self._writers.submit(leases.heartbeat, *alive), ended)

    def _send(self) -> None:
        self._record_time()
        self._scheduler.send([each for each in self._workloads.values() if self._can_send(each)])

    def _can_send(self, workload: Workload) -> bool:
        """Share the workload's datasets, and return whether its jobs can be sent now."""
        if not workload.waiting or workload.is_cut_short:
            return False
        try:
            for id, table in workload.context.tables.items():
                self._link.share(id, table.to_bytes)
        except NoRoomError:
            return False
        return True

    def _advance(self, workload: Workload) -> None:
        if workload.is_cut_short:
            self._scheduler.abandon(workload)
        if workload not in self._deciding and (decide := workload.decision(self.nodes)):
            self._start(self._deciders, self._deciding, workload, decide)
        if workload not in self._saving:
            if self._outage is not None:
                workload.save_now()
            elif save := workload.saving(self._scheduler.running(workload, _SHOWN_RUNNING_AFTER)):
                self._start(self._writers, self._saving, workload, save)
        if workload.done:
            self._drop(workload)

    def _start(self, pool: Executor, busy: set[Workload], workload: Workload, task: Task) -> None:
        """Run a task on a thread, with the workload in `busy` until its sequel has run."""

        def ended(future: Future[Sequel]) -> None:
            busy.remove(workload)
            if workload.lease.token in self._workloads:
                with self._isolating_errors(workload):
                    future.result()()

        busy.add(workload)
        self._when_done(pool.submit(task), ended)

    def _when_done(self, future: Future[Any], then: Callable[[Future[Any]], None]) -> None:
        future.add_done_callback(lambda _: self._inbox.put(partial(then, future)))

    def _poll(self) -> None:
        self._poll_at = time.monotonic() + _POLL_SECONDS
        self.nodes.update(self._link.machines())
        self._scheduler.expire()
        survey = leases.survey(self._database)
        for token, workload in list(self._workloads.items()):
            # A sweep that has just been stored as ended has no lease either.
            if token not in survey.held and not (workload.is_ending and workload in self._saving):
                logger.info("%s was paused, cancelled, deleted or taken over", workload)
                self._drop(workload)
        owners = {workload.owner for workload in self._workloads.values()}
        self._states.keep_owners(survey.unfinished | owners)
        for sweep_id in self._unmet_requirements.keys() - survey.unfinished:
            del self._unmet_requirements[sweep_id]
        if not self.nodes.usable:  # A sweep's first stage is decided while its workers start.
            return
        # After an outage our leases may have expired. They stay ours until another claims them.
        wanted = (id for id in survey.free_sweeps if self._only is None or id in self._only)
        free = (id for id in wanted if id not in owners and self._has_code_of(id))
        for sweep_id in islice(free, _CLAIMS_PER_POLL):
            if lease := leases.claim(self._database, sweep_id):
                self._admit(SweepRun(self._database, lease, self._states))
        if survey.free_traces and (replay := claim_replay(self._database)):
            self._admit(ReplayRun(self._database, replay))

    def _has_code_of(self, sweep_id: str) -> bool:
        """Whether this process has a sweep's plugins or function. If not, the sweep waits."""
        known = self._unmet_requirements.pop(sweep_id, None)
        requirements = known or requirements_of(self._database, sweep_id)
        if lack := describe_unmet(requirements):
            self._unmet_requirements[sweep_id] = requirements
            if known is None:
                level = logging.INFO if requirements[0][0] == "functions" else logging.WARNING
                logger.log(level, "Sweep %s waits for a dispatcher that has %s", sweep_id, lack)
        return lack is None

    def _admit(self, workload: Workload) -> None:
        workload.served = min((other.served for other in self._workloads.values()), default=0.0)
        self._workloads[workload.lease.token] = workload
        self._inbox.put(lambda: None)

    def _drop(self, workload: Workload) -> None:
        self._scheduler.abandon(workload)
        self._workloads.pop(workload.lease.token, None)
        self.on_end(workload.lease.sweep_id)

    def _record_time(self) -> None:
        """Add the elapsed wall time and CPU time to each workload, with its share of idle CPUs."""
        now = time.monotonic()
        elapsed, self._recorded_at = now - self._recorded_at, now
        if elapsed > _SUSPENDED_AFTER:
            self._scheduler.postpone(elapsed)
            return
        if not self.nodes.ready and not any(w.running_slices for w in self._workloads.values()):
            return  # A time budget is not spent on waiting for workers.
        idle = sum(node.free_cpus for node in self.nodes.ready) / max(1, len(self._workloads))
        for workload in self._workloads.values():
            workload.tally.wall_seconds += elapsed
            workload.tally.offered_seconds += elapsed * (workload.running_slices + idle)

    @contextmanager
    def _isolating_errors(self, workload: Workload) -> Iterator[None]:
        """Let an error in one workload end only that workload."""
        try:
            yield
        except StoreUnavailableError:
            raise
        except leases.StaleError as error:
            logger.info("%s is released: %s", workload, error)
            self._drop(workload)
        except Exception as error:
            is_input = isinstance(error, InputError)
            logger.error("%s has failed: %s", workload, error, exc_info=not is_input)
            self._drop(workload)
            with suppress(leases.StaleError):
                workload.fail(str(error) if is_input else f"{type(error).__name__}: {error}")

    @contextmanager
    def _surviving_outage(self) -> Iterator[None]:
        try:
            yield
        except StoreUnavailableError as error:
            if self._outage is None:
                logger.error("Work waits, and nothing is lost: %s", error)
            self._outage, self._retry_at = str(error), time.monotonic() + _RETRY_SECONDS
