"""Send slices of jobs to workers, fairly, and take in whatever comes of them."""

import logging
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from resweep.dispatch.link import Call, Link, describe
from resweep.dispatch.nodes import Node, Nodes
from resweep.dispatch.states import IN_DISPATCHER, Saved, States
from resweep.dispatch.tenant import Failure, Job, Tenant
from resweep_core.execution import batching
from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.execution.slices import Progress
from resweep_core.search.ranking import loss
from resweep_workers.messages import SliceReport, SliceRequest

logger = logging.getLogger(__name__)

_GRACE_SECONDS = 2.0
"""An unwanted slice may end by itself within this time, which spares its worker."""
_OVERRUN_SECONDS = 0.5
_FAILURES = 3
_MOST_FAILURES = 8
_SUSPECT_PARTS = 8


@dataclass(eq=False)
class _Flight:
    tenant: Tenant
    job: Job
    node: Node
    memory: int
    sent: SliceRequest
    deadline: float
    wanted: bool = True


class Scheduler:
    def __init__(self, link: Link, nodes: Nodes, states: States, timeout: float) -> None:
        self._link, self._nodes, self._states, self._timeout = link, nodes, states, timeout
        self._flights: dict[Call, _Flight] = {}

    def send(self, tenants: Collection[Tenant]) -> None:
        """Give each free CPU to the tenant that has the fewest, or else has had the least."""
        asking = [tenant for tenant in tenants if not tenant.thinking and tenant.waiting]
        ready = self._nodes.ready
        while asking and any(node.free_cpus for node in ready):
            tenant = min(asking, key=lambda tenant: (tenant.in_flight, tenant.served))
            job = tenant.waiting[0]
            memory = tenant.memory_bytes(job)
            able = [node for node in ready if node.machine.memory_bytes >= memory]
            failed_on = {failure.node for failure in job.failures}
            able = [node for node in able if node not in failed_on] or able
            roomy = [node for node in able if node.free_bytes >= memory]
            if free := [node for node in roomy if node.free_cpus]:
                node = max(free, key=lambda node: node.free_cpus)
                self._launch(tenant, tenant.waiting.popleft(), node, memory)
            elif not self._make_fit(tenant, memory):
                asking.remove(tenant)
                if able and not roomy:  # Smaller jobs must not keep taking the room it waits for.
                    ready = [node for node in ready if node is not able[0]]
                continue
            if not tenant.waiting:
                asking.remove(tenant)
        for tenant in asking:
            if not tenant.in_flight:
                self._squeeze_in(tenant)

    def running(self, tenant: Tenant, longer_than: float) -> Iterator[Job]:
        before = time.monotonic() - longer_than
        return (
            flight.job
            for call, flight in self._flights.items()
            if flight.tenant is tenant and flight.wanted and call.sent_at < before
        )

    def abandon(self, tenant: Tenant) -> None:
        """None of its jobs is wanted any more."""
        tenant.waiting.clear()
        for flight in self._flights.values():
            if flight.tenant is tenant and flight.wanted:
                flight.wanted, flight.deadline = False, time.monotonic() + _GRACE_SECONDS

    def expire(self) -> None:
        """Give up on slices that are overdue, without waiting for Ray to notice."""
        now = time.monotonic()
        for call, flight in list(self._flights.items()):
            if now < flight.deadline and flight.node.status != "gone":
                continue
            call.kill()
            self._land(call)
            if flight.wanted:
                flight.job.times_late += flight.node.status != "gone"
                self._lost(flight, f"no answer after {now - call.sent_at:.0f} s")

    def _squeeze_in(self, tenant: Tenant) -> None:
        """Large matrices take long to set up and to hand on. Rather than wait, share their CPU."""
        late = time.monotonic() - batching.SLICE_SECONDS - _OVERRUN_SECONDS
        if any(call.sent_at > late for call in self._flights):
            return
        memory = tenant.memory_bytes(tenant.waiting[0])
        for node in self._nodes.ready:
            if node.busy_cpus == node.machine.cpus and node.free_bytes >= memory:
                self._launch(tenant, tenant.waiting.popleft(), node, memory)
                return

    def _launch(self, tenant: Tenant, job: Job, node: Node, memory: int) -> None:
        requests, context = job.requests, tenant.context
        sizes = [tenant.plans[request.candidate].state_bytes for request in requests]
        usual = batching.slice_seconds(sizes, len(tenant.waiting), self._nodes.cpus)
        sent = SliceRequest(
            spec=context.text,
            datasets={id: self._link.share(id, t.to_bytes) for id, t in context.tables.items()},
            requests=requests,
            params=[tenant.params(request.candidate) for request in requests],
            states=[self._states.get(tenant.owner, request) for request in requests],
            seconds=max(usual, job.least_slice),
            large=[
                position for position, size in enumerate(sizes) if size > batching.LARGE_STATE_BYTES
            ],
        )
        # Compiling, set-up and scoring cannot be sliced, and how long they take is not known.
        # Patience doubles until the job fits, so no job is given up on for ever.
        patience = max(self._timeout, 4 * tenant.longest_slice) * 2**job.times_late
        run = self._link.run if node.free_cpus else partial(self._link.run, cpus=0)
        call = run(node.machine, sent, memory, self._returned)
        deadline = call.sent_at + sent.seconds + patience
        self._flights[call] = _Flight(tenant, job, node, memory, sent, deadline)
        tenant.in_flight += 1
        node.busy_cpus += 1
        node.busy_bytes += memory

    def _land(self, call: Call) -> _Flight:
        flight = self._flights.pop(call)
        flight.tenant.in_flight -= 1
        flight.tenant.served += time.monotonic() - call.sent_at
        flight.node.busy_cpus -= 1
        flight.node.busy_bytes -= flight.memory
        return flight

    def _returned(self, call: Call) -> None:
        if call not in self._flights or not (flight := self._land(call)).wanted:
            return
        if call.error is None:
            self._take_report(flight, call)
        elif call.node_was_lost:
            self._lost(flight, describe(call.error))
        else:
            self._crashed(flight, describe(call.error))

    def _take_report(self, flight: _Flight, call: Call) -> None:
        tenant, job, node = flight.tenant, flight.job, flight.node
        report: SliceReport = call.answer
        large = zip(call.refs[1:], report.large_bytes, strict=True)
        stored = dict(zip(flight.sent.large, large, strict=True))
        ended, failed, unfinished = [], [], []
        for position, (request, progress) in enumerate(
            zip(job.requests, report.progress, strict=True)
        ):
            tenant.tally.train_steps += progress.steps if tenant.is_searching else 0
            if progress.outcome is None:
                unfinished.append(request)
            elif progress.outcome.status == "failed":
                failed.append((request, progress.outcome))
                continue
            else:
                ended.append((request, progress.outcome))
            self._keep_state(flight, request, progress, stored.get(position))
        tenant.tally.busy_seconds += report.seconds * (1 - len(failed) / len(job.requests))
        tenant.longest_slice = max(tenant.longest_slice, report.seconds)
        rest = []
        if not failed:
            self._credit(job, node, finished=bool(ended))
        elif retry := self._retry_of_failed(flight, failed):
            rest.append(retry)
        else:
            ended += failed
        if unfinished:
            _lengthen_slices(job, flight.sent.seconds, report.seconds, finished=bool(ended))
            idle = 0 if tenant.waiting else sum(each.free_cpus for each in self._nodes.ready)
            rest += [replace(job, requests=part) for part in batching.divide(unfinished, idle or 1)]
        self._replace(tenant, job, ended, rest)

    def _keep_state(
        self,
        flight: _Flight,
        request: TrialRequest,
        progress: Progress,
        stored: tuple[object, int] | None,
    ) -> None:
        tenant, outcome = flight.tenant, progress.outcome
        if progress.state is None:
            if outcome is not None:
                self._states.discard(tenant.owner, request)
            return
        spec = tenant.context.spec
        worth = loss(outcome.metrics.get(spec.metric), spec.direction) if outcome else None
        if stored is None:
            saved = Saved(progress.state, len(progress.state), IN_DISPATCHER, worth, request)
        else:
            saved = Saved(*stored, flight.node.place, worth, request)
        self._states.put(tenant.owner, saved)

    def _credit(self, job: Job, node: Node, finished: bool) -> None:
        """The work can be done, so those that failed at it before were at fault."""
        node.jobs_done += 1
        node.strikes.clear()
        for failure in job.failures:
            if failure.node is not node and (failure.crashed or finished):
                self._nodes.strike(failure.node, failure, failure.reason)
        job.failures = tuple(failure for failure in job.failures if not failure.crashed)

    def _retry_of_failed(
        self, flight: _Flight, failed: list[tuple[TrialRequest, Outcome]]
    ) -> Job | None:
        """An error may be the node's, so it counts against a trial only when it is repeated."""
        job, reason = flight.job, failed[0][1].reason or ""
        failures = (*job.failures, Failure(flight.node, reason, crashed=False, blamed=True))
        if self._is_trials_fault(failures):
            logger.warning("%s: %d trials have failed: %s", flight.tenant, len(failed), reason)
            return None
        self._nodes.suspect(flight.node)
        requests = [request for request, _ in failed]
        return replace(job, attempt=job.attempt + 1, requests=requests, failures=failures)

    def _crashed(self, flight: _Flight, reason: str) -> None:
        """Run its requests in ever smaller company, until one is left that crashes alone."""
        tenant, job, node = flight.tenant, flight.job, flight.node
        logger.warning("%s: job %d crashed on %s: %s", tenant, job.id, node, reason)
        alone = len(job.requests) == 1
        failures = (*job.failures, Failure(node, reason, crashed=True, blamed=alone))
        if self._is_trials_fault(failures):
            outcome = Outcome("failed", reason=f"it crashed each time that it ran alone: {reason}")
            self._replace(tenant, job, [(job.requests[0], outcome)], [])
            return
        self._nodes.suspect(node)
        # One crash is most often chance, and no reason to break up a batch.
        parts = batching.divide(job.requests, _SUSPECT_PARTS if job.failures else 1)
        retry = replace(job, attempt=job.attempt + 1, failures=failures)
        self._replace(tenant, job, [], [replace(retry, requests=part) for part in parts])

    def _is_trials_fault(self, failures: Sequence[Failure]) -> bool:
        """Only failures on nodes that have since passed a check count, beside the last."""
        last, ready = failures[-1], set(self._nodes.ready)
        nodes = [f.node for f in failures if f.blamed and (f.node is last.node or f.node in ready)]
        needed = _FAILURES if ready <= set(nodes) else _MOST_FAILURES
        return last.blamed and len(nodes) >= needed

    def _lost(self, flight: _Flight, reason: str) -> None:
        tenant, job, node = flight.tenant, flight.job, flight.node
        logger.warning("%s: job %d on %s is sent again: %s", tenant, job.id, node, reason)
        self._nodes.suspect(node)
        self._states.forget(node.place)
        self._replace(tenant, job, [], [replace(job, attempt=job.attempt + 1)])

    def _make_fit(self, tenant: Tenant, memory: int) -> bool:
        """Split or fail its next job if no node is large enough. False if the job is to wait."""
        job, most = tenant.waiting[0], self._nodes.largest_bytes
        if any(node.machine.memory_bytes >= memory for node in self._nodes.usable):
            return False
        need = f"needs {memory / 1e9:.1f} GB"
        if len(job.requests) > 1:
            parts = [replace(job, requests=part) for part in batching.divide(job.requests, 2)]
            self._replace(tenant, tenant.waiting.popleft(), [], parts)
        elif memory > most:
            reason = f"it {need}, and the largest node has {most / 1e9:.1f} GB"
            failed = [(job.requests[0], Outcome("failed", reason=reason))]
            self._replace(tenant, tenant.waiting.popleft(), failed, [])
        else:
            if not job.awaits_node:
                logger.warning("%s: a trial %s, and waits for a node that has it", tenant, need)
            job.awaits_node = True
            return False
        return True

    def _replace(
        self, tenant: Tenant, job: Job, ended: list[tuple[TrialRequest, Outcome]], rest: list[Job]
    ) -> None:
        for part in rest[1:]:
            part.id = next(tenant.job_ids)
        if [part.row for part in rest] != [job.row]:
            tenant.settle(job, ended, rest)
        # Going first keeps few states alive; taking turns makes the last jobs end together.
        if batching.is_ending(len(tenant.waiting), self._nodes.cpus):
            tenant.waiting.extend(rest)
        else:
            tenant.waiting.extendleft(rest)


def _lengthen_slices(job: Job, asked: float, took: float, finished: bool) -> None:
    """Set-up is repeated by every slice, and must not become most of the work."""
    job.overruns = job.overruns + 1 if took > 2 * asked + 0.25 and not finished else 0
    if job.overruns >= 2:  # Once may be the compiler.
        job.least_slice, job.overruns = 4 * took, 0
