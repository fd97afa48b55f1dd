"""A sweep that a dispatcher has leased: its running stages, and what remains to be stored.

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
from resweep.dispatch.stage import Opening, OpenStage, Room, decide
from resweep.dispatch.states import States
from resweep.dispatch.workload import Context, Job, Sequel, Task, Workload
from resweep.store.database import Database
from resweep.store.inheritance import read_start
from resweep.store.journal import Changes, Journal, fail_sweep
from resweep.store.leases import Lease
from resweep.store.recovery import Checkpoint, read_checkpoint
from resweep_core.execution.batching import Sizing
from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.search.earlier import KEPT_LIMIT, ends_round, select_earlier
from resweep_core.search.history import Candidate, History, Verdict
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
        self._open: list[OpenStage] = []
        """One for each round that is running, oldest first."""
        self._latest_index = 0
        self._verdict: Verdict | None = None
        self._candidates: dict[int, Candidate] = {}
        """Those of the running stages, and all others that a decision may yet be shown."""
        self._unassessed: list[tuple[OpenStage, int]] = []
        self._changes = Changes()
        self._unsaved: list[Changes] = []
        """What a thread is storing, or has failed to store."""
        self._writing = Lock()
        self._saved_at = 0.0

    def __str__(self) -> str:
        return f"Sweep {self.lease.sweep_id}"

    @property
    def is_searching(self) -> bool:
        return bool(self._open) and self._open[0].stage.phase == "search"

    @property
    def is_cut_short(self) -> bool:
        """A spent budget always cuts a stage, so that its cancelled candidates tell of it."""
        if not self.is_searching or (budget := self.context.spec.time_budget) is None:
            return False
        return self.tally.wall_seconds >= budget and any(each.requests_left for each in self._open)

    def params(self, candidate: int) -> dict[str, Any]:
        return self._candidates[candidate].params

    def finish_job(
        self, job: Job, outcomes: Sequence[tuple[TrialRequest, Outcome]], rest: Sequence[Job]
    ) -> None:
        stage = next(each for each in self._open if job.requests[0].candidate in each.sizings)
        self._changes.replace_job(job.row, [part.row for part in rest])
        self._changes.outcomes.append((stage.row, outcomes))
        finished = stage.record(outcomes)
        if self.is_searching:
            self._unassessed += [(stage, id) for id in finished]

    def decision(self, nodes: Nodes) -> Task | None:
        if not self._loaded:
            return self._read
        self._assess()
        due = filter(self._is_due, self._open)
        ended = self._open.copy() if self.is_cut_short else list(itertools.islice(due, 1))
        if self.is_ending or (self._open and not ended):
            return None
        history = History(
            is_alone=len(ended) == len(self._open),
            drawn=self.tally.candidate_counts.total(),
            verdict=self._verdict,
            out_of_time=self.is_cut_short,
        )
        room = Room(nodes.cpus, nodes.bytes_per_cpu, self._states.starts(self.owner))
        return partial(self._decide, ended, self._candidates.copy(), history, room)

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

    def _is_due(self, stage: OpenStage) -> bool:
        if stage.requests_left or stage is self._open[0]:
            return not stage.requests_left
        if not stage.awaits_older_round:
            stage.awaits_older_round = ends_round(self._candidates[id] for id in stage.sizings)
        return not stage.awaits_older_round

    def _assess(self) -> None:
        """Score the candidates whose trials have all ended; they are saved with those trials."""
        finished, self._unassessed = self._unassessed, []
        for stage, id in finished:
            outcomes = stage.take_outcomes(id)
            self._change(self.context.search.assess(stage.stage, self._candidates[id], outcomes))

    def _change(self, candidate: Candidate) -> None:
        before = self._candidates.get(id := candidate.id)
        self.tally.count(before, candidate)
        self._candidates[id] = self._changes.candidates[id] = candidate
        if candidate.stage != (before.stage if before else 0):
            self._changes.scored_after[id] = self.tally.wall_seconds

    def _set_changes_aside(self) -> None:
        changes, self._changes, self._saved_at = self._changes, Changes(), time.monotonic()
        if self._open:
            self.tally.fraction_done = max(self.tally.fraction_done, self._fraction_done())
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

    def _fraction_done(self) -> float:
        """Weigh all rounds and stages equally, since fewer candidates train for longer."""
        search, oldest = self.context.search, self._open[0]
        searching = search.expected_steps / max(1, search.expected_steps + search.confirm_steps)
        if oldest.stage.phase == "search":
            stages = sum(each.stage.number - 1 + each.share_done for each in self._open)
            rounds = oldest.stage.round - 1 + stages / search.stages
            return 0.99 * searching * rounds / search.rounds
        confirm = self.context.spec.confirm
        seeds = confirm.seeds if confirm else 1
        confirmed = oldest.share_of_seeds(seeds) if oldest.stage.phase == "confirm" else 1
        return 0.99 * (searching + (1 - searching) * confirmed)

    def _read(self) -> Sequel:
        stored = read_checkpoint(self.database, self.lease.sweep_id)
        context = Context(
            self.database, stored.spec, read_start(self.database, self.lease.sweep_id)
        )
        counts = Counter(request.candidate for job in stored.jobs for request in job.requests)
        counts.update(id for id, _ in stored.outcomes)
        sizes = {each.candidate: each.size for job in stored.jobs for each in job.requests}
        sizings = {
            id: context.search.sizing(stored.candidates[id].params, sizes.get(id, 1.0))
            for id in sorted(counts)
        }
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
        self._latest_index = stored.latest_index
        for row in stored.stages:
            own = {
                id: sizing
                for id, sizing in sizings.items()
                if row.phase != "search" or stored.candidates[id].round == row.round
            }
            self._open.append(stage := OpenStage(row, own, trial_counts))
            stage.first_seeds, outcomes = stored.first_seeds, stored.outcomes.items()
            stage.record([(TrialRequest(*key, 0), each) for key, each in outcomes if key[0] in own])
        self.plans = {id: sizing.plan for id, sizing in sizings.items()}
        self.waiting.extend(Job(*job) for job in stored.jobs)
        logger.info("%s %s", self, "goes on" if stored.stages else "has started")

    def _decide(
        self, ended: list[OpenStage], known: dict[int, Candidate], history: History, room: Room
    ) -> Sequel:
        openings = decide(self.context.search, ended, known, history, room, self._latest_index)
        sequel: Sequel = partial(self._apply, ended, openings)
        for opening in openings:
            sequel = with_inherited(self, opening.decision, known, sequel)
        return sequel

    def _apply(self, ended: list[OpenStage], openings: list[Opening]) -> None:
        changes, first = self._changes, openings[0].decision
        for decision, _, _ in openings:
            for candidate in decision.candidates:
                self._change(candidate)
            self.tally.train_steps_without_discard += decision.full_steps
        if first.verdict is not None:
            self._verdict = changes.columns["verdict"] = first.verdict
        for stage in ended:
            self._close(stage, first.rank_correlation)
        for _, begun, batches in openings:
            if begun is not None:
                self._begin(begun, batches)
        if self._open:
            self._forget_unwanted(has_drawn=first.has_drawn)
        else:
            self.tally.fraction_done = 1.0
            self.is_ending = changes.is_last = True
            changes.error = first.error

    def _begin(self, begun: OpenStage, batches: Sequence[list[TrialRequest]]) -> None:
        row, changes = begun.row, self._changes
        self._open = sorted([*self._open, begun], key=lambda each: each.stage.round)
        self._latest_index = changes.columns["stage_index"] = max(
            self._latest_index, row.stage_index
        )
        changes.stages[row.stage_index] = row
        jobs = [Job(next(self.job_ids), 1, requests) for requests in batches]
        changes.new_jobs.update((job.id, job.row) for job in jobs)
        if begun is self._open[0]:  # The next draw waits for the oldest round.
            self.waiting.extendleft(reversed(jobs))
        else:
            self.waiting.extend(jobs)
        message = "%s: %s, round %d, stage %d, with %d candidates"
        logger.debug(message, self, row.phase, row.round, row.stage, row.candidates)

    def _close(self, ended: OpenStage, rank_correlation: float | None) -> None:
        self._open.remove(ended)
        changes = self._changes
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

    def _forget_unwanted(self, has_drawn: bool) -> None:
        """Drop the states that no request resumes, and the candidates that no decision sees."""
        self.plans = {id: each.plan for stage in self._open for id, each in stage.sizings.items()}
        self._states.keep_for(self.owner, self.plans)
        if has_drawn:
            search, known = self.context.search, self._candidates.values()
            recent = self._open[0].stage.round - search.lag
            old = (each for each in known if each.round < recent)
            kept = select_earlier(old, search.direction, KEPT_LIMIT)
            kept += [each for each in known if each.round >= recent]
            self._candidates = {each.id: each for each in kept}
