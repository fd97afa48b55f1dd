"""The history that the search is given, and the decision that it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from resweep_core.execution.batching import Sizing
from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.terms import Metrics

CandidateStatus = Literal[
    "queued", "running", "completed", "discarded", "diverged", "failed", "cancelled"
]
Phase = Literal["search", "confirm", "final"]

HISTORY_LIMIT = 500
"""The search sees this many each of the best, the best completed and the latest candidates."""


@dataclass(slots=True)  # Not frozen, since many are made and that would triple the cost.
class Summary:
    """A metric over the `n` trials that gave it a value."""

    mean: float | None
    median: float | None
    sd: float | None
    n: int


@dataclass(slots=True)  # Never changed, but not frozen, for the same reason.
class Candidate:
    id: int
    """Counts from 0 in the order drawn."""
    round: int
    """Counts from 1."""
    params: dict[str, Any]
    status: CandidateStatus = "queued"
    stage: int = 0
    """How many stages it has finished."""
    score: float | None = None
    stage_scores: tuple[float | None, ...] = ()
    metrics: dict[str, Summary] = field(default_factory=dict)
    reason: str | None = None
    best_trial: int = 0
    """The number of its best trial on validation data, in the last stage that it finished."""


@dataclass(frozen=True, slots=True)
class Stage:
    """A set of requests that must all end before the search decides again.

    `search` stages train each round's candidates; `confirm` trains the finalists on new seeds;
    `final` scores the winner on test data and exports its model.
    """

    phase: Phase
    round: int
    number: int
    """Counts from 1 within the round."""


@dataclass(frozen=True)
class Verdict:
    """The winner, or why there is none."""

    winner: int | None
    note: str | None = None
    confirm_score: float | None = None
    test: dict[str, Summary] | None = None
    baselines: dict[str, Metrics] = field(default_factory=dict)


@dataclass(frozen=True)
class History:
    """The stage that has just ended. Before the first stage, every field has its default."""

    stage: Stage | None = None
    candidates: Sequence[Candidate] = ()
    """Its candidates by id. After a `search` stage they are as `Search.assess` left them."""
    outcomes: Mapping[tuple[int, int], Outcome] = field(default_factory=dict)
    """By candidate and trial; given for the `final` stage, and for all `confirm` stages so far."""
    earlier: Sequence[Candidate] = ()
    """A selection of the other candidates whose results it may use, by id: see `earlier.py`."""
    later: Sequence[Candidate] = ()
    """At the end of a round, those of later rounds. Their results may not be used."""
    is_alone: bool = True
    """At the end of a round, whether no other is running."""
    drawn: int = 0
    """How many candidates exist."""
    verdict: Verdict | None = None
    """The latest verdict, if any decision has had one."""
    out_of_time: bool = False
    """Whether the time budget is spent. If so, a `search` stage may be incomplete, and the
    candidates are those of every running round."""


@dataclass(frozen=True)
class Decision:
    """The next stage and its requests. With no stage and no other round, the sweep has ended."""

    candidates: Sequence[Candidate] = ()
    """The candidates that are new or have changed."""
    stage: Stage | None = None
    requests: Sequence[TrialRequest] = ()
    verdict: Verdict | None = None
    rank_correlation: float | None = None
    """Spearman's correlation between the scores of the last two stages."""
    full_steps: int = 0
    """The training steps that the new candidates would take if none were discarded, minus the
    remaining steps of candidates that have just failed or diverged."""
    sizings: Mapping[int, Sizing] = field(default_factory=dict)
    """In a `search` stage, the sizings of the candidates that have requests, by id."""
    beside: Sequence["Decision"] = ()
    """With a lag, the further rounds that begin together with the first."""
    error: str | None = None
    """Why the sweep has failed, if it ends with nothing scored."""

    @property
    def has_drawn(self) -> bool:
        """Whether it begins a round."""
        return self.stage is not None and (self.stage.phase, self.stage.number) == ("search", 1)
