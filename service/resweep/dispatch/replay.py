"""Replay one trial from its seed, for its trace."""

from collections.abc import Iterable, Sequence
from typing import Any

from resweep.dispatch.workload import Context, Job, Workload
from resweep.store.database import Database
from resweep.store.replays import Replay, finish_replay
from resweep_core.execution.requests import Outcome, TrialRequest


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

    def save(self, running: Iterable[Job]) -> None:
        if self._outcome is not None:
            finish_replay(self.database, self.lease, self._outcome)
            self.done = True

    @property
    def must_decide(self) -> bool:
        return not self.plans

    def decide(self, cpus: int, bytes_per_cpu: float) -> None:
        request = self._replay.request
        self.context = Context(self.database, self._replay.spec)
        experiment = self.context.search.experiment(self._replay.params)
        self.plans = {request.candidate: experiment.plan(self.context.tables)}
        self.waiting.append(Job(next(self.job_ids), 1, [request]))

    def fail(self, error: str) -> None:
        finish_replay(self.database, self.lease, Outcome("failed", reason=error))
