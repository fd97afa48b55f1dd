"""The dispatcher's main loop, which leases sweeps, sends their jobs and stores the results."""

import logging
import secrets
import time
from collections.abc import Container, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from queue import Empty
from threading import Event

from resweep.dispatch.link import Link, NoRoomError
from resweep.dispatch.nodes import Nodes
from resweep.dispatch.replay import ReplayRun
from resweep.dispatch.scheduler import Scheduler
from resweep.dispatch.states import States
from resweep.dispatch.sweep import SweepRun
from resweep.dispatch.workload import Workload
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
_SHOWN_RUNNING_AFTER = 0.2
_CLAIMS_PER_POLL = 8
_DECIDING_THREADS = 8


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
        self.workload_ended = Event()
        """Set whenever this dispatcher finishes or gives up a sweep or a replay."""
        self._id = secrets.token_hex(6)
        self._states = States()
        self.nodes = Nodes(link, self._states, absence)
        self._scheduler = Scheduler(link, self.nodes, self._states, job_timeout)
        self._deciders = ThreadPoolExecutor(_DECIDING_THREADS, "decide")
        self._workloads: dict[str, Workload] = {}
        self._unmet_requirements: dict[str, list[list[str]]] = {}
        self._unrecorded: dict[Workload, tuple[float, float]] = {}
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
        self._poll_at = 0
        self._inbox.put(lambda: None)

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
            with suppress(StoreUnavailableError):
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
            self._send()  # First, so that no worker waits for a commit.
        for workload in list(self._workloads.values()):
            if not workload.deciding:
                with self._isolating_errors(workload):
                    self._advance(workload)
        if time.monotonic() >= self._poll_at:
            self._poll()
        if self._outage is not None or time.monotonic() >= self._heartbeat_at:
            leases.heartbeat(self._database, self._id, list(self._workloads), self.nodes.rows())
            self._heartbeat_at = time.monotonic() + _HEARTBEAT_SECONDS
        if self._outage is not None:
            logger.warning("The database is back")
            self._outage = None

    def _send(self) -> None:
        self._record_time()
        self._scheduler.send([each for each in self._workloads.values() if self._can_send(each)])

    def _can_send(self, workload: Workload) -> bool:
        """Share the workload's datasets, and return whether its jobs can be sent now."""
        if workload.deciding or not workload.waiting:
            return False
        try:
            for id, table in workload.context.tables.items():
                self._link.share(id, table.to_bytes)
        except NoRoomError:
            return False
        return True

    def _advance(self, workload: Workload) -> None:
        workload.save(self._scheduler.running(workload, _SHOWN_RUNNING_AFTER))
        if workload.done:
            self._drop(workload)
        elif workload.must_decide:
            self._start_deciding(workload)

    def _start_deciding(self, workload: Workload) -> None:
        self._scheduler.abandon(workload)
        workload.deciding = True
        decision = self._deciders.submit(workload.decide, self.nodes.cpus, self.nodes.bytes_per_cpu)
        decision.add_done_callback(
            lambda _: self._inbox.put(partial(self._finish_deciding, workload, decision))
        )

    def _finish_deciding(self, workload: Workload, decision: Future[None]) -> None:
        workload.deciding = False
        if workload.lease.token not in self._workloads:
            return
        with self._isolating_errors(workload):
            decision.result()
            self._states.keep_for(
                workload.owner, (request for job in workload.waiting for request in job.requests)
            )
            if workload.done:
                self._drop(workload)

    def _poll(self) -> None:
        self._poll_at = time.monotonic() + _POLL_SECONDS
        self.nodes.update(self._link.machines())
        self._scheduler.expire()
        survey = leases.survey(self._database)
        for token, workload in list(self._workloads.items()):
            if token not in survey.held and not workload.deciding:
                logger.info("%s was paused, cancelled, deleted or taken over", workload)
                self._drop(workload)
        owners = {workload.owner for workload in self._workloads.values()}
        self._states.keep_owners(survey.unfinished | owners)
        if not self.nodes.usable:  # A sweep's first stage is decided while its workers start.
            return
        # After an outage our leases may have expired. They stay ours until another claims them.
        wanted = (id for id in survey.free_sweeps if self._only is None or id in self._only)
        free = (id for id in wanted if id not in owners and self._has_code_of(id))
        for sweep_id in islice(free, _CLAIMS_PER_POLL):
            if lease := leases.claim(self._database, sweep_id):
                self._admit(SweepRun(self._database, lease))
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
        self._start_deciding(workload)

    def _drop(self, workload: Workload) -> None:
        self._scheduler.abandon(workload)
        self._workloads.pop(workload.lease.token, None)
        self._unrecorded.pop(workload, None)
        self.workload_ended.set()

    def _record_time(self) -> None:
        """Add the elapsed wall time and CPU time to each workload, with its share of idle CPUs."""
        now = time.monotonic()
        elapsed, self._recorded_at = now - self._recorded_at, now
        if not self.nodes.ready and not any(w.running_slices for w in self._workloads.values()):
            return  # A time budget is not spent on waiting for workers.
        idle = sum(node.free_cpus for node in self.nodes.ready) / max(1, len(self._workloads))
        for workload in self._workloads.values():
            wall, offered = self._unrecorded.pop(workload, (0.0, 0.0))
            wall, offered = wall + elapsed, offered + elapsed * (workload.running_slices + idle)
            if workload.deciding:  # The deciding thread is using its tally.
                self._unrecorded[workload] = wall, offered
            else:
                workload.tally.wall_seconds += wall
                workload.tally.offered_seconds += offered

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
