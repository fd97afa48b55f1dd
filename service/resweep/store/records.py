"""Convert the search's objects to rows, and back."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import Row

from resweep.store.bulk import json_texts
from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.search.history import Candidate, Phase, Summary, Verdict
from resweep_core.search.ranking import rank
from resweep_core.terms import Direction

AnyRow = Row[*tuple[Any, ...]]

# Dataclasses are encoded several times faster if their type is known.
_summaries_json = TypeAdapter(dict[str, Summary]).serializer.to_json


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


StageOutcomes = tuple[StageRow, Sequence[tuple[TrialRequest, Outcome]]]
"""Some requests of a stage, with their outcomes."""


class JobRow(NamedTuple):
    id: int
    attempt: int
    requests: list[TrialRequest]


def job_of(row: AnyRow) -> JobRow:
    return JobRow(row.id, row.attempt, [TrialRequest(*fields) for fields in row.requests])


def candidate_columns(
    sweep_id: str, changed: Collection[Candidate], direction: Direction
) -> dict[str, Sequence[Any]]:
    ranks = [rank(each, direction) for each in changed]
    plain = ("id", "round", "status", "stage", "score", "reason", "best_trial")
    return {
        "sweep_id": [sweep_id] * len(changed),
        **{name: list(map(attrgetter(name), changed)) for name in plain},
        "rank_stage": [each[0] for each in ranks],
        "rank_score": [each[1] for each in ranks],
        "params": json_texts(each.params for each in changed),
        "stage_scores": json_texts(each.stage_scores for each in changed),
        "metrics": [_summaries_json(each.metrics).decode() for each in changed],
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
