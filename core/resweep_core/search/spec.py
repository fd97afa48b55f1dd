"""The spec of a sweep: one set of models for HTTP, the command line and Python."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, TypeAdapter, ValidationError

from resweep_core.kinds.base import Experiment
from resweep_core.kinds.union import AnyExperiment
from resweep_core.search import checks, fields
from resweep_core.search.problems import Problem, SpecError, explain, refuse, unstorable
from resweep_core.search.settings import Aggregate, Axis, Confirm, SearchSettings
from resweep_core.search.space import Params, Space
from resweep_core.section import Section
from resweep_core.terms import Direction

__all__ = ["Problem", "Spec", "SpecError", "parse_experiment", "parse_spec"]

MAX_ARMS = 1000


def _form_of_space(given: object) -> str:
    return "list" if isinstance(given, list) else "word" if isinstance(given, str) else "map"


_Space = Annotated[
    Annotated[dict[str, Axis], Tag("map")]
    | Annotated[list[dict[str, Axis]], Field(min_length=1, max_length=MAX_ARMS), Tag("list")]
    | Annotated[Literal["auto"], Tag("word")],
    Discriminator(_form_of_space),
]

_EXPERIMENT: TypeAdapter[Experiment] = TypeAdapter(AnyExperiment)


class Spec(Section):
    """A sweep: an experiment, the space around it, and how that space is searched."""

    name: str | None = Field(None, max_length=500)
    """Free text, to tell sweeps apart."""
    experiment: AnyExperiment
    """The task and the model. Its `kind` decides its other fields."""
    space: _Space | None = None
    """Axes by the dotted path of a field of the experiment; for a grid, also a list of such maps,
    whose points are joined. `auto` is a good space for the kind, less the fields that are set.
    If absent, the experiment is the one candidate."""
    search: SearchSettings = SearchSettings()
    """How candidates are drawn and discarded."""
    objective: str | None = None
    """The metric that candidates are ranked by. If absent, the kind chooses."""
    seeds: int = Field(2, ge=1)
    """Trials for each candidate."""
    aggregate: Aggregate = "mean"
    """How the objective of a candidate's trials becomes its score."""
    seed: int = Field(0, ge=0, le=2**63 - 1)
    """The source of all that is random in the sweep."""
    confirm: Confirm | None = Confirm()
    """Choose the winner on new seeds, then score it on test data. Null turns both off."""
    time_budget: float | None = Field(None, gt=0, le=1e9)
    """Seconds after which the search stops, and the best candidate so far is confirmed."""

    @classmethod
    def parse(cls, document: object) -> Self:
        """Check all that can be checked without the data. Raises SpecError."""
        refuse(unstorable(document))
        try:
            spec = cls.model_validate(document)
        except ValidationError as error:
            raise SpecError(explain(error, cls)) from None
        checks.check(spec)
        return spec

    def document(self) -> dict[str, Any]:
        """The form to store. Defaults stay out, since `auto` sweeps only what is not set."""
        return self.model_dump(mode="json", exclude_unset=True)

    def experiment_at(self, params: Params) -> Experiment:
        """The experiment of the candidate with these parameters."""
        return Space(self.experiment, []).experiment(params)

    @property
    def metric(self) -> str:
        return self.objective or self.experiment.default_objective

    @property
    def direction(self) -> Direction:
        return self.experiment.metrics[self.metric]

    @property
    def arms(self) -> list[dict[str, Axis]]:
        """The space in its most general form."""
        if isinstance(self.space, str):
            ignored = self.experiment.ignored_fields()
            return [
                {
                    path: Axis.model_validate(axis)
                    for path, axis in self.experiment.auto_space().items()
                    if not fields.is_set(self.experiment, path)
                    and not any(fields.covers(outer, path) for outer in ignored)
                }
            ]
        return self.space if isinstance(self.space, list) else [self.space or {}]

    @property
    def datasets(self) -> tuple[str, ...]:
        """Ids of the uploaded datasets that any candidate needs."""
        experiments = Space(self.experiment, self.arms).examples()
        return tuple(sorted({dataset for each in experiments for dataset in each.datasets}))


def parse_spec(document: object) -> Spec:
    """A checked spec from JSON or YAML data. Raises SpecError."""
    return Spec.parse(document)


def parse_experiment(document: object) -> Experiment:
    """The `experiment` of a spec, on its own. Raises SpecError."""
    refuse(unstorable(document))
    try:
        experiment: Experiment = _EXPERIMENT.validate_python(document)
    except ValidationError as error:
        raise SpecError(explain(error, AnyExperiment)) from None
    return experiment
