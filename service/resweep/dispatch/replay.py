"""Replay one trial from its seed, for its trace."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from resweep.dispatch.nodes import Nodes
from resweep.dispatch.workload import Context, Job, Sequel, Task, Workload
from resweep.store.database import Database
from resweep.store.replays import Replay, finish_replay
from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.kinds.base import Plan


class ReplayRun(Workload):
    def __init__(self, database: Database, replay: Replay) -> None:
        super().__init__(database, replay.lease, owner=replay.lease.token)
        self._replay = replay
        self._outcome: Outcome | None = None

    def __str__(self) -> str:
        return f"The trace of candidate {self._replay.request.candidate} of {self.lease.sweep_id}"

    def params(self, candidate: int) -> dict[str, Any]:
        return self._replay.params

    def finish_job(
        self, job: Job, outcomes: Sequence[tuple[TrialRequest, Outcome]], rest: Sequence[Job]
    ) -> None:
        if outcomes:
            [(_, self._outcome)] = outcomes
            self.is_ending = True

    def decision(self, nodes: Nodes) -> Task | None:
        return None if self.plans else self._plan

    def saving(self, running: Iterable[Job]) -> Task | None:
        return None if self._outcome is None else partial(self._save, self._outcome)

    def save_now(self) -> None:
        if self._outcome is not None:
            self._save(self._outcome)()

    def _plan(self) -> Sequel:
        context = Context(self.database, self._replay.spec)
        plan = context.search.experiment(self._replay.params).plan(context.tables)
        return partial(self._begin, context, plan)

    def _begin(self, context: Context, plan: Plan) -> None:
        request = self._replay.request
        self.context, self.plans = context, {request.candidate: plan}
        self.waiting.append(Job(next(self.job_ids), 1, [request]))

    def _save(self, outcome: Outcome) -> Sequel:
        finish_replay(self.database, self.lease, outcome)
        return partial(setattr, self, "done", True)

    def fail(self, error: str) -> None:
        finish_replay(self.database, self.lease, Outcome("failed", reason=error))
