"""What the service answers: one set of models for the API, the client and the command line."""

from datetime import datetime
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

if TYPE_CHECKING:
    from resweep_core.models import labelled

SweepStatus = Literal["queued", "running", "paused", "succeeded", "failed", "cancelled"]
CandidateStatus = Literal[
    "queued", "running", "completed", "discarded", "diverged", "failed", "cancelled"
]
TrialStatus = Literal["completed", "diverged", "failed"]
Phase = Literal["search", "confirm", "final"]
Item = TypeVar("Item")

ENDED: tuple[SweepStatus, ...] = ("succeeded", "failed", "cancelled")


class Result(BaseModel):
    """The base of every answer.

    A docstring under a field is its reference. NaN and infinity are written as null.
    """

    model_config = ConfigDict(
        use_attribute_docstrings=True, json_schema_serialization_defaults_required=True
    )


class Page(Result, Generic[Item]):
    # Searching the stack for the source of each `Page[…]` would add 80 ms to every command.
    model_config = ConfigDict(use_attribute_docstrings=False)

    items: list[Item]
    next: str | None = Field(description="The `cursor` of the following page; null on the last.")


class Summary(Result):
    """Statistics of a metric over the `n` trials that gave it a value."""

    mean: float | None
    median: float | None
    sd: float | None
    n: int


class Progress(Result):
    fraction: float
    """The share of the expected work that is done, from 0 to 1."""
    seconds_left: float | None
    """An estimate. It is null at the very start, and while the sweep is not running."""
    phase: Phase | None
    round: int
    rounds: int
    stage: int
    stages: int
    candidates: dict[CandidateStatus, int]
    """How many of the candidates drawn so far have each status."""
    best_score: float | None
    """The search's score of the best completed candidate so far."""
    best_is_lower_bound: bool = False
    """Whether that score is a `valid_time` of free runs that were still valid at their end."""
    is_interrupted: bool = False
    """Whether the sweep is `running`, but its dispatcher has gone and no other has taken over."""
    cells: dict[SweepStatus, int] = Field(default_factory=dict, exclude_if=lambda cells: not cells)
    """How many cells have each status. Only a comparison has them."""


class Usage(Result):
    train_steps: int
    """The training steps that the search ran, with SAL and repeated work but not confirmation."""
    train_steps_without_discard: int
    """What training every candidate fully would have taken, or until it failed or diverged."""
    busy_seconds: float
    wall_seconds: float
    parallel_efficiency: float | None
    """The seconds of work whose result was used, over the CPU seconds available to the sweep."""


class Stage(Result):
    """One stage of one round. Its last three fields are set when it ends."""

    round: int
    stage: int
    candidates: int
    kept: int | None
    cut: float | None
    """The worst score that was kept."""
    rank_correlation: float | None
    """Spearman's correlation between its scores and those of the stage before."""


class Sweep(Result):
    id: str
    name: str | None
    status: SweepStatus
    kind: str
    objective: str
    direction: Literal["min", "max"]
    has_winner: bool
    """False for a study of several tasks, and for a comparison, whose cells each have one."""
    compare: dict[str, list[Any]] | None = None
    """The compared fields with their values, if it is a comparison."""
    cell_of: str | None = None
    """The id of the comparison, if this sweep is one of its cells."""
    extends: str | None = None
    """The id of the sweep that it extends, which may have been deleted since."""
    test_seen_before: bool = False
    """Whether a sweep that it extends was scored on the same test data."""
    has_model: bool
    """Whether the trained winner can be downloaded."""
    metrics: dict[str, Literal["min", "max"]]
    """The kind's metrics, each with its direction."""
    spec: dict[str, Any]
    """The spec as it was submitted."""
    resolved_spec: dict[str, Any]
    """The spec that is run, with `auto` and the defaults written out."""
    results_revision: int
    """Versions of resweep that share this number give the same results for a resolved spec."""
    environments: list[dict[str, str]]
    """The versions and the CPU of the workers that ran it, once for each combination."""
    plugins: list[str] = []
    """The plugins that it uses. It waits for a dispatcher that has loaded them."""
    axes: dict[str, dict[str, Any]]
    """The range or values of each swept field, with `auto` spelt out."""
    seeds: int
    """Trials for each candidate."""
    data: dict[str, Any] | None
    """What was read and chosen from the user's data."""
    progress: Progress
    usage: Usage
    training_unit: str | None = None
    """What `usage` counts: `steps`, `cases`, `epochs` or `cycles`. Null for a user's function."""
    saving: float | None = None
    """How many times less training it took than without discarding. Null until it succeeds."""
    stages: list[Stage]
    sizes: list[float] = []
    """The share of the units that each stage's trials have, or for a direct forecast of the series.
    If empty, all have their full size."""
    error: str | None
    """Why the sweep failed."""
    note: str | None
    """Why it has no winner, why it ended early, or why to doubt its test score."""
    warnings: list[str] = []
    """What may have kept the search from a better model, and what to change."""
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None

    @property
    def aggregate(self) -> str:
        return str(self.resolved_spec["aggregate"])

    @property
    def confirms(self) -> bool:
        """Whether the winner is confirmed on new seeds, and then scored on test data."""
        return self.resolved_spec["confirm"] is not None

    @property
    def is_grid(self) -> bool:
        return bool(self.resolved_spec["search"].get("sampler") == "grid")

    @property
    def is_direct(self) -> bool:
        """Whether it tunes a forecaster by the direct method."""
        return bool(self.resolved_spec["experiment"].get("method") == "direct")

    @property
    def steps_ahead(self) -> int | None:
        """The `steps` of a forecast that is scored at every step ahead."""
        steps: int | None = self.resolved_spec["experiment"].get("steps")
        return steps

    @property
    def sized_by(self) -> str:
        """What the stages by size have a share of."""
        return "series" if self.is_direct else "units"

    def size_in(self, stage: int) -> float:
        return self.sizes[stage - 1] if self.sizes and stage else 1.0

    def is_cut_by_score(self, round: int, stage: int) -> bool:
        """Whether the best scores went on.

        Once more candidates have completed than there are axes, small models go on by a prediction.
        """
        seen = round - self.resolved_spec["search"].get("lag", 0)
        last = (each for each in self.stages if each.stage == self.progress.stages)
        completed = sum(each.kept or 0 for each in last if each.round < seen)
        axes = sum("low" in axis or len(axis["values"]) > 1 for axis in self.axes.values())
        return self.size_in(stage) == 1 or completed <= max(1, axes)

    def score_of(self, summary: Summary) -> float | None:
        return summary.median if self.aggregate == "median" else summary.mean


_CELL = Field(None, exclude_if=lambda cell: cell is None)


class Candidate(Result):
    id: int
    cell: int | None = _CELL
    """In a comparison's list, the number of its cell. Its `params` then include the cell's."""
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
    scored_after: float | None
    """The sweep's `wall_seconds` when it got its latest score."""


class Trial(Result):
    candidate: int
    cell: int | None = _CELL
    trial: int
    """Trials with one number have the same random draws in every candidate."""
    phase: Phase
    """`final` trials are scored on test data, the others on validation data."""
    stage: int
    status: TrialStatus
    score: float | None
    metrics: dict[str, float | None]
    reason: str | None


class Best(Result):
    candidate: Candidate
    confirm_score: float | None
    """Its score on seeds that the search never used."""
    test: dict[str, Summary] | None
    baselines: dict[str, dict[str, float | None]]
    """What simple methods score on the test data."""


class Estimate(Result):
    """The mean of a metric over `n` seeds, with its 95% confidence interval by Student's t."""

    metric: str
    phase: Phase
    """Whose trials these are. Those of `final` are scored on test data."""
    mean: float
    low: float | None
    high: float | None
    n: int
    is_lower_bound: bool = False
    """Whether it is a `valid_time` of free runs that were still valid at their end."""


class Cell(Result):
    """One combination of the compared values, which has its own search and its own winner."""

    params: dict[str, Any]
    """The compared values by dotted path."""
    best: Best | None
    labels: dict[str, Any]
    """The same values for a reader, with the name of a file in place of its dataset's id."""
    id: str
    """The cell is a sweep of its own, with this id."""
    status: SweepStatus
    estimate: Estimate | None
    """Set once the cell has succeeded with a winner."""
    note: str | None
    """Why it failed or has no winner, and its warnings."""


class Cells(Result):
    cells: list[Cell]
    table: list[list[str]] = []
    """The same for a reader: a header, and then a row of text for each cell."""
    caption: str = ""
    """What the table's means and intervals are taken over."""


class Widening(Result):
    space: dict[str, dict[str, Any]]
    """A wider axis for each field at whose edge a winner lies. Extending takes this as it is."""


class Report(Result):
    """A sweep together with its winner and all its candidates."""

    sweep: Sweep
    best: Best | None
    candidates: list[Candidate]
    cells: list[Cell] = Field(default_factory=list, exclude_if=lambda cells: not cells)
    """Only a comparison has them."""


class Column(Result):
    name: str
    kind: str
    missing: int
    first: float | str | None
    last: float | str | None
    mean: float | None


class Dataset(Result):
    id: str
    """A digest of the content: the same data always gets the same id."""
    rows: int
    columns: list[Column]
    notes: list[str]
    """What the reader skipped, decided or suspects."""
    series: dict[str, Any] | None = None
    """Their `column`, `count`, first `labels`, and the steps of the `shortest` and `longest`."""
    calendar: dict[str, Any] | None = None
    """The `interval`, `zone`, `seasons`, `first` and `last` time, if the dates are regular."""
    parts: list[dict[str, Any]] = []
    """The `name`, `steps`, `series`, `first` and `last` time of each part, by default."""


class StoredDataset(Dataset):
    name: str | None = None
    """The name of the file that it was first uploaded from."""
    created_at: datetime
    size_bytes: int
    sweeps: list[str]
    """The ids of the sweeps that use it. It cannot be deleted until they are."""


class Prediction(Result):
    columns: list[str]
    outputs: list[list[float | None]]
    """A row per step, in the data's own units."""
    times: list[str] | list[int]
    """The time that each row is for, as the training file writes it. Without dates, the number of
    its step, from 1 for the first new one."""
    series: list[str | int | float | None] | None = None
    """The series of each row, if the data names them."""
    labels: list[str | int | float | None] | None = None
    """A classifier's label for each row. A row is then a case: its outputs are the probabilities of
    the classes, and there are no times."""
    notes: list[str]
    """What was missing or left out, and how far to trust a forecast."""

    @classmethod
    def of(cls, found: "labelled.Labelled") -> "Prediction":
        return Prediction(
            columns=list(found.columns),
            outputs=found.cells(),
            times=found.stamps(),
            series=list(found.series) if found.series_name else None,
            labels=list(found.labels) if found.label_name else None,
            notes=list(found.notes),
        )


class Backtest(Prediction):
    cutoffs: list[str] | list[int]
    """The last time that each row's model had seen."""
    summary: dict[str, dict[str, float | None]]
    """The metrics of the `forecast` and of each baseline, over all windows."""

    @classmethod
    def of_backtest(cls, found: "labelled.Backtest") -> "Backtest":
        rows = vars(cls.of(found.forecasts))
        return cls(**rows, cutoffs=found.forecasts.cutoff_stamps(), summary=found.summary)


class Node(Result):
    host: str
    address: str
    status: Literal["checking", "ready", "set_aside"]
    reason: str | None
    """Why it is set aside."""
    cpus: int
    busy_cpus: int
    memory_bytes: int
    jobs_done: int


class Cluster(Result):
    dispatchers: int
    """How many dispatchers are alive. With none, sweeps are accepted and wait."""
    cpus: int
    """The CPUs of the nodes that are ready."""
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

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class Problem(Result):
    """The body of every refusal."""

    detail: str
    errors: list[FieldError] = []
