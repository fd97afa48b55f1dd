"""A sweep that a dispatcher has leased: its current stage, and the decision on the next."""

import itertools
import logging
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from resweep.dispatch.workload import Context, Job, Workload
from resweep.store.database import Database
from resweep.store.journal import Changes, Cut, Journal, fail_sweep
from resweep.store.leases import Lease
from resweep.store.records import JobRow
from resweep.store.recovery import read_checkpoint, read_earlier
from resweep_core.execution.batching import Item, batch
from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.search.history import Candidate, Decision, History, Sizing, Stage, Verdict
from resweep_core.search.ranking import loss

logger = logging.getLogger(__name__)

_SAVE_SECONDS = 0.5
_GATHER_SECONDS = 0.1
"""Results that come within this time of the last commit share the next one."""


class SweepRun(Workload):
    _journal: Journal

    def __init__(self, database: Database, lease: Lease) -> None:
        super().__init__(database, lease, owner=lease.sweep_id)
        self._loaded = False
        self._index = 0
        self._stage: Stage | None = None
        self._verdict: Verdict | None = None
        self._candidates: dict[int, Candidate] = {}
        self._earlier: dict[int, Candidate] = {}
        self._sizings: dict[int, Sizing] = {}
        self._trial_counts: Counter[int] = Counter()
        self._request_count = 0
        self._outcomes: dict[int, dict[int, Outcome]] = defaultdict(dict)
        self._reached: dict[tuple[int, int], int] = {}
        self._changes = Changes()
        self._saved_at = 0.0

    def __str__(self) -> str:
        return f"Sweep {self.lease.sweep_id}"

    @property
    def is_searching(self) -> bool:
        return self._stage is not None and self._stage.phase == "search"

    def params(self, candidate: int) -> dict[str, Any]:
        return self._candidates[candidate].params

    def finish_job(
        self, job: Job, outcomes: Sequence[tuple[TrialRequest, Outcome]], rest: Sequence[Job]
    ) -> None:
        self._changes.replace_job(job.row, [part.row for part in rest])
        self._changes.outcomes += outcomes
        self.tally.requests_done += len(outcomes)
        for request, outcome in outcomes:
            self._outcomes[request.candidate][request.trial] = outcome
            if request.keep_state:
                self._reached[request.candidate, request.trial] = request.stop

    def save(self, running: Iterable[Job]) -> None:
        changes, stage = self._changes, self._stage
        pause = _GATHER_SECONDS if changes.ended_jobs else _SAVE_SECONDS
        is_last = changes.ended_jobs and self._stage_is_over
        if stage is None or not (is_last or time.monotonic() - self._saved_at > pause):
            return
        if stage.phase == "search":
            self._assess(stage, running)
        self.tally.fraction_done = max(self.tally.fraction_done, self._fraction_done(stage))
        self._journal.save_changes(self._index, stage, changes, self.tally)
        self._changes, self._saved_at = Changes(), time.monotonic()

    @property
    def must_decide(self) -> bool:
        if not self._loaded or self._stage is None:
            return True
        return self._stage_is_over and not self._changes.ended_jobs

    def decide(self, cpus: int, bytes_per_cpu: float) -> None:
        if not self._loaded:
            self._load()
        if self.must_decide:
            self._begin_next_stage(cpus, bytes_per_cpu)

    def fail(self, error: str) -> None:
        fail_sweep(self.database, self.lease, error)

    @property
    def _stage_is_over(self) -> bool:
        cut_short = self.is_searching and self._out_of_time
        return self.tally.requests_done == self._request_count or cut_short

    @property
    def _out_of_time(self) -> bool:
        budget = self.context.spec.time_budget
        return budget is not None and self.tally.wall_seconds >= budget

    def _assess(self, stage: Stage, running: Iterable[Job]) -> None:
        """Score the candidates whose trials have all ended; they are saved with those trials."""
        for id in {request.candidate for request, _ in self._changes.outcomes}:
            if len(self._outcomes.get(id, ())) == self._trial_counts[id]:
                trials = self._outcomes.pop(id)
                outcomes = [trials[trial] for trial in sorted(trials)]
                self._change(self.context.search.assess(stage, self._candidates[id], outcomes))
        for request in itertools.chain.from_iterable(job.requests for job in running):
            if (candidate := self._candidates[request.candidate]).status == "queued":
                self._change(replace(candidate, status="running"))

    def _change(self, candidate: Candidate) -> None:
        self.tally.count(self._candidates[candidate.id], candidate)
        self._candidates[candidate.id] = self._changes.candidates[candidate.id] = candidate

    def _fraction_done(self, stage: Stage) -> float:
        """Weigh all rounds and stages equally, since fewer candidates train for longer."""
        search = self.context.search
        within = self.tally.requests_done / self._request_count
        searching = search.expected_steps / max(1, search.expected_steps + search.confirm_steps)
        if stage.phase == "search":
            rounds = stage.round - 1 + (stage.number - 1 + within) / search.stages
            return 0.99 * searching * rounds / search.rounds
        return 0.99 * (searching + (1 - searching) * (within if stage.phase == "confirm" else 1))

    def _load(self) -> None:
        stored = read_checkpoint(self.database, self.lease.sweep_id)
        self.context = Context(self.database, stored.spec)
        spec = self.context.spec
        self._journal = Journal(
            self.database, self.lease, spec.metric, spec.direction, self.context.is_function
        )
        self.tally, self._verdict = stored.tally, stored.verdict
        waiting = {request.candidate for job in stored.jobs for request in job.requests}
        self._sizings = self._size((stored.candidates[id] for id in waiting), {})
        self._begin(stored.index, stored.stage, stored.candidates, stored.jobs, stored.outcomes)
        self._loaded = True
        logger.info("%s %s", self, "goes on" if stored.stage else "has started")

    def _begin(
        self,
        index: int,
        stage: Stage | None,
        candidates: dict[int, Candidate],
        jobs: Sequence[JobRow],
        outcomes: Mapping[tuple[int, int], Outcome],
    ) -> None:
        self._index, self._stage, self._candidates = index, stage, candidates
        self.plans = {id: sizing.plan for id, sizing in self._sizings.items()}
        self._trial_counts = Counter(request.candidate for job in jobs for request in job.requests)
        self._trial_counts.update(id for id, _ in outcomes)
        self._request_count = self._trial_counts.total()
        self._outcomes, self._reached, self._changes = defaultdict(dict), {}, Changes()
        for (id, trial), outcome in outcomes.items():
            self._outcomes[id][trial] = outcome
        self.job_ids = itertools.count(max((job.id for job in jobs), default=0) + 1)
        self.waiting = deque(Job(*job) for job in jobs)

    def _begin_next_stage(self, cpus: int, bytes_per_cpu: float) -> None:
        """Decide and store the next stage. Nothing in memory changes until it is stored."""
        history = self._history()
        decision = self.context.search.decide(history)
        known, tally = self._earlier | self._candidates, deepcopy(self.tally)
        for candidate in decision.candidates:
            tally.count(known.get(candidate.id), candidate)
            known[candidate.id] = candidate
        tally.train_steps_without_discard += decision.full_steps
        if decision.stage is None:
            tally.fraction_done = 1.0
        else:
            tally.requests_done = 0
        entered = {
            id: known[id] for id in sorted({request.candidate for request in decision.requests})
        }
        sizings = self._size(entered.values(), {**self._sizings, **decision.sizings})
        items = [
            Item(
                request,
                *sizings[request.candidate],
                self._reached.get((request.candidate, request.trial), 0),
            )
            for request in decision.requests
        ]
        batches = batch(items, cpus, bytes_per_cpu)
        jobs = [JobRow(id, 1, requests) for id, requests in enumerate(batches)]
        self._journal.save_decision(self._index, self._cut(known), decision, jobs, tally)
        self._log(decision, len(entered))
        self.tally, self._sizings, self._earlier = tally, sizings, known
        self._verdict, self.done = decision.verdict or self._verdict, decision.stage is None
        self._begin(self._index + 1, decision.stage, entered, jobs, {})

    def _history(self) -> History:
        if self._stage is None:
            return History()
        id, drawn = self.lease.sweep_id, self.tally.candidate_counts.total()
        if drawn == len(self._candidates):
            self._earlier = {}
        else:
            self._earlier = read_earlier(self.database, id, self._candidates, self._earlier)
        ended = {} if self.is_searching else self._outcomes
        return History(
            stage=self._stage,
            candidates=list(self._candidates.values()),
            outcomes={(id, trial): ended[id][trial] for id in ended for trial in ended[id]},
            earlier=list(self._earlier.values()),
            drawn=drawn,
            verdict=self._verdict,
            out_of_time=self._out_of_time,
        )

    def _size(self, wanted: Iterable[Candidate], known: Mapping[int, Sizing]) -> dict[int, Sizing]:
        return {c.id: known.get(c.id) or self.context.search.sizing(c.params) for c in wanted}

    def _cut(self, decided: Mapping[int, Candidate]) -> Cut | None:
        if not self.is_searching:
            return None
        after = (decided[id] for id in self._candidates)
        kept = [c for c in after if c.status in ("running", "completed")]
        scores = [candidate.score for candidate in kept if candidate.score is not None]
        direction = self.context.search.direction
        return Cut(len(kept), max(scores, key=lambda score: loss(score, direction), default=None))

    def _log(self, decision: Decision, entered: int) -> None:
        stage, verdict = decision.stage, decision.verdict
        if stage is not None:
            message = "%s: %s, round %d, stage %d, with %d candidates"
            logger.debug(message, self, stage.phase, stage.round, stage.number, entered)
        elif verdict is not None:
            result = verdict.note if verdict.winner is None else f"candidate {verdict.winner} won"
            logger.info("%s has ended after %.1f s: %s", self, self.tally.wall_seconds, result)
