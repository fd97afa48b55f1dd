"""The spec of a sweep: one set of models for HTTP, the command line and Python."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, JsonValue, Tag, model_validator

from resweep_core.kinds.base import Experiment
from resweep_core.search import fields
from resweep_core.search.kinds import AnyExperiment
from resweep_core.search.settings import Aggregate, Axis, Confirm, SearchSettings
from resweep_core.search.space import Params, Space
from resweep_core.section import Section
from resweep_core.terms import Direction

MAX_SUBSPACES = 1000
_FIRST_SEEDS = 3


def _form_of_space(given: object) -> str:
    return "list" if isinstance(given, list) else "word" if isinstance(given, str) else "map"


_Space = Annotated[
    Annotated[dict[str, Axis], Tag("map")]
    | Annotated[list[dict[str, Axis]], Field(min_length=1, max_length=MAX_SUBSPACES), Tag("list")]
    | Annotated[Literal["auto"], Tag("word")],
    Discriminator(_form_of_space),
]
Compare = Annotated[
    dict[str, Annotated[list[JsonValue], Field(min_length=1)]], Field(min_length=1, max_length=20)
]


class Spec(Section):
    """A sweep: an experiment, the space around it, and how that space is searched."""

    name: str | None = Field(None, max_length=500)
    """Free text, to tell sweeps apart."""
    experiment: AnyExperiment
    """The task and the model. Its `kind` decides its other fields."""
    space: _Space | None = None
    """Axes by the dotted path of a field of the experiment; for a grid, also a list of such maps,
    whose points are joined. `auto` chooses axes for the fields that the spec does not set.
    If absent, the experiment is the one candidate."""
    compare: Compare | None = Field(None, exclude_if=lambda compare: compare is None)
    """Values by the dotted path of a field of the experiment. Each combination is a cell, which
    gets its own search and its own winner."""
    defaults: dict[str, JsonValue] = Field(default_factory=dict, max_length=1000)
    """Values by dotted path for the fields that a section leaves out, where the space sweeps
    that section as a whole or switches it on."""
    search: SearchSettings = SearchSettings()
    """How candidates are drawn and discarded."""
    objective: str | None = None
    """The metric that candidates are ranked by. If absent, the kind chooses."""
    seeds: int = Field(2, ge=1)
    """Trials for each candidate. A `direct` forecast and a classification have smaller defaults
    for this, and for `search` and `confirm`."""
    aggregate: Aggregate = "mean"
    """How the objective of a candidate's trials becomes its score."""
    seed: int = Field(0, ge=0, le=2**63 - 1)
    """The seed of all random numbers in the sweep."""
    confirm: Confirm | None = Confirm()
    """Choose the winner on new seeds, then score it on test data. Null turns both off."""
    time_budget: float | None = Field(None, gt=0, le=1e9)
    """Seconds after which the search stops, and the best candidate so far is confirmed."""

    @model_validator(mode="after")
    def _fill_in_kind_defaults(self) -> Self:
        """Fill in the kind's own defaults, without marking those fields as given."""
        budget = self.experiment.budget()
        if "seeds" not in self.model_fields_set:
            vars(self)["seeds"] = budget.seeds
        if self.confirm:
            given = self.confirm.model_dump(exclude_unset=True)
            usual = {"seeds": budget.confirm_seeds, "average": budget.average}
            if not given.keys() & {"finalists", "seeds"} and budget.confirm_seeds > _FIRST_SEEDS:
                usual["first_seeds"] = _FIRST_SEEDS
            vars(self)["confirm"] = Confirm.model_construct(set(given), **usual | given)
        return self

    @model_validator(mode="after")
    def _enable_named_metrics(self) -> Self:
        for metric in self.named_metrics.values():
            vars(self)["experiment"] = self.experiment.measuring(metric)
        return self

    def document(self) -> dict[str, Any]:
        """Return the spec as it was submitted, with no defaults filled in."""
        return self.model_dump(mode="json", exclude_unset=True)

    def search_space(self) -> Space:
        return Space(self.experiment, self.subspaces, self.defaults)

    def experiment_at(self, params: Params) -> Experiment:
        """The experiment of the candidate with these parameters."""
        return Space(self.experiment, [], self.defaults).experiment(params)

    @property
    def metric(self) -> str:
        return self.objective or self.experiment.default_objective

    @property
    def named_metrics(self) -> dict[str, str]:
        """The metrics that the spec names, by their path in it."""
        named = {} if self.objective is None else {"objective": self.objective}
        required = self.search.discard.require if self.search.discard else {}
        return named | {f"search.discard.require.{name}": name for name in required}

    @property
    def direction(self) -> Direction:
        return self.experiment.directions[self.metric]

    @property
    def subspaces(self) -> list[dict[str, Axis]]:
        """The space as a list of maps from paths to axes, with `auto` written out."""
        if isinstance(self.space, str):
            ignored, left_open = self.experiment.ignored_fields(), self.experiment.open_fields()
            return [
                {
                    path: Axis.model_validate(axis)
                    for path, axis in self.experiment.auto_space().items()
                    if (path in left_open or not fields.is_set(self.experiment, path))
                    and not any(fields.covers(outer, path) for outer in ignored)
                }
            ]
        return self.space if isinstance(self.space, list) else [self.space or {}]

    @property
    def datasets(self) -> tuple[str, ...]:
        """Ids of the uploaded datasets that any candidate needs."""
        experiments = self.search_space().examples()
        return tuple(sorted({dataset for each in experiments for dataset in each.datasets}))
