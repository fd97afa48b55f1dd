"""Convert the search's objects to rows, and back."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sqlalchemy import Row

from resweep_core.execution.requests import TrialRequest
from resweep_core.search.history import Candidate, Phase, Summary, Verdict
from resweep_core.search.ranking import rank
from resweep_core.terms import Direction

AnyRow = Row[*tuple[Any, ...]]


@dataclass
class Tally:
    """The columns of a sweep's row that its dispatcher keeps up to date."""

    candidate_counts: Counter[str] = field(default_factory=Counter)
    fraction_done: float = 0.0
    train_steps: int = 0
    train_steps_without_discard: int = 0
    busy_seconds: float = 0.0
    offered_seconds: float = 0.0
    wall_seconds: float = 0.0
    compile_seconds: float = 0.0
    environments: list[dict[str, str]] = field(default_factory=list)

    def add_environment(self, environment: dict[str, str]) -> None:
        if environment not in self.environments:
            self.environments.append(environment)

    def count(self, before: Candidate | None, after: Candidate) -> None:
        if before is not None:
            self.candidate_counts[before.status] -= 1
        self.candidate_counts[after.status] += 1

    def columns(self) -> dict[str, Any]:
        """Return a copy of the values, which another thread may store."""
        copies = {"candidate_counts": +self.candidate_counts, "environments": [*self.environments]}
        return vars(self) | copies


class StageRow(NamedTuple):
    stage_index: int
    phase: Phase
    round: int
    stage: int
    candidates: int
    requests: int
    kept: int | None = None
    cut: float | None = None
    rank_correlation: float | None = None


class JobRow(NamedTuple):
    id: int
    attempt: int
    requests: list[TrialRequest]


def job_of(row: AnyRow) -> JobRow:
    return JobRow(row.id, row.attempt, [TrialRequest(*fields) for fields in row.requests])


def candidate_columns(candidate: Candidate, direction: Direction) -> dict[str, Any]:
    rank_stage, rank_score, _ = rank(candidate, direction)
    return {
        "id": candidate.id,
        "round": candidate.round,
        "params": candidate.params,
        "status": candidate.status,
        "stage": candidate.stage,
        "score": candidate.score,
        "rank_stage": rank_stage,
        "rank_score": rank_score,
        "stage_scores": candidate.stage_scores,
        # Plain maps are encoded several times faster than dataclasses.
        "metrics": {
            name: {"mean": each.mean, "median": each.median, "sd": each.sd, "n": each.n}
            for name, each in candidate.metrics.items()
        },
        "reason": candidate.reason,
        "best_trial": candidate.best_trial,
    }


def candidate_of(row: AnyRow) -> Candidate:
    return Candidate(
        id=row.id,
        round=row.round,
        params=row.params,
        status=row.status,
        stage=row.stage,
        score=row.score,
        stage_scores=tuple(row.stage_scores),
        metrics=_summaries(row.metrics),
        reason=row.reason,
        best_trial=row.best_trial,
    )


def verdict_of(document: dict[str, Any] | None) -> Verdict | None:
    if document is None:
        return None
    test = document["test"]
    return replace(Verdict(**document), test=None if test is None else _summaries(test))


def _summaries(document: dict[str, Any]) -> dict[str, Summary]:
    return {name: Summary(**summary) for name, summary in document.items()}
