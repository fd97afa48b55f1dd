"""The parts of a spec that describe the space and the search."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, JsonValue, Tag, field_validator, model_validator

from resweep_core.section import Section

Sampler = Literal["grid", "random", "sobol", "gp", "tpe", "cma"]
Aggregate = Literal["mean", "median"]

MAX_VALUES = 100_000
MAX_STAGES = 12
MAX_LAG = 4


class Axis(Section):
    """What one field is swept over: `low` and `high`, or `values`."""

    low: float | None = None
    """The least value of a range."""
    high: float | None = None
    """The greatest value of a range."""
    log: bool = False
    """Spread the range evenly over its logarithm."""
    integer: bool = Field(False, exclude_if=lambda integer: not integer)
    """Take only whole numbers. A field that holds whole numbers does so without it."""
    points: int | None = Field(None, ge=2, le=MAX_VALUES)
    """Take only this many evenly spaced values of the range, both ends among them."""
    values: list[JsonValue] | None = Field(None, min_length=1, max_length=MAX_VALUES)
    """The values to choose from. In a grid they may be whole sections."""

    @model_validator(mode="before")
    @classmethod
    def _is_a_map(cls, given: object) -> object:
        if not isinstance(given, dict | cls):
            raise ValueError("write {values: [...]} or {low: ..., high: ...}")
        return given

    @model_validator(mode="after")
    def _is_range_or_values(self) -> Self:
        if self.values is not None:
            if self.log or (self.low, self.high, self.points) != (None, None, None):
                raise ValueError("give either values, or a range with low and high, not both")
        elif self.low is None or self.high is None:
            raise ValueError("give either values, or a range with low and high")
        elif self.low >= self.high:
            raise ValueError(f"low ({self.low:g}) must be less than high ({self.high:g})")
        elif self.log and self.low <= 0:
            raise ValueError("a log range needs a low above 0")
        elif self.integer and (self.low % 1 or self.high % 1):
            raise ValueError("an integer range needs whole numbers as low and high")
        return self


def _list_or_one(given: object) -> str:
    return "list" if isinstance(given, list) else "one"


_Share = Annotated[float, Field(gt=0, le=1)]
_Stages = Annotated[
    Annotated[int, Field(ge=1, le=MAX_STAGES), Tag("one")]
    | Annotated[list[_Share], Field(min_length=1, max_length=MAX_STAGES), Tag("list")],
    Discriminator(_list_or_one),
]
_Thresholds = Annotated[
    Annotated[float, Tag("one")] | Annotated[list[float | None], Tag("list")],
    Discriminator(_list_or_one),
]


class Bounds(Section):
    """What a metric must stay within."""

    min: float | None = None
    """The smallest value that is allowed."""
    max: float | None = None
    """The largest value that is allowed."""

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give min, max or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min must not exceed max")
        return self


class Discard(Section):
    """How poor candidates are dropped before they are fully trained."""

    stages: _Stages = 4
    """Rising shares of the training, or a count S: stage i ends at 3^(i−S). The last is 1."""
    keep: _Share = 1 / 3
    """The share of a stage's candidates that may go on to the next."""
    threshold: _Thresholds | None = None
    """A worse score is discarded: one number, or one (or null) for each stage."""
    require: dict[str, Bounds] = Field(default_factory=dict)
    """Bounds on any metrics, which a candidate must meet after every stage."""
    sizes: list[Annotated[float, Field(gt=0, lt=1)]] | None = Field(None, max_length=MAX_STAGES)
    """Rising shares of the units, or of a direct forecast's series, for stages that come before
    those above. If absent: those that suit the kind, but none where `stages`, `keep`, `threshold`
    or `require` is given."""
    size_keep: _Share = 1 / 16
    """The share of a round's candidates that get through all the stages by size. If absent, it is
    1/4 for a forecast with `steps`."""

    @property
    def shares(self) -> list[float]:
        if isinstance(self.stages, int):
            return [3.0 ** (stage - self.stages) for stage in range(1, self.stages + 1)]
        return self.stages if self.stages[-1] == 1 else [*self.stages, 1.0]

    @property
    def thresholds(self) -> list[float | None]:
        if isinstance(self.threshold, list):
            return self.threshold
        return [self.threshold] * len(self.shares)

    @field_validator("stages", "sizes")
    @classmethod
    def _rise(cls, stages: int | list[float] | None) -> int | list[float] | None:
        if isinstance(stages, list) and any(a >= b for a, b in pairwise(stages)):
            raise ValueError("each share must be larger than the one before")
        return stages


class SearchSettings(Section):
    """How candidates are drawn and discarded."""

    sampler: Sampler | None = None
    """How candidates are drawn. By default `gp`, or `grid` if the space only lists values and
    neither `candidates` nor `rounds` is given."""
    candidates: int | None = Field(None, ge=1)
    """How many are drawn in each round. A grid takes every point once."""
    rounds: int | None = Field(None, ge=1)
    """How many times candidates are drawn, each time using the results so far."""
    lag: int = Field(0, ge=0, le=MAX_LAG)
    """How many of the latest rounds a new round is drawn without, so that it can run beside them.
    If absent, it is 1 where a large cluster widens the rounds."""
    patience: int | None = Field(None, ge=1)
    """End the search after this many rounds in a row that improve the best score by under 1%.
    By default 4, but if `rounds` is given, all of them are run."""
    discard: Discard | None = None
    """By default, every sampler but `grid` discards. With null, all candidates train fully."""


class Confirm(Section):
    """How the winner is chosen among the best, on seeds that the search never used."""

    finalists: int = Field(3, ge=1, le=100)
    """How many of the best candidates are trained again."""
    seeds: int = Field(10, ge=1)
    """New trials for each finalist. The winner's are then scored on test data."""
    first_seeds: int | None = Field(None, ge=2)
    """After this many of the new seeds, only finalists that may still beat the leader go on.
    By default 3, or all of them if `finalists` or `seeds` is given."""
    average: int = Field(1, ge=1, le=100)
    """The winner is a weighted average of this many of the best candidates.
    Only a `direct` forecast allows more than 1."""
