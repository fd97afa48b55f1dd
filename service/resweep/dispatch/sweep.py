"""A sweep that a dispatcher has leased: its running stage, and what remains to be stored.

The search is a pure function of the results, so a stage may begin before the last one is stored.
Changes are stored in order, and a dispatcher that takes over makes any lost decision again.
"""

import itertools
import logging
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from threading import Lock
from typing import Any

from resweep.dispatch.inherited import with_inherited
from resweep.dispatch.nodes import Nodes
from resweep.dispatch.stage import OpenStage, Room, open_stage, size
from resweep.dispatch.states import States
from resweep.dispatch.workload import Context, Job, Sequel, Task, Workload
from resweep.store.database import Database
from resweep.store.inheritance import read_start
from resweep.store.journal import Changes, Journal, fail_sweep
from resweep.store.leases import Lease
from resweep.store.records import JobRow
from resweep.store.recovery import Checkpoint, read_checkpoint
from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.search.earlier import KEPT_LIMIT, select_earlier
from resweep_core.search.history import Candidate, Decision, History, Sizing, Verdict
from resweep_core.search.ranking import loss

logger = logging.getLogger(__name__)

_SAVE_SECONDS = 0.5
_GATHER_SECONDS = 0.1
"""Results that come within this time of the last commit share the next one."""
_RUNNING_AT_ONCE = 32
"""The most trials of a job that a worker trains side by side."""


class SweepRun(Workload):
    _journal: Journal

    def __init__(self, database: Database, lease: Lease, states: States) -> None:
        super().__init__(database, lease, owner=lease.sweep_id)
        self._states = states
        self._loaded = False
        self._open: OpenStage | None = None
        self._verdict: Verdict | None = None
        self._candidates: dict[int, Candidate] = {}
        """Those of the running stage, and all others that a decision may yet be shown."""
        self._unassessed: list[int] = []
        self._changes = Changes()
        self._unsaved: list[Changes] = []
        """What a thread is storing, or has failed to store."""
        self._writing = Lock()
        self._saved_at = 0.0

    def __str__(self) -> str:
        return f"Sweep {self.lease.sweep_id}"

    @property
    def is_searching(self) -> bool:
        return self._open is not None and self._open.stage.phase == "search"

    @property
    def is_cut_short(self) -> bool:
        return self.is_searching and self._out_of_time

    def params(self, candidate: int) -> dict[str, Any]:
        return self._candidates[candidate].params

    def finish_job(
        self, job: Job, outcomes: Sequence[tuple[TrialRequest, Outcome]], rest: Sequence[Job]
    ) -> None:
        assert self._open is not None
        self._changes.replace_job(job.row, [part.row for part in rest])
        self._changes.outcomes.append((self._open.row, outcomes))
        self.tally.requests_done += len(outcomes)
        finished = self._open.record(outcomes)
        if self.is_searching:
            self._unassessed += finished

    def decision(self, nodes: Nodes) -> Task | None:
        if not self._loaded:
            return self._read
        if self.is_ending or (self._open and self._open.requests_left and not self.is_cut_short):
            return None
        self._assess()
        history = History(
            drawn=self.tally.candidate_counts.total(),
            verdict=self._verdict,
            out_of_time=self._out_of_time,
        )
        room = Room(nodes.cpus, nodes.bytes_per_cpu)
        return partial(self._decide, self._open, self._candidates.copy(), history, room)

    def saving(self, running: Iterable[Job]) -> Task | None:
        self._assess()
        changes = self._changes
        pause = _GATHER_SECONDS if changes.outcomes or changes.stages else _SAVE_SECONDS
        if not (self.is_ending or (self._open and time.monotonic() - self._saved_at > pause)):
            return None
        for job in running if self.is_searching else ():
            for request in job.requests[:_RUNNING_AT_ONCE]:
                if (candidate := self._candidates[request.candidate]).status == "queued":
                    self._change(replace(candidate, status="running"))
        self._set_changes_aside()
        return self._write

    def save_now(self) -> None:
        self._assess()
        self._set_changes_aside()
        self._write()()

    def fail(self, error: str) -> None:
        with suppress(Exception):  # Storing the results may be the very thing that has failed.
            self.save_now()
        fail_sweep(self.database, self.lease, error)

    @property
    def _out_of_time(self) -> bool:
        budget = self.context.spec.time_budget
        return budget is not None and self.tally.wall_seconds >= budget

    def _assess(self) -> None:
        """Score the candidates whose trials have all ended; they are saved with those trials."""
        finished, self._unassessed = self._unassessed, []
        for id in finished:
            assert self._open is not None
            outcomes = self._open.take_outcomes(id)
            self._change(
                self.context.search.assess(self._open.stage, self._candidates[id], outcomes)
            )

    def _change(self, candidate: Candidate) -> None:
        before = self._candidates.get(id := candidate.id)
        self.tally.count(before, candidate)
        self._candidates[id] = self._changes.candidates[id] = candidate
        if candidate.stage != (before.stage if before else 0):
            self._changes.scored_after[id] = self.tally.wall_seconds

    def _set_changes_aside(self) -> None:
        changes, self._changes, self._saved_at = self._changes, Changes(), time.monotonic()
        if self._open:
            self.tally.fraction_done = max(
                self.tally.fraction_done, self._fraction_done(self._open)
            )
        # While writes fail, the first one stands for all that hold nothing but the time.
        if changes != Changes() or (self._open and not self._unsaved):
            changes.columns |= self.tally.columns()
            self._unsaved.append(changes)

    def _write(self) -> Sequel:
        is_last = False
        with self._writing:
            while self._unsaved:
                self._journal.save(self._unsaved[0])
                is_last = self._unsaved.pop(0).is_last
        return self._finish if is_last else lambda: None

    def _finish(self) -> None:
        self.done, verdict = True, self._verdict
        if verdict is not None:
            result = verdict.note if verdict.winner is None else f"candidate {verdict.winner} won"
            logger.info("%s has ended after %.1f s: %s", self, self.tally.wall_seconds, result)

    def _fraction_done(self, running: OpenStage) -> float:
        """Weigh all rounds and stages equally, since fewer candidates train for longer."""
        search, stage = self.context.search, running.stage
        within = 1 - running.requests_left / running.row.requests
        searching = search.expected_steps / max(1, search.expected_steps + search.confirm_steps)
        if stage.phase == "search":
            rounds = stage.round - 1 + (stage.number - 1 + within) / search.stages
            return 0.99 * searching * rounds / search.rounds
        return 0.99 * (searching + (1 - searching) * (within if stage.phase == "confirm" else 1))

    def _read(self) -> Sequel:
        stored = read_checkpoint(self.database, self.lease.sweep_id)
        context = Context(
            self.database, stored.spec, read_start(self.database, self.lease.sweep_id)
        )
        counts = Counter(request.candidate for job in stored.jobs for request in job.requests)
        counts.update(id for id, _ in stored.outcomes)
        sizings = size(context.search, (stored.candidates[id] for id in sorted(counts)), {})
        return partial(self._resume, stored, context, sizings, counts)

    def _resume(
        self,
        stored: Checkpoint,
        context: Context,
        sizings: Mapping[int, Sizing],
        trial_counts: Mapping[int, int],
    ) -> None:
        spec = context.spec
        self._journal = Journal(
            self.database, self.lease, spec.metric, spec.direction, context.is_function
        )
        stored.tally.wall_seconds += self.tally.wall_seconds
        stored.tally.offered_seconds += self.tally.offered_seconds
        self.context, self.tally, self._verdict = context, stored.tally, stored.verdict
        self._candidates, self._loaded = stored.candidates, True
        self.job_ids = itertools.count(max((job.id for job in stored.jobs), default=0) + 1)
        for row in stored.stages:
            running = OpenStage(row, sizings, trial_counts)
            running.record([(TrialRequest(*key, 0), each) for key, each in stored.outcomes.items()])
            self._begin(running, stored.jobs)
        logger.info("%s %s", self, "goes on" if stored.stages else "has started")

    def _decide(
        self, ended: OpenStage | None, known: dict[int, Candidate], history: History, room: Room
    ) -> Sequel:
        search = self.context.search
        if ended is not None:
            outcomes = {} if ended.stage.phase == "search" else ended.outcomes
            others = (each for id, each in known.items() if id not in ended.sizings)
            history = replace(
                history,
                stage=ended.stage,
                candidates=[known[id] for id in ended.sizings],
                outcomes={(id, t): outcomes[id][t] for id in outcomes for t in outcomes[id]},
                earlier=select_earlier(others, search.direction),
            )
        decision = search.decide(history)
        if decision.stage is None:
            return partial(self._apply, ended, decision, None, [])
        known |= {candidate.id: candidate for candidate in decision.candidates}
        index = ended.row.stage_index + 1 if ended else 1
        begun = open_stage(search, decision, index, ended, known, room)
        return with_inherited(self, decision, known, partial(self._apply, ended, decision, *begun))

    def _apply(
        self,
        ended: OpenStage | None,
        decision: Decision,
        begun: OpenStage | None,
        batches: Sequence[list[TrialRequest]],
    ) -> None:
        changes = self._changes
        for candidate in decision.candidates:
            self._change(candidate)
        self.tally.train_steps_without_discard += decision.full_steps
        if decision.verdict is not None:
            self._verdict = changes.columns["verdict"] = decision.verdict
        if ended is not None:
            self._close(ended, decision.rank_correlation)
        if begun is None:
            self.tally.fraction_done = 1.0
            self.is_ending = changes.is_last = True
            changes.error = decision.error
            return
        row = begun.row
        jobs = [JobRow(next(self.job_ids), 1, requests) for requests in batches]
        changes.new_jobs.update((job.id, job) for job in jobs)
        changes.stages[row.stage_index], changes.columns["stage_index"] = row, row.stage_index
        self.tally.requests_done = 0
        self._begin(begun, jobs)
        self._forget_unwanted(begun)
        message = "%s: %s, round %d, stage %d, with %d candidates"
        logger.debug(message, self, row.phase, row.round, row.stage, row.candidates)

    def _begin(self, begun: OpenStage, jobs: Iterable[JobRow]) -> None:
        self._open = begun
        self.plans = {id: sizing.plan for id, sizing in begun.sizings.items()}
        self.waiting.extend(Job(*job) for job in jobs)

    def _close(self, ended: OpenStage, rank_correlation: float | None) -> None:
        self._open, changes = None, self._changes
        if ended.requests_left:
            changes.drops_jobs, changes.new_jobs = True, {}
        if ended.stage.phase == "search":
            after = (self._candidates[id] for id in ended.sizings)
            kept = [each for each in after if each.status in ("running", "completed")]
            scores = [each.score for each in kept if each.score is not None]
            worst = max(scores, key=partial(loss, direction=self._journal.direction), default=None)
            changes.stages[ended.row.stage_index] = ended.row._replace(
                kept=len(kept), cut=worst, rank_correlation=rank_correlation
            )

    def _forget_unwanted(self, running: OpenStage) -> None:
        """Drop the states that no request resumes, and the candidates that no decision sees."""
        self._states.keep_for(self.owner, running.sizings)
        known = self._candidates
        if running.stage.number == 1 and len(known) - len(running.sizings) > 4 * KEPT_LIMIT:
            others = (each for id, each in known.items() if id not in running.sizings)
            kept = select_earlier(others, self._journal.direction, KEPT_LIMIT)
            self._candidates = {each.id: each for each in kept}
            self._candidates |= {id: known[id] for id in running.sizings}
