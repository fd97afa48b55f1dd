"""Read the stored state from which a dispatcher resumes a sweep."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from resweep.store.compatibility import runnable_spec
from resweep.store.database import Database
from resweep.store.leases import StaleError
from resweep.store.records import JobRow, StageRow, Tally, candidate_of, job_of, verdict_of
from resweep.store.superseded import chunks
from resweep.store.tables import BEST_FIRST, candidates, jobs, stages, sweeps, trials
from resweep_core.execution.requests import Outcome
from resweep_core.search.earlier import KEPT_LIMIT
from resweep_core.search.history import Candidate, Verdict


@dataclass(frozen=True)
class Checkpoint:
    """The stored state of a sweep."""

    spec: dict[str, Any]
    tally: Tally
    verdict: Verdict | None
    latest_index: int
    stages: list[StageRow]
    """The stages that have not been decided on, oldest first. There are none before the first."""
    jobs: list[JobRow]
    outcomes: dict[tuple[int, int], Outcome]
    """Those of these stages, by candidate and trial."""
    candidates: dict[int, Candidate]
    """Those of these stages, and all others that a decision may yet be shown."""
    first_seeds: dict[tuple[int, int], Outcome]
    """In the second stage of the confirmation, the outcomes of its first."""


def read_checkpoint(database: Database, sweep_id: str) -> Checkpoint:
    """Read a sweep's state. Raises InputError if this release cannot resume it unchanged."""
    with database.read() as connection:
        sweep = connection.execute(select(sweeps).where(sweeps.c.id == sweep_id)).first()
        if sweep is None:
            raise StaleError(f"sweep {sweep_id} was deleted")
        tally = Tally(**{column.name: getattr(sweep, column.name) for column in fields(Tally)})
        tally.candidate_counts = Counter(tally.candidate_counts)
        spec, verdict = runnable_spec(sweep), verdict_of(sweep.verdict)
        if not sweep.stage_index:
            return Checkpoint(spec, tally, verdict, 0, [], [], {}, {}, {})
        undecided = _undecided_stages(connection, sweep_id, sweep.stage_index)
        open_jobs = select(jobs).where(jobs.c.sweep_id == sweep_id).order_by(jobs.c.id)
        waiting = [job_of(row) for row in connection.execute(open_jobs)]
        ours, indices = trials.c.sweep_id == sweep_id, [each.stage_index for each in undecided]
        outcomes = _outcomes(connection, ours & trials.c.stage_index.in_(indices))
        first_seeds = {}
        if undecided[0].phase == "confirm":
            is_earlier = (trials.c.phase == "confirm") & trials.c.stage_index.not_in(indices)
            first_seeds = _outcomes(connection, ours & is_earlier)
        ids = {id for id, _ in outcomes} | {r.candidate for job in waiting for r in job.requests}
        recent = undecided[0].round - spec["search"].get("lag", 0)
        ids |= _ids_to_keep(connection, sweep_id, recent)
        known = {candidate.id: candidate for candidate in _read(connection, sweep_id, ids)}
    latest = sweep.stage_index
    return Checkpoint(
        spec, tally, verdict, latest, undecided, waiting, outcomes, known, first_seeds
    )


def _outcomes(
    connection: Connection, wanted: ColumnElement[bool]
) -> dict[tuple[int, int], Outcome]:
    return {
        (row.candidate, row.trial): Outcome(
            row.status, row.metrics, row.reason, row.baselines or {}
        )
        for row in connection.execute(select(trials).where(wanted))
    }


def _undecided_stages(connection: Connection, sweep_id: str, latest: int) -> list[StageRow]:
    is_search = stages.c.phase == "search"
    is_undecided = (is_search & stages.c.kept.is_(None)) | (
        ~is_search & (stages.c.stage_index == latest)
    )
    query = (
        select(*stages.c[StageRow._fields])
        .where(stages.c.sweep_id == sweep_id, is_undecided)
        .order_by(stages.c.stage_index)
    )
    return [StageRow(*row) for row in connection.execute(query)]


def _ids_to_keep(connection: Connection, sweep_id: str, recent: int) -> set[int]:
    """Find all candidates from round `recent` on, and the older ones that may yet be selected."""
    ours = select(candidates.c.id).where(candidates.c.sweep_id == sweep_id)
    ids = ours.where(candidates.c.round < recent).limit(KEPT_LIMIT)
    best = ids.order_by(*BEST_FIRST)
    completed = best.where(candidates.c.status == "completed")
    latest = ids.order_by(candidates.c.id.desc())
    queries = best, completed, latest, ours.where(candidates.c.round >= recent)
    return {id for query in queries for id in connection.scalars(query)}


def _read(connection: Connection, sweep_id: str, ids: set[int]) -> Iterator[Candidate]:
    for chunk in chunks(ids):
        some = candidates.c.id.in_(chunk)
        query = select(candidates).where(candidates.c.sweep_id == sweep_id, some)
        yield from map(candidate_of, connection.execute(query.order_by(candidates.c.id)))
