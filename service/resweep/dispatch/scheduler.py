"""Send slices of jobs to workers, fairly, and handle their results and failures."""

import logging
import math
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from operator import attrgetter

from resweep.dispatch.link import Call, Link
from resweep.dispatch.nodes import Node, Nodes
from resweep.dispatch.states import IN_DISPATCHER, Saved, States
from resweep.dispatch.workload import Failure, Job, Workload
from resweep_core.execution import batching
from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.search.ranking import loss
from resweep_workers.messages import SliceReport, SliceRequest

logger = logging.getLogger(__name__)

_GRACE_SECONDS = 2.0
"""A slice that is no longer wanted gets this long to end before its worker is killed."""
_OVERRUN_SECONDS = 0.5
_FAILURES = 3
_MOST_FAILURES = 8
_CRASH_SPLIT_PARTS = 8


@dataclass(eq=False)
class _RunningSlice:
    workload: Workload
    job: Job
    node: Node
    memory: int
    request: SliceRequest
    deadline: float
    wanted: bool = True


class Scheduler:
    def __init__(self, link: Link, nodes: Nodes, states: States, timeout: float) -> None:
        self._link, self._nodes, self._states, self._timeout = link, nodes, states, timeout
        self._slices: dict[Call, _RunningSlice] = {}

    def send(self, workloads: Collection[Workload]) -> None:
        """Give each free CPU to the workload with the fewest, or else the least time so far."""
        pending = [workload for workload in workloads if workload.waiting]
        idle = [node for node in self._nodes.ready if node.free_cpus] if pending else []
        while pending and idle:
            workload = min(pending, key=lambda workload: (workload.running_slices, workload.served))
            job = workload.waiting[0]
            memory = workload.memory_bytes(job)
            if node := self._node_for(job, memory, idle):
                self._launch(workload, workload.waiting.popleft(), node, memory)
                if not node.free_cpus:
                    idle.remove(node)
            elif not self._make_fit(workload, memory):
                pending.remove(workload)
                eligible = self._eligible(job, memory)
                if eligible and all(node.free_bytes < memory for node in eligible):
                    # Reserve a node, or smaller jobs would starve this one.
                    idle = [node for node in idle if node is not eligible[0]]
                continue
            if not workload.waiting:
                pending.remove(workload)
        for workload in pending:
            if not workload.running_slices:
                self._oversubscribe(workload)

    def running(self, workload: Workload, longer_than: float) -> Iterator[Job]:
        before = time.monotonic() - longer_than
        return (
            running.job
            for call, running in self._slices.items()
            if running.workload is workload and running.wanted and call.sent_at < before
        )

    def abandon(self, workload: Workload) -> None:
        """Drop a workload's waiting jobs, and give its running slices a short time to end."""
        workload.waiting.clear()
        for running in self._slices.values():
            if running.workload is workload and running.wanted:
                running.wanted, running.deadline = False, time.monotonic() + _GRACE_SECONDS

    def postpone(self, seconds: float) -> None:
        """Take a suspend out of the time of the running slices."""
        for call, running in self._slices.items():
            call.sent_at += seconds
            running.deadline += seconds

    def kill_all(self) -> None:
        for call in self._slices:
            call.kill()

    def expire(self) -> None:
        """Kill the slices that are overdue or whose node has left, and send their jobs again."""
        now = time.monotonic()
        for call, running in list(self._slices.items()):
            if now < running.deadline and running.node.status != "gone":
                continue
            call.kill()
            self._release(call)
            if running.wanted:
                running.job.times_late += running.node.status != "gone"
                self._lost(running, f"no answer after {now - call.sent_at:.0f} s")

    def _node_for(self, job: Job, memory: int, idle: list[Node]) -> Node | None:
        """Choose the node with the most free CPUs, among the idle ones that can take the job."""
        if job.failures:
            idle = [node for node in self._eligible(job, memory) if node in idle]
        by_free_cpus = sorted(idle, key=attrgetter("free_cpus"), reverse=True)
        return next((node for node in by_free_cpus if node.free_bytes >= memory), None)

    def _eligible(self, job: Job, memory: int) -> list[Node]:
        """List the nodes that are large enough, if possible without those that failed the job."""
        large = [node for node in self._nodes.ready if node.machine.memory_bytes >= memory]
        failed_on = {failure.node for failure in job.failures}
        return [node for node in large if node not in failed_on] or large

    def _oversubscribe(self, workload: Workload) -> None:
        """Use an extra worker if every slice overruns, as the set-up of a large matrix does."""
        late = time.monotonic() - batching.SLICE_SECONDS - _OVERRUN_SECONDS
        if any(call.sent_at > late for call in self._slices):
            return
        memory = workload.memory_bytes(workload.waiting[0])
        for node in self._nodes.ready:
            if node.busy_cpus == node.machine.cpus and node.free_bytes >= memory:
                self._launch(workload, workload.waiting.popleft(), node, memory)
                return

    def _launch(self, workload: Workload, job: Job, node: Node, memory: int) -> None:
        requests, context = job.requests, workload.context
        plans, cpus = [workload.plans[trial.candidate] for trial in requests], self._nodes.cpus
        sizes = [plan.state_bytes for plan in plans]
        usual = batching.slice_seconds(sizes, len(workload.waiting), cpus)
        request = SliceRequest(
            spec=context.text,
            datasets={id: self._link.share(id, t.to_bytes) for id, t in context.tables.items()},
            trials=requests,
            params=[workload.params(trial.candidate) for trial in requests],
            states=self._states.get(workload.owner, requests),
            seconds=max(usual, job.least_slice),
            slots=batching.state_slots(requests, plans[sizes.index(max(sizes))], cpus),
        )
        # Compiling, set-up and scoring cannot be sliced, and how long they take is not known.
        # The timeout doubles with each late attempt, so every job gets the time that it needs.
        timeout = max(self._timeout, 4 * workload.longest_slice) * 2**job.times_late
        if context.is_function:  # A call cannot be sliced, and may take any time.
            timeout = math.inf
        run = self._link.run if node.free_cpus else partial(self._link.run, cpus=0)
        call = run(node.machine, request, memory, self._returned)
        deadline = call.sent_at + request.seconds + timeout
        self._slices[call] = _RunningSlice(workload, job, node, memory, request, deadline)
        workload.running_slices += 1
        node.occupy(1, memory)

    def _release(self, call: Call) -> _RunningSlice:
        running = self._slices.pop(call)
        running.workload.running_slices -= 1
        running.workload.served += time.monotonic() - call.sent_at
        running.node.occupy(-1, -running.memory)
        return running

    def _returned(self, call: Call) -> None:
        if call not in self._slices or not (running := self._release(call)).wanted:
            return
        if call.error is None:
            self._take_report(running, call)
        elif call.node_was_lost:
            self._lost(running, call.error)
        else:
            self._crashed(running, call.error)

    def _take_report(self, running: _RunningSlice, call: Call) -> None:
        workload, job, node = running.workload, running.job, running.node
        report: SliceReport = call.result
        ended, failed, unfinished = [], [], []
        for request, progress in zip(job.requests, report.progress, strict=True):
            if (outcome := progress.outcome) is None:
                unfinished.append(request)
            elif outcome.status == "failed":
                failed.append((request, outcome))
            else:
                ended.append((request, outcome))
        self._keep_states(running, call, [request for request, _ in ended])
        if workload.is_searching:
            workload.tally.train_steps += sum([progress.steps for progress in report.progress])
        workload.tally.add_environment(report.environment)
        seconds = min(report.seconds, max(0, time.monotonic() - call.sent_at))  # See `postpone`.
        workload.tally.busy_seconds += seconds * (1 - len(failed) / len(job.requests))
        workload.longest_slice = max(workload.longest_slice, seconds)
        workload.note_compiling(call.sent_at, min(seconds, report.compile_seconds))
        rest = []
        if not failed:
            self._credit(job, node, finished=bool(ended))
        elif retry := self._retry_of_failed(running, failed):
            rest.append(retry)
        else:
            ended += failed
        if unfinished:
            _lengthen_slices(job, running.request.seconds, seconds, finished=bool(ended))
            idle = 0 if workload.waiting else sum(each.free_cpus for each in self._nodes.ready)
            rest += [replace(job, requests=part) for part in batching.divide(unfinished, idle or 1)]
        self._replace(workload, job, ended, rest)

    def _keep_states(self, running: _RunningSlice, call: Call, ended: list[TrialRequest]) -> None:
        report: SliceReport = call.result
        owner, spec = running.workload.owner, running.workload.context.spec
        metric, direction, place = spec.metric, spec.direction, running.node.place
        self._states.discard(owner, ended)
        small = (
            (position, progress.state, len(progress.state), IN_DISPATCHER)
            for position, progress in enumerate(report.progress)
            if progress.state is not None
        )
        large = (
            (position, state, size, place)
            for (position, size), state in zip(report.in_slots, call.large_states, strict=False)
        )
        for position, state, size, where in chain(small, large):
            outcome, request = report.progress[position].outcome, running.request.trials[position]
            trial_loss = loss(outcome.metrics.get(metric), direction) if outcome else None
            self._states.put(owner, Saved(state, size, where, trial_loss, request))

    def _credit(self, job: Job, node: Node, finished: bool) -> None:
        """Count a success for this node, and a fault for each other node that failed the job."""
        node.jobs_done += 1
        node.faults.clear()
        for failure in job.failures:
            if failure.node is not node and (failure.crashed or finished):
                self._nodes.blame(failure.node, failure, failure.reason)
        job.failures = tuple(failure for failure in job.failures if not failure.crashed)

    def _retry_of_failed(
        self, running: _RunningSlice, failed: list[tuple[TrialRequest, Outcome]]
    ) -> Job | None:
        """Return a job that retries failed trials, or None if their failure is final."""
        job, reason = running.job, failed[0][1].reason or ""
        failures = (*job.failures, Failure(running.node, reason, crashed=False, blamed=True))
        # A function's exceptions are results, and its calls are expensive.
        if running.workload.context.is_function:
            return None
        if self._is_trials_fault(failures):
            logger.warning("%s: %d trials have failed: %s", running.workload, len(failed), reason)
            return None
        self._nodes.suspect(running.node)
        requests = [request for request, _ in failed]
        return replace(job, attempt=job.attempt + 1, requests=requests, failures=failures)

    def _crashed(self, running: _RunningSlice, reason: str) -> None:
        """Retry a crashed job in ever smaller batches, until one trial crashes on its own."""
        workload, job, node = running.workload, running.job, running.node
        logger.warning("%s: job %d crashed on %s: %s", workload, job.id, node, reason)
        alone = len(job.requests) == 1
        failures = (*job.failures, Failure(node, reason, crashed=True, blamed=alone))
        if self._is_trials_fault(failures):
            outcome = Outcome("failed", reason=f"it crashed each time that it ran alone: {reason}")
            self._replace(workload, job, [(job.requests[0], outcome)], [])
            return
        self._nodes.suspect(node)
        # A single crash is usually chance, so the batch is split only after a second.
        parts = batching.divide(job.requests, _CRASH_SPLIT_PARTS if job.failures else 1)
        retry = replace(job, attempt=job.attempt + 1, failures=failures)
        self._replace(workload, job, [], [replace(retry, requests=part) for part in parts])

    def _is_trials_fault(self, failures: Sequence[Failure]) -> bool:
        """Whether a trial has failed often enough, here or on healthy nodes, to be at fault."""
        last, ready = failures[-1], set(self._nodes.ready)
        nodes = [f.node for f in failures if f.blamed and (f.node is last.node or f.node in ready)]
        needed = _FAILURES if ready <= set(nodes) else _MOST_FAILURES
        return last.blamed and len(nodes) >= needed

    def _lost(self, running: _RunningSlice, reason: str) -> None:
        workload, job, node = running.workload, running.job, running.node
        logger.warning("%s: job %d on %s is sent again: %s", workload, job.id, node, reason)
        self._nodes.suspect(node)
        self._states.forget(node.place)
        self._replace(workload, job, [], [replace(job, attempt=job.attempt + 1)])

    def _make_fit(self, workload: Workload, memory: int) -> bool:
        """Split or fail the next job if no node is large enough. Return False if it must wait."""
        job, most = workload.waiting[0], self._nodes.largest_bytes
        if any(node.machine.memory_bytes >= memory for node in self._nodes.usable):
            return False
        need = f"needs {memory / 1e9:.1f} GB"
        if len(job.requests) > 1:
            parts = [replace(job, requests=part) for part in batching.divide(job.requests, 2)]
            self._replace(workload, workload.waiting.popleft(), [], parts)
        elif memory > most:
            reason = f"it {need}, and the largest node has {most / 1e9:.1f} GB"
            failed = [(job.requests[0], Outcome("failed", reason=reason))]
            self._replace(workload, workload.waiting.popleft(), failed, [])
        else:
            if not job.awaits_node:
                logger.warning("%s: a trial %s, and waits for a node that has it", workload, need)
            job.awaits_node = True
            return False
        return True

    def _replace(
        self,
        workload: Workload,
        job: Job,
        ended: list[tuple[TrialRequest, Outcome]],
        rest: list[Job],
    ) -> None:
        for part in rest[1:]:
            part.id = next(workload.job_ids)
        if [part.row for part in rest] != [job.row]:
            workload.finish_job(job, ended, rest)
        # Resuming at once keeps few states in memory. Taking turns makes the last jobs end
        # together.
        if batching.is_ending(len(workload.waiting), self._nodes.cpus):
            workload.waiting.extend(rest)
        else:
            workload.waiting.extendleft(rest)


def _lengthen_slices(job: Job, asked: float, took: float, finished: bool) -> None:
    """Lengthen a job's slices if the set-up that each one repeats takes most of their time."""
    job.overruns = job.overruns + 1 if took > 2 * asked + 0.25 and not finished else 0
    if job.overruns >= 2:  # A single overrun may be due to compiling.
        job.least_slice, job.overruns = 4 * took, 0
