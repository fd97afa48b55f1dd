"""Read a bounded sample of a sweep's candidates, for charts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import ColumnElement, Connection, func, select

from resweep.results import Candidate
from resweep.store.database import Database
from resweep.store.filters import condition, parameter_fields
from resweep.store.summary import SweepSummary, find_sweep
from resweep.store.tables import BEST_FIRST, candidates


@dataclass(frozen=True)
class Sample:
    """A sample of the candidates that have finished a stage."""

    candidates: list[Candidate]
    """The sampled candidates, best first."""
    extra: frozenset[int]
    """Ids of those included only for being among the best. The others are a random sample."""
    total: int
    finishers: list[int]
    """How many candidates had finished each stage when the sample was read."""


@dataclass(frozen=True)
class Record:
    """A score that was better than all before it."""

    candidate: int
    seconds: float
    score: float


def count_finishers(database: Database, sweep_id: str, where: Sequence[str]) -> list[int]:
    """Count the candidates that have finished each stage, up to the furthest that any has."""
    with database.read() as connection:
        return _finishers(connection, _chosen(connection, sweep_id, where))


def read_sample(
    database: Database, sweep_id: str, where: Sequence[str], stage: int, limit: int
) -> Sample:
    with database.read() as connection:
        chosen = _chosen(connection, sweep_id, where)
        finishers = _finishers(connection, chosen)
        chosen.append(candidates.c.rank_stage <= -stage)
        ids = connection.scalars(select(candidates.c.id).where(*chosen).order_by(*BEST_FIRST)).all()
        best, drawn = _subsample(ids, limit)
        taken = (candidates.c.sweep_id == sweep_id) & candidates.c.id.in_(sorted(best | drawn))
        rows = connection.execute(select(candidates).where(taken)).all()
    ranked = sorted(rows, key=lambda row: (row.rank_stage, row.rank_score, row.id))
    found = [Candidate.model_validate(row._asdict()) for row in ranked]
    return Sample(found, frozenset(best - drawn), len(ids), finishers)


def read_records(
    database: Database, sweep_id: str, where: Sequence[str], stage: int
) -> list[Record]:
    """Return each new best score at the stage, in order of time. Discarded ones do not count."""
    with database.read() as connection:
        query = select(candidates.c.id, candidates.c.scored_after, candidates.c.score).where(
            *_chosen(connection, sweep_id, where),
            candidates.c.rank_stage == -stage,
            candidates.c.status != "discarded",
            candidates.c.score.is_not(None),
            candidates.c.scored_after.is_not(None),
        )
        # A score is a record if it came before every better score.
        earliest = func.min(candidates.c.scored_after).over(order_by=BEST_FIRST, rows=(None, -1))
        rows = query.add_columns(earliest.label("earliest")).subquery()
        is_record = rows.c.earliest.is_(None) | (rows.c.scored_after < rows.c.earliest)
        found = connection.execute(select(rows).where(is_record).order_by(rows.c.scored_after))
        return [Record(row.id, row.scored_after, row.score) for row in found]


def _chosen(
    connection: Connection, sweep_id: str, where: Sequence[str]
) -> list[ColumnElement[bool]]:
    fields = parameter_fields(SweepSummary.model_validate(find_sweep(connection, sweep_id).summary))
    return [candidates.c.sweep_id == sweep_id, *(condition(fields, text) for text in where)]


def _finishers(connection: Connection, chosen: Sequence[ColumnElement[bool]]) -> list[int]:
    query = select(candidates.c.rank_stage, func.count()).where(*chosen)
    counts = connection.execute(query.group_by(candidates.c.rank_stage))
    stopped = {-rank: count for rank, count in counts}
    return [
        sum(count for reached, count in stopped.items() if reached >= finished)
        for finished in range(1, max(stopped, default=0) + 1)
    ]


def _subsample(ranked: Sequence[int], limit: int) -> tuple[set[int], set[int]]:
    """Return the best ids and a random sample.

    An id always gets the same random number, so the points of a live chart stay in place.
    """
    if len(ranked) <= limit:
        return set(), set(ranked)
    ids, best = np.array(ranked), limit // 10
    draws = np.random.default_rng(0).random(ids.max() + 1)[ids]
    return set(ranked[:best]), set(ids[np.argsort(draws)[: limit - best]].tolist())
