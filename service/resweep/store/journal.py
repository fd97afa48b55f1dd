"""A dispatcher's writes to a sweep. Each is one transaction, refused if its lease is stale."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    case,
    delete,
    exists,
    insert,
    select,
    tuple_,
    update,
)

from resweep.store.bulk import Updates, put_rows
from resweep.store.database import Database
from resweep.store.ending import end_sweep
from resweep.store.leases import Lease, StaleError, fence
from resweep.store.pieces import write_pieces
from resweep.store.records import JobRow, Tally, candidate_columns
from resweep.store.tables import candidates, jobs, models, stages, sweeps, traces, trials
from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.search.history import Candidate, Decision, Stage
from resweep_core.terms import Direction

_JOBS_PER_STATEMENT = 500
"""Kept small, since thousands of pairs in one list overflow PostgreSQL's stack."""
_TRAINED_FURTHER = exists().where(
    *(trials.c[name] == traces.c[name] for name in ("sweep_id", "candidate", "trial")),
    trials.c.stop > traces.c.stop,
)


@dataclass
class Changes:
    """What has happened in a stage since it was last saved."""

    outcomes: list[tuple[TrialRequest, Outcome]] = field(default_factory=list)
    candidates: dict[int, Candidate] = field(default_factory=dict)
    ended_jobs: list[tuple[int, int]] = field(default_factory=list)
    """The id and the attempt of each job that has ended."""
    new_jobs: dict[int, JobRow] = field(default_factory=dict)

    def replace_job(self, old: JobRow, new: Iterable[JobRow]) -> None:
        if self.new_jobs.pop(old.id, None) is None:
            self.ended_jobs.append((old.id, old.attempt))
        self.new_jobs.update((job.id, job) for job in new)


@dataclass(frozen=True)
class Cut:
    """How many candidates were kept after a stage, and the worst score among them."""

    kept: int
    cut: float | None


@dataclass(frozen=True)
class Journal:
    database: Database
    lease: Lease
    metric: str
    direction: Direction
    learns_metrics: bool = False
    """Whether only the results tell which metrics there are, as for a user's function."""

    def save_changes(self, index: int, stage: Stage, changes: Changes, tally: Tally) -> None:
        """Store results together with the end of the jobs that gave them."""
        results = [self._trial_columns(index, stage, *result) for result in changes.outcomes]
        with self.database.write() as connection:
            fence(connection, self.lease, index, **tally.columns())
            self._end_jobs(connection, changes.ended_jobs)
            self._add_jobs(connection, changes.new_jobs.values())
            self._put(connection, trials, results)
            self._put_candidates(connection, changes.candidates.values(), tally)
            if self.learns_metrics:
                self._add_metrics(connection, changes)
            for model in (outcome.model for _, outcome in changes.outcomes if outcome.model):
                write_pieces(connection, models, model, sweep_id=self.lease.sweep_id)

    def save_decision(
        self, index: int, cut: Cut | None, decision: Decision, new: Sequence[JobRow], tally: Tally
    ) -> None:
        """End stage `index` (0 before the first), and begin the next or end the sweep."""
        id, values = self.lease.sweep_id, tally.columns()
        if decision.verdict is not None:
            values["verdict"] = decision.verdict
        with self.database.write() as connection:
            fence(connection, self.lease, index, **values)
            connection.execute(delete(jobs).where(jobs.c.sweep_id == id))
            connection.execute(delete(traces).where(traces.c.sweep_id == id, _TRAINED_FURTHER))
            self._put_candidates(connection, decision.candidates, tally)
            if cut is not None:
                connection.execute(
                    update(stages)
                    .where(stages.c.sweep_id == id, stages.c.stage_index == index)
                    .values(**asdict(cut), rank_correlation=decision.rank_correlation)
                )
            if decision.stage is None:
                end_sweep(
                    connection, id, "failed" if decision.error else "succeeded", decision.error
                )
                return
            entered = len({request.candidate for request in decision.requests})
            row = {
                "stage_index": index + 1,
                "phase": decision.stage.phase,
                "round": decision.stage.round,
                "stage": decision.stage.number,
                "candidates": entered,
                "requests": len(decision.requests),
            }
            self._put(connection, stages, [row])
            self._add_jobs(connection, new)
            connection.execute(
                update(sweeps).where(sweeps.c.id == id).values(stage_index=index + 1)
            )
            fence(connection, self.lease)  # A large round can take most of a lease to write.

    def _add_metrics(self, connection: Connection, changes: Changes) -> None:
        ours = sweeps.c.id == self.lease.sweep_id
        summary = connection.execute(select(sweeps.c.summary).where(ours)).scalar_one()
        found = {name: self.direction for _, each in changes.outcomes for name in each.metrics}
        if (metrics := summary["metrics"] | found) != summary["metrics"]:
            summary["metrics"] = metrics
            connection.execute(update(sweeps).where(ours).values(summary=summary))

    def _end_jobs(self, connection: Connection, ended: list[tuple[int, int]]) -> None:
        for first in range(0, len(ended), _JOBS_PER_STATEMENT):
            some = ended[first : first + _JOBS_PER_STATEMENT]
            current = delete(jobs).where(
                jobs.c.sweep_id == self.lease.sweep_id,
                jobs.c.id.in_([id for id, _ in some]),
                tuple_(jobs.c.id, jobs.c.attempt).in_(some),
            )
            if connection.execute(current).rowcount != len(some):
                raise StaleError(f"a job of sweep {self.lease.sweep_id} has already ended")

    def _add_jobs(self, connection: Connection, new: Iterable[JobRow]) -> None:
        if rows := [job._asdict() for job in new]:
            connection.execute(insert(jobs).values(sweep_id=self.lease.sweep_id), rows)

    def _put_candidates(
        self, connection: Connection, changed: Iterable[Candidate], tally: Tally
    ) -> None:
        rows = [candidate_columns(candidate, self.direction) for candidate in changed]
        for row in rows:
            row["scored_after"] = tally.wall_seconds if row["stage"] else None
        self._put(connection, candidates, rows, _keep_time_of_same_score)

    def _put(
        self,
        connection: Connection,
        table: Table,
        rows: list[dict[str, Any]],
        updates: Updates | None = None,
    ) -> None:
        for row in rows:
            row["sweep_id"] = self.lease.sweep_id
        put_rows(connection, table, rows, updates)

    def _trial_columns(
        self, index: int, stage: Stage, request: TrialRequest, outcome: Outcome
    ) -> dict[str, Any]:
        return {
            "candidate": request.candidate,
            "trial": request.trial,
            "phase": stage.phase,
            "stage_index": index,
            "stage": stage.number,
            "stop": request.stop,
            "part": request.part,
            "status": outcome.status,
            "score": outcome.metrics.get(self.metric),
            "metrics": outcome.metrics,
            "baselines": outcome.baselines or None,
            "reason": outcome.reason,
        }


def _keep_time_of_same_score(new: Any) -> dict[str, ColumnElement[Any]]:
    old = candidates.c
    return {
        "scored_after": case((new.stage == old.stage, old.scored_after), else_=new.scored_after)
    }


def fail_sweep(database: Database, lease: Lease, error: str) -> None:
    with database.write() as connection:
        fence(connection, lease)
        end_sweep(connection, lease.sweep_id, "failed", error)
