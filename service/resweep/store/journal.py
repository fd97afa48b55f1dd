"""A dispatcher's writes to a sweep. Each is one transaction, refused if its lease is stale."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, bindparam, delete, exists, select, update

from resweep.store.bulk import put_columns, put_rows
from resweep.store.database import Database
from resweep.store.ending import end_sweep
from resweep.store.leases import Lease, StaleError, fence
from resweep.store.pieces import write_pieces
from resweep.store.records import JobRow, StageOutcomes, StageRow, candidate_columns
from resweep.store.sort_keys import store_parameters
from resweep.store.superseded import put_trials
from resweep.store.tables import candidates, jobs, models, stages, sweeps, traces, trials
from resweep_core.execution.requests import Outcome
from resweep_core.search.history import Candidate
from resweep_core.terms import Direction

_JOBS_PER_STATEMENT = 5000
_DROP_JOBS = delete(jobs).where(jobs.c.sweep_id == bindparam("sweep"))
_END_JOBS = _DROP_JOBS.where(jobs.c.id.in_(bindparam("ids", expanding=True))).returning(
    jobs.c.id, jobs.c.attempt
)
_DROP_OUTDATED_TRACES = delete(traces).where(
    traces.c.sweep_id == bindparam("sweep"),
    exists().where(
        *(trials.c[name] == traces.c[name] for name in ("sweep_id", "candidate", "trial")),
        (trials.c.stop > traces.c.stop) | (trials.c.size > traces.c.size),
    ),
)


@dataclass
class Changes:
    """What has happened in a sweep since it was last saved, which may span several stages."""

    columns: dict[str, Any] = field(default_factory=dict)
    """New values for the sweep's own row."""
    stages: dict[int, StageRow] = field(default_factory=dict)
    outcomes: list[StageOutcomes] = field(default_factory=list)
    candidates: dict[int, Candidate] = field(default_factory=dict)
    scored_after: dict[int, float] = field(default_factory=dict)
    """The sweep's wall time when a candidate got a new score."""
    ended_jobs: list[tuple[int, int]] = field(default_factory=list)
    """The id and the attempt of each stored job that has ended."""
    drops_jobs: bool = False
    """Whether all stored jobs are no longer wanted."""
    new_jobs: dict[int, JobRow] = field(default_factory=dict)
    is_last: bool = False
    """Whether the sweep ends with these changes."""
    error: str | None = None
    """Why it has then failed, if it has."""

    def all_outcomes(self) -> list[Outcome]:
        return [outcome for _, some in self.outcomes for _, outcome in some]

    def replace_job(self, old: JobRow, new: Iterable[JobRow]) -> None:
        if self.new_jobs.pop(old.id, None) is None:
            self.ended_jobs.append((old.id, old.attempt))
        self.new_jobs.update((job.id, job) for job in new)


@dataclass(frozen=True)
class Journal:
    database: Database
    lease: Lease
    metric: str
    direction: Direction
    learns_metrics: bool = False
    """Whether only the results tell which metrics there are, as for a user's function."""

    def save(self, changes: Changes) -> None:
        """Store results with the end of the jobs that gave them, and the decisions that follow."""
        id = self.lease.sweep_id
        ours = {"sweep": id}
        rows = {
            stages: [{"sweep_id": id, **stage._asdict()} for stage in changes.stages.values()],
            jobs: [{"sweep_id": id, **job._asdict()} for job in changes.new_jobs.values()],
        }
        changed = candidate_columns(id, changes.candidates.values(), self.direction)
        changed["scored_after"] = list(map(changes.scored_after.get, changes.candidates))
        with self.database.write() as connection:
            fence(connection, self.lease, **changes.columns)
            self._end_jobs(connection, changes.ended_jobs)
            if changes.drops_jobs:
                connection.execute(_DROP_JOBS, ours)
            for table, new in rows.items():
                put_rows(connection, table, new)
            if changes.stages or changes.is_last:
                store_parameters(connection, id, changes.candidates.values())
            put_trials(connection, id, self.metric, changes.outcomes)
            put_columns(connection, candidates, changed, keep_if_null=("scored_after",))
            for request, outcome in (each for _, some in changes.outcomes for each in some):
                if outcome.model:
                    write_pieces(connection, models, outcome.model, sweep_id=id)
                    fence(connection, self.lease, model_trial=request.trial)
            if self.learns_metrics:
                self._add_metrics(connection, changes)
            if changes.stages or changes.is_last:
                connection.execute(_DROP_OUTDATED_TRACES, ours)
            if changes.is_last:
                end_sweep(connection, id, "failed" if changes.error else "succeeded", changes.error)
            else:
                fence(connection, self.lease)  # A large round can take most of a lease to write.

    def _add_metrics(self, connection: Connection, changes: Changes) -> None:
        ours = sweeps.c.id == self.lease.sweep_id
        summary = connection.execute(select(sweeps.c.summary).where(ours)).scalar_one()
        found = {name: self.direction for each in changes.all_outcomes() for name in each.metrics}
        if (metrics := summary["metrics"] | found) != summary["metrics"]:
            summary["metrics"] = metrics
            connection.execute(update(sweeps).where(ours).values(summary=summary))

    def _end_jobs(self, connection: Connection, ended: list[tuple[int, int]]) -> None:
        for first in range(0, len(ended), _JOBS_PER_STATEMENT):
            some = ended[first : first + _JOBS_PER_STATEMENT]
            named = {"sweep": self.lease.sweep_id, "ids": [id for id, _ in some]}
            if set(map(tuple, connection.execute(_END_JOBS, named))) != set(some):
                raise StaleError(f"a job of sweep {self.lease.sweep_id} has already ended")


def fail_sweep(database: Database, lease: Lease, error: str) -> None:
    with database.write() as connection:
        fence(connection, lease)
        end_sweep(connection, lease.sweep_id, "failed", error)
