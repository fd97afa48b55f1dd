"""Read the stored state from which a dispatcher resumes a sweep."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import Connection, select

from resweep.store.compatibility import runnable_spec
from resweep.store.database import Database
from resweep.store.leases import StaleError
from resweep.store.records import JobRow, Tally, candidate_of, job_of, verdict_of
from resweep.store.tables import BEST_FIRST, candidates, jobs, stages, sweeps, trials
from resweep_core.execution.requests import Outcome
from resweep_core.search.history import HISTORY_LIMIT, Candidate, Stage, Verdict

_IDS_PER_QUERY = 5000


@dataclass(frozen=True)
class Checkpoint:
    """The stored state of a sweep and of its current stage."""

    spec: dict[str, Any]
    tally: Tally
    verdict: Verdict | None
    index: int
    """The stage's number, counted through all rounds and phases. It is 0 before the first."""
    stage: Stage | None
    jobs: list[JobRow]
    outcomes: dict[tuple[int, int], Outcome]
    candidates: dict[int, Candidate]


def read_checkpoint(database: Database, sweep_id: str) -> Checkpoint:
    """Read a sweep's state. Raises InputError if this release cannot resume it unchanged."""
    with database.read() as connection:
        sweep = connection.execute(select(sweeps).where(sweeps.c.id == sweep_id)).first()
        if sweep is None:
            raise StaleError(f"sweep {sweep_id} was deleted")
        index = sweep.stage_index or 0
        stage = connection.execute(
            select(stages).where(stages.c.sweep_id == sweep_id, stages.c.stage_index == index)
        ).first()
        open_jobs = select(jobs).where(jobs.c.sweep_id == sweep_id).order_by(jobs.c.id)
        waiting = [job_of(row) for row in connection.execute(open_jobs)]
        ended = select(trials).where(trials.c.sweep_id == sweep_id, trials.c.stage_index == index)
        outcomes = {
            (row.candidate, row.trial): Outcome(
                row.status, row.metrics, row.reason, row.baselines or {}
            )
            for row in connection.execute(ended)
        }
        ids = {id for id, _ in outcomes} | {r.candidate for job in waiting for r in job.requests}
        entered = {candidate.id: candidate for candidate in _read(connection, sweep_id, ids)}
    tally = Tally(**{column.name: getattr(sweep, column.name) for column in fields(Tally)})
    tally.candidate_counts = Counter(tally.candidate_counts)
    current = Stage(stage.phase, stage.round, stage.stage) if stage else None
    verdict = verdict_of(sweep.verdict)
    return Checkpoint(
        runnable_spec(sweep), tally, verdict, index, current, waiting, outcomes, entered
    )


def read_earlier(
    database: Database, sweep_id: str, current: Collection[int], known: Mapping[int, Candidate]
) -> dict[int, Candidate]:
    """Return the best, the best completed and the latest candidates that are not in `current`.

    Those in `known` are not read again.
    """
    # Reading len(current) extra ids, and filtering here, lets every query use its index.
    ids = (
        select(candidates.c.id)
        .where(candidates.c.sweep_id == sweep_id)
        .limit(HISTORY_LIMIT + len(current))
    )
    best = ids.order_by(*BEST_FIRST)
    completed = best.where(candidates.c.status == "completed")
    chosen: set[int] = set()
    with database.read() as connection:
        for query in (best, completed, ids.order_by(candidates.c.id.desc())):
            found = connection.scalars(query).all()
            chosen.update([id for id in found if id not in current][:HISTORY_LIMIT])
        read = {each.id: each for each in _read(connection, sweep_id, chosen - known.keys())}
    return {id: read.get(id) or known[id] for id in sorted(chosen)}


def _read(connection: Connection, sweep_id: str, ids: set[int]) -> Iterator[Candidate]:
    ordered = sorted(ids)
    for start in range(0, len(ordered), _IDS_PER_QUERY):
        some = candidates.c.id.in_(ordered[start : start + _IDS_PER_QUERY])
        query = select(candidates).where(candidates.c.sweep_id == sweep_id, some)
        yield from map(candidate_of, connection.execute(query.order_by(candidates.c.id)))
