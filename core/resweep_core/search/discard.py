"""Scoring candidates at the end of a stage, and discarding the poor ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from resweep_core.execution.requests import Outcome
from resweep_core.search import scoring
from resweep_core.search.full_size import FullSizeGuide
from resweep_core.search.history import Candidate, CandidateStatus
from resweep_core.search.ranking import loss, ranked
from resweep_core.search.schedule import Rung
from resweep_core.search.settings import Discard
from resweep_core.search.spec import Spec
from resweep_core.terms import Direction


@dataclass(frozen=True)
class DiscardRule:
    spec: Spec
    rungs: Sequence[Rung]
    discard: Discard | None
    guide: FullSizeGuide

    @cached_property
    def _objective(self) -> tuple[str, Direction]:
        return self.spec.metric, self.spec.direction

    @cached_property
    def _directions(self) -> Mapping[str, Direction]:
        return self.spec.experiment.directions

    def assess(self, stage: int, candidate: Candidate, outcomes: Sequence[Outcome]) -> Candidate:
        """Update a candidate from a stage's outcomes, given in trial order."""
        metric, direction = self._objective
        failure = _first_reason(outcomes, "failed")
        score = None if failure else self._aggregated(outcomes, metric)
        status: CandidateStatus
        if reason := failure:
            status = "failed"
        elif score is None and (reason := _first_reason(outcomes, "diverged")):
            status = "diverged"
        elif reason := self._missed_threshold(stage, score) or self._missed_bounds(stage, outcomes):
            status = "discarded"
        else:
            status = "completed" if stage == len(self.rungs) else "running"
            reason = f"{metric} has no value in some trials" if score is None else None
        earlier = candidate.stage_scores[: stage - 1]
        return Candidate(
            id=candidate.id,
            round=candidate.round,
            params=candidate.params,
            status=status,
            stage=stage,
            score=score,
            stage_scores=(*earlier, *[None] * (stage - 1 - len(earlier)), score),
            metrics=scoring.summaries([outcome.metrics for outcome in outcomes]),
            reason=reason,
            best_trial=scoring.best_of(outcomes, metric, direction),
        )

    def cut(
        self, stage: int, candidates: Sequence[Candidate], earlier: Sequence[Candidate]
    ) -> tuple[list[Candidate], list[Candidate]]:
        """Split the running candidates into those that go on and those that are discarded."""
        passed = ranked((c for c in candidates if c.status == "running"), self.spec.direction)
        rung = self.rungs[stage - 1]
        count = rung.kept(len(candidates))
        if rung.is_small:
            passed = self.guide.ranked(passed, count, earlier) or passed
        reason = f"not among the best {count} of the {len(candidates)} in its stage"
        if rung.is_small:
            reason = f"not among the {count} most promising of {len(candidates)} smaller models"
        return (
            sorted(passed[:count], key=lambda candidate: candidate.id),
            [replace(candidate, status="discarded", reason=reason) for candidate in passed[count:]],
        )

    def rank_correlation(self, stage: int, candidates: Sequence[Candidate]) -> float | None:
        """Return Spearman's correlation with the previous stage's scores, if it is defined."""
        pairs = [c.stage_scores[-2:] for c in candidates if c.stage == stage]
        if stage < 2 or len(pairs) < 3:
            return None
        from scipy.stats import rankdata

        direction = self.spec.direction
        ranks = rankdata([[loss(score, direction) for score in pair] for pair in pairs], axis=0)
        return float(np.corrcoef(ranks.T)[0, 1]) if np.ptp(ranks, axis=0).all() else None

    def _aggregated(self, outcomes: Sequence[Outcome], metric: str) -> float | None:
        direction = self._directions.get(metric, self._objective[1])
        return scoring.aggregated(outcomes, metric, direction, self.spec.aggregate)

    def _missed_threshold(self, stage: int, score: float | None) -> str | None:
        threshold, direction = self.rungs[stage - 1].threshold, self._objective[1]
        if threshold is None or loss(score, direction) <= loss(threshold, direction):
            return None
        return f"{self.spec.metric} is {_shown(score)}, which misses the threshold {threshold:g}"

    def _missed_bounds(self, stage: int, outcomes: Sequence[Outcome]) -> str | None:
        if self.discard is None or self.rungs[stage - 1].is_small:
            return None
        for metric, bounds in sorted(self.discard.require.items()):
            value = self._aggregated(outcomes, metric)
            if bounds.min is not None and (value is None or value < bounds.min):
                return f"{metric} is {_shown(value)}, and at least {bounds.min:g} is required"
            if bounds.max is not None and (value is None or value > bounds.max):
                return f"{metric} is {_shown(value)}, and at most {bounds.max:g} is required"
        return None


def _first_reason(outcomes: Sequence[Outcome], status: str) -> str | None:
    for trial, outcome in enumerate(outcomes):
        if outcome.status == status:
            return f"trial {trial}: {outcome.reason}"
    return None


def _shown(value: float | None) -> str:
    return "null" if value is None else f"{value:.4g}"
