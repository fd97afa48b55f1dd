"""The main loop: lease, send, collect, save, and have other threads decide."""

import logging
import secrets
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from queue import Empty

from resweep.dispatch.link import Inbox, Link, NoRoomError
from resweep.dispatch.nodes import Nodes
from resweep.dispatch.replay import ReplayRun
from resweep.dispatch.scheduler import Scheduler
from resweep.dispatch.states import States
from resweep.dispatch.sweep import SweepRun
from resweep.dispatch.tenant import Tenant
from resweep.store import leases
from resweep.store.compatibility import end_incompatible_paused_sweeps
from resweep.store.database import Database
from resweep.store.errors import StoreUnavailableError
from resweep.store.replays import claim_replay
from resweep_core.errors import InputError

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.05
_HEARTBEAT_SECONDS = 1.0
_RETRY_SECONDS = 0.5
_SHOWN_RUNNING_AFTER = 0.2
_CLAIMS_PER_POLL = 8
_THINKERS = 8


class Dispatcher:
    def __init__(
        self, database: Database, link: Link, inbox: Inbox, job_timeout: float, absence: float = 0
    ) -> None:
        self._database, self._link, self._inbox = database, link, inbox
        self._id = secrets.token_hex(6)
        self._states = States()
        self._nodes = Nodes(link, self._states, absence)
        self._scheduler = Scheduler(link, self._nodes, self._states, job_timeout)
        self._thinkers = ThreadPoolExecutor(_THINKERS, "decide")
        self._tenants: dict[str, Tenant] = {}
        self._uncharged: dict[Tenant, tuple[float, float]] = {}
        self._charged_at = time.monotonic()
        self._poll_at = self._heartbeat_at = self._retry_at = 0.0
        self._outage: str | None = None
        self._stopping = False

    def stop(self) -> None:
        """Safe to call from a signal handler or another thread."""
        self._stopping = True
        self._inbox.put(lambda: None)

    def run(self) -> None:
        """Until `stop`. While the database is away, results wait in memory and nothing is sent."""
        try:
            with self._surviving_outage():
                end_incompatible_paused_sweeps(self._database)
            while not self._stopping:
                self._receive()
                if time.monotonic() >= self._retry_at:
                    with self._surviving_outage():
                        self._turn()
        finally:
            with suppress(StoreUnavailableError):
                leases.resign(self._database, self._id, list(self._tenants))

    def _receive(self) -> None:
        wait = max(self._poll_at, self._retry_at) - time.monotonic()
        actions = []
        with suppress(Empty):
            actions.append(self._inbox.get(timeout=max(0, wait)))
            while True:
                actions.append(self._inbox.get_nowait())
        self._charge()
        for action in actions:
            with self._surviving_outage():
                action()

    def _turn(self) -> None:
        if self._outage is None:
            self._send()  # First, so that no worker waits for a commit.
        for tenant in list(self._tenants.values()):
            if not tenant.thinking:
                with self._containing(tenant):
                    self._advance(tenant)
        if time.monotonic() >= self._poll_at:
            self._poll()
        if self._outage is not None or time.monotonic() >= self._heartbeat_at:
            leases.heartbeat(self._database, self._id, list(self._tenants), self._nodes.rows())
            self._heartbeat_at = time.monotonic() + _HEARTBEAT_SECONDS
        if self._outage is not None:
            logger.warning("The database is back")
            self._outage = None

    def _send(self) -> None:
        self._charge()
        self._scheduler.send([each for each in self._tenants.values() if self._can_send(each)])

    def _can_send(self, tenant: Tenant) -> bool:
        """A tenant whose datasets find no room in the object store waits, and no other does."""
        if tenant.thinking or not tenant.waiting:
            return False
        try:
            for id, table in tenant.context.tables.items():
                self._link.share(id, table.to_bytes)
        except NoRoomError:
            return False
        return True

    def _advance(self, tenant: Tenant) -> None:
        tenant.save(self._scheduler.running(tenant, _SHOWN_RUNNING_AFTER))
        if tenant.done:
            self._drop(tenant)
        elif tenant.must_think:
            self._think(tenant)

    def _think(self, tenant: Tenant) -> None:
        self._scheduler.abandon(tenant)
        tenant.thinking = True
        thought = self._thinkers.submit(tenant.think, self._nodes.cpus, self._nodes.bytes_per_cpu)
        thought.add_done_callback(lambda _: self._inbox.put(partial(self._resume, tenant, thought)))

    def _resume(self, tenant: Tenant, thought: Future[None]) -> None:
        tenant.thinking = False
        if tenant.lease.token not in self._tenants:
            return
        with self._containing(tenant):
            thought.result()
            self._states.keep_for(tenant.owner, (o for job in tenant.waiting for o in job.requests))
            if tenant.done:
                self._drop(tenant)

    def _poll(self) -> None:
        self._poll_at = time.monotonic() + _POLL_SECONDS
        self._nodes.update(self._link.machines())
        self._scheduler.expire()
        survey = leases.survey(self._database)
        for token, tenant in list(self._tenants.items()):
            if token not in survey.held and not tenant.thinking:
                logger.info("%s was paused, cancelled, deleted or taken over", tenant)
                self._drop(tenant)
        owners = {tenant.owner for tenant in self._tenants.values()}
        self._states.keep_owners(survey.unfinished | owners)
        if not self._nodes.ready:
            return
        # After an outage our own leases may have lapsed; they stand until someone else claims them.
        for sweep_id in [id for id in survey.free_sweeps if id not in owners][:_CLAIMS_PER_POLL]:
            if lease := leases.claim(self._database, sweep_id):
                self._admit(SweepRun(self._database, lease))
        if survey.free_traces and (replay := claim_replay(self._database)):
            self._admit(ReplayRun(self._database, replay))

    def _admit(self, tenant: Tenant) -> None:
        tenant.served = min((other.served for other in self._tenants.values()), default=0.0)
        self._tenants[tenant.lease.token] = tenant
        self._think(tenant)

    def _drop(self, tenant: Tenant) -> None:
        self._scheduler.abandon(tenant)
        self._tenants.pop(tenant.lease.token, None)
        self._uncharged.pop(tenant, None)

    def _charge(self) -> None:
        """On offer to a tenant are the CPUs that it uses, and its share of the idle ones."""
        now = time.monotonic()
        elapsed, self._charged_at = now - self._charged_at, now
        idle = sum(node.free_cpus for node in self._nodes.ready) / max(1, len(self._tenants))
        for tenant in self._tenants.values():
            wall, offered = self._uncharged.pop(tenant, (0.0, 0.0))
            wall, offered = wall + elapsed, offered + elapsed * (tenant.in_flight + idle)
            if tenant.thinking:  # Its tally is the other thread's for now.
                self._uncharged[tenant] = wall, offered
            else:
                tenant.tally.wall_seconds += wall
                tenant.tally.offered_seconds += offered

    @contextmanager
    def _containing(self, tenant: Tenant) -> Iterator[None]:
        """Whatever is wrong with one sweep ends that sweep, and no other."""
        try:
            yield
        except StoreUnavailableError:
            raise
        except leases.StaleError as error:
            logger.info("%s is let go: %s", tenant, error)
            self._drop(tenant)
        except Exception as error:
            is_input = isinstance(error, InputError)
            logger.error("%s has failed: %s", tenant, error, exc_info=not is_input)
            self._drop(tenant)
            with suppress(leases.StaleError):
                tenant.fail(str(error) if is_input else f"{type(error).__name__}: {error}")

    @contextmanager
    def _surviving_outage(self) -> Iterator[None]:
        try:
            yield
        except StoreUnavailableError as error:
            if self._outage is None:
                logger.error("Work waits, and nothing is lost: %s", error)
            self._outage, self._retry_at = str(error), time.monotonic() + _RETRY_SECONDS
