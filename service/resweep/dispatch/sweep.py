"""One sweep in the hands of its dispatcher: the current step, and the way to the next."""

import itertools
import logging
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from resweep.dispatch.batching import Item, batch
from resweep.dispatch.tenant import Context, Job, Tenant
from resweep.store.database import Database
from resweep.store.journal import Changes, Cut, Journal, fail_sweep
from resweep.store.leases import Lease
from resweep.store.records import JobRow
from resweep.store.recovery import read_checkpoint, read_earlier
from resweep_core.orders import Order, Outcome
from resweep_core.search.history import Candidate, Decision, History, Sizing, Step, Verdict
from resweep_core.search.ranking import loss

logger = logging.getLogger(__name__)

_SAVE_SECONDS = 0.5
_GATHER_SECONDS = 0.1
"""Results that come within this time of the last commit share the next one."""


class SweepRun(Tenant):
    _journal: Journal

    def __init__(self, database: Database, lease: Lease) -> None:
        super().__init__(database, lease, owner=lease.sweep_id)
        self._loaded = False
        self._number = 0
        self._step: Step | None = None
        self._verdict: Verdict | None = None
        self._candidates: dict[int, Candidate] = {}
        self._earlier: dict[int, Candidate] = {}
        self._sizings: dict[int, Sizing] = {}
        self._trial_counts: Counter[int] = Counter()
        self._order_count = 0
        self._outcomes: dict[int, dict[int, Outcome]] = defaultdict(dict)
        self._reached: dict[tuple[int, int], int] = {}
        self._changes = Changes()
        self._saved_at = 0.0

    def __str__(self) -> str:
        return f"Sweep {self.lease.sweep_id}"

    @property
    def is_searching(self) -> bool:
        return self._step is not None and self._step.phase == "search"

    def params(self, candidate: int) -> dict[str, Any]:
        return self._candidates[candidate].params

    def settle(
        self, job: Job, outcomes: Sequence[tuple[Order, Outcome]], rest: Sequence[Job]
    ) -> None:
        self._changes.replace_job(job.row, [part.row for part in rest])
        self._changes.outcomes += outcomes
        self.tally.orders_done += len(outcomes)
        for order, outcome in outcomes:
            self._outcomes[order.candidate][order.trial] = outcome
            if order.keep_state:
                self._reached[order.candidate, order.trial] = order.stop

    def save(self, running: Iterable[Job]) -> None:
        changes, step = self._changes, self._step
        pause = _GATHER_SECONDS if changes.ended_jobs else _SAVE_SECONDS
        is_last = changes.ended_jobs and self._step_is_over
        if step is None or not (is_last or time.monotonic() - self._saved_at > pause):
            return
        if step.phase == "search":
            self._assess(step, running)
        self.tally.fraction_done = max(self.tally.fraction_done, self._fraction_done(step))
        self._journal.save_changes(self._number, step, changes, self.tally)
        self._changes, self._saved_at = Changes(), time.monotonic()

    @property
    def must_think(self) -> bool:
        if not self._loaded or self._step is None:
            return True
        return self._step_is_over and not self._changes.ended_jobs

    def think(self, cpus: int, bytes_per_cpu: float) -> None:
        if not self._loaded:
            self._load()
        if self.must_think:
            self._decide(cpus, bytes_per_cpu)

    def fail(self, error: str) -> None:
        fail_sweep(self.database, self.lease, error)

    @property
    def _step_is_over(self) -> bool:
        cut_short = self.is_searching and self._out_of_time
        return self.tally.orders_done == self._order_count or cut_short

    @property
    def _out_of_time(self) -> bool:
        budget = self.context.spec.time_budget
        return budget is not None and self.tally.wall_seconds >= budget

    def _assess(self, step: Step, running: Iterable[Job]) -> None:
        """Score the candidates whose trials have all ended; they are saved with those trials."""
        for id in {order.candidate for order, _ in self._changes.outcomes}:
            if len(self._outcomes.get(id, ())) == self._trial_counts[id]:
                trials = self._outcomes.pop(id)
                outcomes = [trials[trial] for trial in sorted(trials)]
                self._change(self.context.search.assess(step, self._candidates[id], outcomes))
        for order in itertools.chain.from_iterable(job.orders for job in running):
            if (candidate := self._candidates[order.candidate]).status == "queued":
                self._change(replace(candidate, status="running"))

    def _change(self, candidate: Candidate) -> None:
        self.tally.count(self._candidates[candidate.id], candidate)
        self._candidates[candidate.id] = self._changes.candidates[candidate.id] = candidate

    def _fraction_done(self, step: Step) -> float:
        """Rounds count alike, and so do their stages: fewer candidates train for longer."""
        search = self.context.search
        within = self.tally.orders_done / self._order_count
        searching = search.expected_steps / max(1, search.expected_steps + search.confirm_steps)
        if step.phase == "search":
            rounds = step.round - 1 + (step.stage - 1 + within) / search.stages
            return 0.99 * searching * rounds / search.rounds
        return 0.99 * (searching + (1 - searching) * (within if step.phase == "confirm" else 1))

    def _load(self) -> None:
        stored = read_checkpoint(self.database, self.lease.sweep_id)
        self.context = Context(self.database, stored.spec)
        spec = self.context.spec
        self._journal = Journal(self.database, self.lease, spec.metric, spec.direction)
        self.tally, self._verdict = stored.tally, stored.verdict
        waiting = {order.candidate for job in stored.jobs for order in job.orders}
        self._sizings = self._size((stored.candidates[id] for id in waiting), {})
        self._begin(stored.number, stored.step, stored.candidates, stored.jobs, stored.outcomes)
        self._loaded = True
        logger.info("%s %s", self, "goes on" if stored.step else "has started")

    def _begin(
        self,
        number: int,
        step: Step | None,
        candidates: dict[int, Candidate],
        jobs: Sequence[JobRow],
        outcomes: Mapping[tuple[int, int], Outcome],
    ) -> None:
        self._number, self._step, self._candidates = number, step, candidates
        self.plans = {id: sizing.plan for id, sizing in self._sizings.items()}
        self._trial_counts = Counter(order.candidate for job in jobs for order in job.orders)
        self._trial_counts.update(id for id, _ in outcomes)
        self._order_count = self._trial_counts.total()
        self._outcomes, self._reached, self._changes = defaultdict(dict), {}, Changes()
        for (id, trial), outcome in outcomes.items():
            self._outcomes[id][trial] = outcome
        self.job_ids = itertools.count(max((job.id for job in jobs), default=0) + 1)
        self.waiting = deque(Job(*job) for job in jobs)

    def _decide(self, cpus: int, bytes_per_cpu: float) -> None:
        """Nothing in memory changes until the decision is stored."""
        history = self._history()
        decision = self.context.search.decide(history)
        known, tally = self._earlier | self._candidates, deepcopy(self.tally)
        for candidate in decision.candidates:
            tally.count(known.get(candidate.id), candidate)
            known[candidate.id] = candidate
        tally.train_steps_without_discard += decision.full_steps
        if decision.step is None:
            tally.fraction_done = 1.0
        else:
            tally.orders_done = 0
        entered = {id: known[id] for id in sorted({order.candidate for order in decision.orders})}
        sizings = self._size(entered.values(), {**self._sizings, **decision.sizings})
        items = [
            Item(o, *sizings[o.candidate], self._reached.get((o.candidate, o.trial), 0))
            for o in decision.orders
        ]
        batches = batch(items, cpus, bytes_per_cpu)
        jobs = [JobRow(id, 1, orders) for id, orders in enumerate(batches)]
        self._journal.save_decision(self._number, self._cut(known), decision, jobs, tally)
        self._log(decision, len(entered))
        self.tally, self._sizings, self._earlier = tally, sizings, known
        self._verdict, self.done = decision.verdict or self._verdict, decision.step is None
        self._begin(self._number + 1, decision.step, entered, jobs, {})

    def _history(self) -> History:
        if self._step is None:
            return History()
        id, drawn = self.lease.sweep_id, self.tally.candidate_counts.total()
        if drawn == len(self._candidates):
            self._earlier = {}
        else:
            self._earlier = read_earlier(self.database, id, self._candidates, self._earlier)
        ended = {} if self.is_searching else self._outcomes
        return History(
            step=self._step,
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
        step, verdict = decision.step, decision.verdict
        if step is not None:
            message = "%s: %s, round %d, stage %d, with %d candidates"
            logger.debug(message, self, step.phase, step.round, step.stage, entered)
        elif verdict is not None:
            result = verdict.note if verdict.winner is None else f"candidate {verdict.winner} won"
            logger.info("%s has succeeded after %.1f s: %s", self, self.tally.wall_seconds, result)
