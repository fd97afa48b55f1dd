"""The seam between the science and everything else: what a kind must provide."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from resweep_core.io.table import Tables
from resweep_core.models.base import Model
from resweep_core.randomness import TrialSeed
from resweep_core.registry import Registry
from resweep_core.section import Section
from resweep_core.terms import Direction, Metrics, Part
from resweep_core.trace import Trace

State = TypeVar("State")


class Plan(NamedTuple):
    """The size of one trial, known before it runs. Steps are the kind's own unit of training."""

    preparation: int
    """Steps before the training that stages share out: SAL, washout, burn-in."""
    training: int
    earliest_cut: int
    """The least training after which a score foretells the final one."""
    step_seconds: float
    """Rough, like `score_seconds`: they size jobs and limits, and never change a result."""
    score_seconds: float
    state_bytes: int
    """What is kept between stages."""
    memory_bytes: int
    """The most that the trial needs while it runs."""

    @property
    def steps(self) -> int:
        return self.preparation + self.training

    @property
    def seconds(self) -> float:
        return self.steps * self.step_seconds + self.score_seconds


class Experiment(Section, ABC):
    """A kind's part of the spec. A subclass adds `kind: Literal[...]` and its own fields."""

    if TYPE_CHECKING:
        kind: str

    metrics: ClassVar[Mapping[str, Direction]]
    task_fields: ClassVar[frozenset[str]]
    """Dotted paths (a section covers its fields) that change the task and not the model."""

    @property
    def default_objective(self) -> str:
        return next(iter(self.metrics))

    @property
    def datasets(self) -> tuple[str, ...]:
        """Ids of the uploaded datasets that trials need."""
        return ()

    def ignored_fields(self) -> dict[str, str]:
        """Dotted paths that do nothing with the present settings, each with the reason."""
        return {}

    def implied_fields(self, tables: Tables) -> dict[str, object]:
        """Return the value in use, by dotted path, of each field whose default depends on other
        fields or on the data. They are stored with a sweep, so later defaults cannot change it."""
        return {}

    def absent_metrics(self) -> dict[str, str]:
        """Metrics that are always None with the present settings, each with the reason."""
        return {}

    def describe_data(self, tables: Tables) -> dict[str, Any] | None:
        """What was read and chosen from the user's data, for the sweep's record."""
        return None

    def batch_key(self) -> Hashable:
        """Trials of one seed whose keys are equal gain from sharing a job."""
        return None

    @abstractmethod
    def auto_space(self) -> dict[str, dict[str, Any]]:
        """A good space for the kind, written as in a spec."""

    @abstractmethod
    def plan(self, tables: Tables) -> Plan:
        """Must be cheap. Raises InputError, with a path under the experiment, on unfit data."""

    @abstractmethod
    def trial(self, seed: TrialSeed, tables: Tables) -> "Trial[Any]":
        """Build what one trial only reads: its matrix and its data."""


KINDS: Registry[type[Experiment]] = Registry("kinds")


class Trial(ABC, Generic[State]):
    """One candidate on one seed: a pure function of both.

    All that changes lives in a picklable state, which may move between machines at any stop.
    No bit of a result may depend on where training was stopped or scored, or on its company.
    Any method may raise DivergenceError.
    """

    together: int = 1
    """How many trials `advance_together` is best given at once."""

    @abstractmethod
    def start(self) -> State:
        """The state before step 0."""

    @abstractmethod
    def advance(self, state: State, stop: int) -> int:
        """Train in place up to step `stop`, or on to a block's end; return the step reached.

        A trial that has ended early returns less than `stop`.
        """

    @classmethod
    def advance_together(
        cls, trials: Sequence[Self], states: Sequence[State], stop: int
    ) -> list[int]:
        """`advance` for trials of one seed and batch key. If it raises, each is run alone."""
        return [trial.advance(state, stop) for trial, state in zip(trials, states, strict=True)]

    @abstractmethod
    def score(self, state: State, part: Part) -> Metrics | None:
        """Measure the trial without changing how it trains on.

        Long scoring does a second's work, notes its progress in the state, and returns None to
        be called again.
        """

    @classmethod
    def score_together(
        cls, trials: Sequence[Self], states: Sequence[State], part: Part
    ) -> list[Metrics | None]:
        """`score` for trials that advanced together. If it raises, each is scored alone."""
        return [trial.score(state, part) for trial, state in zip(trials, states, strict=True)]

    @abstractmethod
    def trace(self, state: State, part: Part) -> Trace:
        """What the trained trial does on that part, for plotting."""

    def baselines(self) -> dict[str, Metrics]:
        """What simple methods score on the test part."""
        return {}

    def model(self, state: State, part: Part) -> Model | None:
        """The trained trial in a form that users take away, if the kind has one.

        Any errors that it records are those on `part`.
        """
        return None
