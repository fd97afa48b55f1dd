"""What the service answers: one set of models for the API, the client and the command line."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict

SweepStatus = Literal["queued", "running", "paused", "succeeded", "failed", "cancelled"]
CandidateStatus = Literal[
    "queued", "running", "completed", "discarded", "diverged", "failed", "cancelled"
]
Phase = Literal["search", "confirm", "final"]
Item = TypeVar("Item")

ENDED: tuple[SweepStatus, ...] = ("succeeded", "failed", "cancelled")


class Result(BaseModel):
    """A docstring under a field is its reference. NaN and infinity are written as null."""

    model_config = ConfigDict(
        use_attribute_docstrings=True, json_schema_serialization_defaults_required=True
    )


class Page(Result, Generic[Item]):
    items: list[Item]
    next: str | None
    """The `cursor` of the following page; null on the last."""


class Summary(Result):
    """A metric over the `n` trials that gave it a value."""

    mean: float | None
    median: float | None
    sd: float | None
    n: int


class Progress(Result):
    fraction: float
    """The share of the expected work that is done, from 0 to 1."""
    seconds_left: float | None
    """An estimate; null until there is a pace to go by, and while the sweep is not running."""
    phase: Phase | None
    round: int
    rounds: int
    stage: int
    stages: int
    candidates: dict[CandidateStatus, int]
    """How many of the candidates drawn so far have each status."""
    best_score: float | None
    """The search's score of the best completed candidate so far."""


class Usage(Result):
    train_steps: int
    """Every training step that the search ran, SAL and replays too, confirmation aside."""
    train_steps_without_discard: int
    """What training every candidate fully would have taken."""
    busy_seconds: float
    wall_seconds: float
    parallel_efficiency: float | None
    """Seconds of work whose result was used, over the CPU seconds on offer to the sweep."""


class RankCorrelation(Result):
    """Spearman's, between the scores of one stage and those of the stage before."""

    round: int
    stage: int
    value: float


class Sweep(Result):
    id: str
    name: str | None
    status: SweepStatus
    kind: str
    objective: str
    direction: Literal["min", "max"]
    spec: dict[str, Any]
    data: dict[str, Any] | None
    """What was read and chosen from the user's data."""
    progress: Progress
    usage: Usage
    rank_correlations: list[RankCorrelation]
    error: str | None
    """Why the sweep failed."""
    note: str | None
    """Why it has no winner, or why it ended early."""
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class Candidate(Result):
    id: int
    round: int
    params: dict[str, Any]
    """Values by dotted path."""
    status: CandidateStatus
    stage: int
    """How many stages it has finished. Scores compare only within one stage."""
    score: float | None
    stage_scores: list[float | None]
    metrics: dict[str, Summary]
    reason: str | None
    scored_at: datetime | None
    """When it got its latest score."""


class Trial(Result):
    candidate: int
    trial: int
    """Trials with one number have the same random draws in every candidate."""
    phase: Phase
    """`final` trials are scored on test data, the others on validation data."""
    stage: int
    status: Literal["completed", "diverged", "failed"]
    metrics: dict[str, float | None]
    reason: str | None


class Best(Result):
    candidate: Candidate
    confirm_score: float | None
    """Its score on seeds that the search never used."""
    test: dict[str, Summary] | None
    baselines: dict[str, dict[str, float | None]]
    """What simple methods score on the test data."""


class Report(Result):
    """A sweep that has been run, whole."""

    sweep: Sweep
    best: Best | None
    candidates: list[Candidate]


class Column(Result):
    name: str
    missing: int
    first: float | str | None
    last: float | str | None
    mean: float | None

    model_config = ConfigDict(extra="allow")


class Dataset(Result):
    id: str
    """A digest of the content: the same data always gets the same id."""
    rows: int
    columns: list[Column]

    model_config = ConfigDict(extra="allow")


class Prediction(Result):
    columns: list[str]
    outputs: list[list[float | None]]
    """A row per step, in the data's own units."""


class Node(Result):
    address: str
    cpus: float
    memory_bytes: int
    set_aside: str | None
    """Why it is given no work."""


class Cluster(Result):
    dispatchers: int
    """With none, sweeps are accepted and wait."""
    cpus: float
    nodes: list[Node]
    sweeps: dict[SweepStatus, int]


class Example(Result):
    name: str
    summary: str
    yaml: str
    spec: dict[str, Any]


class FieldError(Result):
    path: str
    """The dotted field at fault; empty if it is the request as a whole."""
    message: str


class Problem(Result):
    """The body of every refusal."""

    detail: str
    errors: list[FieldError] = []
