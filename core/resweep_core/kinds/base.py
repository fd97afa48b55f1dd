"""What a kind of experiment must provide to the search."""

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
    """The steps that every stage needs before its share of the training: SAL, washout, burn-in."""
    training: int
    earliest_cut: int
    """The fewest training steps after which a score predicts the final one."""
    step_seconds: float
    """This and `score_seconds` are estimates for sizing jobs and limits. They change no result."""
    score_seconds: float
    state_bytes: int
    """The size of the state that is kept between stages."""
    memory_bytes: int
    """The most memory that the trial needs while it runs."""
    units: int = 0
    """The model's units, or the series of a direct forecast, if `at_size` can make them fewer."""

    @property
    def steps(self) -> int:
        return self.preparation + self.training

    @property
    def seconds(self) -> float:
        return self.steps * self.step_seconds + self.score_seconds


class Budget(NamedTuple):
    """How large a sweep is where its spec does not say."""

    candidates: int = 16
    rounds: int = 12
    seeds: int = 2
    confirm_seeds: int = 10
    average: int = 1
    """Above 1, the kind's winner may be an average of its best candidates."""
    sizes: tuple[float, ...] = ()
    """The stages by size, for a kind whose small models rank settings as its large ones do."""
    size_keep: float | None = None
    """The share of a round that gets through them, if not the usual one."""
    patience: int = 4
    """The rounds without a gain that end the search."""


class Experiment(Section, ABC):
    """A kind's part of the spec. A subclass adds `kind: Literal[...]` and its own fields."""

    if TYPE_CHECKING:
        kind: str

    metrics: ClassVar[Mapping[str, Direction]]
    task_fields: ClassVar[frozenset[str]]
    """Dotted paths (a section covers its fields) that change the task and not the model."""
    has_test: ClassVar[bool] = True
    """Whether a last stage scores the winner on test data and exports its model."""

    @property
    def directions(self) -> Mapping[str, Direction]:
        """The direction of each metric of this experiment: the kind's, and any that it adds."""
        return self.metrics

    def measuring(self, metric: str) -> Self:
        """Return the experiment with a plugin's metric added, if the kind can measure it."""
        return self

    @property
    def default_objective(self) -> str:
        return next(iter(self.directions))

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

    def open_fields(self) -> tuple[str, ...]:
        """Dotted paths that are set, but whose value leaves them to `space: auto`."""
        return ()

    def absent_metrics(self) -> dict[str, str]:
        """Metrics that are always None with the present settings, each with the reason."""
        return {}

    def describe_data(self, tables: Tables) -> dict[str, Any] | None:
        """What was read and chosen from the user's data, for the sweep's record."""
        return None

    def at_size(self, size: float) -> Self:
        """Return the same task for a model with about that share of its `Plan.units`."""
        return self

    def budget(self) -> Budget:
        return Budget()

    @classmethod
    def average_of(cls, experiments: Sequence[Self]) -> dict[str, Any]:
        """Return the parameters of a candidate that averages these, if the budget allows one."""
        raise NotImplementedError

    def batch_key(self) -> Hashable:
        """Return a key that is equal for experiments whose trials can advance together."""
        return None

    @abstractmethod
    def auto_space(self) -> dict[str, dict[str, Any]]:
        """A good space for the kind, written as in a spec."""

    @abstractmethod
    def plan(self, tables: Tables) -> Plan:
        """Estimate the size of a trial, cheaply. Raises InputError if the data does not fit."""

    @abstractmethod
    def trial(self, seed: TrialSeed, tables: Tables) -> "Trial[Any]":
        """Build one trial, with the parts that training never changes: its matrix and its data."""

    def trial_like(self, other: "Trial[Any]", seed: TrialSeed, tables: Tables) -> "Trial[Any]":
        """Build the same as `trial`, with the help of a trial of the same seed and batch key."""
        return self.trial(seed, tables)


KINDS: Registry[type[Experiment]] = Registry("kinds")


class Trial(ABC, Generic[State]):
    """The training and scoring of one candidate on one seed. It is a pure function of both.

    All that changes lives in a picklable state, which may move between machines at any stop.
    No bit of a result may depend on where training was stopped or scored, or on its batch.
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
        """Return the metrics on that part, without affecting any further training.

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

    def baselines(self, state: State) -> dict[str, Metrics]:
        """Score simple methods on the test part, after the trial itself was scored there.

        Each may have a `p_value`, from a paired test of whether the trial's errors are smaller.
        """
        return {}

    def model(self, state: State, part: Part) -> Model | None:
        """Export the trained trial as a model, if the kind has one.

        Any errors that it records are those on `part`.
        """
        return None
