"""The fields and the sizing that the series kinds share."""

from abc import abstractmethod
from collections.abc import Hashable
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from resweep_core.datasets.splits import PARTS, Split
from resweep_core.datasets.supervised import Signals
from resweep_core.errors import InputError
from resweep_core.kinds.base import Experiment, Plan, Tables, Trial
from resweep_core.kinds.series.schema import Outline
from resweep_core.kinds.series.task import series_of, task_of
from resweep_core.kinds.series.trial import SeriesTrial
from resweep_core.models.esn.cost import network_cost
from resweep_core.models.esn.learner import NETWORK_METRICS
from resweep_core.models.esn.settings import MAX_STEPS, Reservoir, Sal
from resweep_core.models.readout import Readout
from resweep_core.models.ridge import needs_factor
from resweep_core.randomness import TrialSeed
from resweep_core.terms import Direction

Steps = Annotated[int, Field(ge=2, le=MAX_STEPS)]

ERROR_METRICS: dict[str, Direction] = {
    **dict.fromkeys(("nmse", "nrmse", "rmse", "mae"), "min"),
    "r2": "max",
    "summed_error": "min",
    **NETWORK_METRICS,
}
SPLIT_FIELDS = frozenset({"washout", *PARTS})


class SeriesExperiment(Experiment):
    """A reservoir that learns to map an input series to a target series."""

    washout: Annotated[int, Field(ge=0, le=MAX_STEPS)] | None = None
    """Steps at the start of each recording that only drive the reservoir. By default 500 for
    generated data; for a file 100 or a tenth of a recording, if less; plus the horizon."""
    train_steps: Steps | None = None
    """By default 5,000 for generated data. A file's parts share what is left as 3 : 1 : 1."""
    validation_steps: Steps | None = None
    """What candidates are scored on. By default 2,000 for generated data, plus the free run."""
    test_steps: Steps | None = None
    """What only the winner is scored on; the same default. Generated data is drawn afresh."""
    normalize: bool = True
    """Standardise inputs and targets by the training part."""
    reservoir: Reservoir = Reservoir()
    sal: Sal | None = None
    readout: Readout = Readout()

    @model_validator(mode="after")
    def _force_can_start(self) -> Self:
        if self.readout.method == "force" and self.readout.regularization_in_use == 0:
            raise ValueError("FORCE starts from I / readout.regularization, which cannot be 0")
        return self

    @abstractmethod
    def outline(self, tables: Tables) -> Outline: ...

    @abstractmethod
    def signals(self, seed: TrialSeed, tables: Tables, stream: str, steps: int) -> Signals:
        """A user's whole series, or that many generated steps from the named random stream."""

    def ignored_fields(self) -> dict[str, str]:
        return self.reservoir.ignored_fields() | self.readout.ignored_fields()

    def implied_fields(self, tables: Tables) -> dict[str, object]:
        task = task_of(self, tables)
        return (
            task.sizes
            | self.reservoir.implied_fields()
            | {"readout.regularization": self.readout.regularization_in_use}
        )

    def auto_space(self) -> dict[str, dict[str, Any]]:
        space: dict[str, dict[str, Any]] = {
            "reservoir.spectral_radius": {"low": 0.01, "high": 1.5},
            "reservoir.input_scale": {"low": 1e-4, "high": 3, "log": True},
            "reservoir.bias_scale": {"low": 0.01, "high": 3, "log": True},
            "reservoir.leak_rate": {"low": 0.05, "high": 1},
            "readout.regularization": {"low": 1e-24, "high": 1e3, "log": True},
        } | self.auto_ranges()
        if self.readout.method == "force":
            # P = I / regularization loses its digits below this, and they cannot be read out.
            space["readout.regularization"] = {"low": 1e-8, "high": 100, "log": True}
            space["reservoir.input_scale"] = {"low": 1e-3, "high": 3, "log": True}
        return {path: axis for path, axis in space.items() if axis}

    def auto_ranges(self) -> dict[str, dict[str, Any]]:
        """Where the kind's best models lie, if not where those for measured data do.

        An empty range leaves its field out of the space.
        """
        return {}

    def describe_data(self, tables: Tables) -> dict[str, Any] | None:
        if not self.datasets:
            return None
        # Preparing the series shows now, and not in every trial, whether a part is all gaps.
        task = task_of(self, tables)
        return task.outline.describe(series_of(self, task, TrialSeed(0), tables).split, tables)

    @property
    def features(self) -> int:
        return self.reservoir.units + self.readout.intercept

    @property
    def recurrent_rate(self) -> float:
        return self.readout.recurrent_rate if self.readout.method == "force" else 0.0

    def is_factored(self, split: Split) -> bool:
        """Whether the ridge fit needs the dearer of its two routes."""
        return needs_factor(self.readout.regularization_in_use, split.train, self.features)

    def plan(self, tables: Tables) -> Plan:
        _, outline, lengths, split, _ = task_of(self, tables)
        scored = min(split.validation - split.train, split.test - split.validation)
        if outline.free_run > scored:
            raise InputError(f"is longer than the {scored:,} steps of a scored part", "free_run")
        inputs, targets = len(outline.input_names), len(outline.target_names)
        is_force = self.readout.method == "force"
        cost = network_cost(self.reservoir, inputs + 1, targets, self.recurrent_rate > 0)
        fitting = cost.fit_seconds * (5 if is_force else 2)
        scoring = (split.validation - split.train + 5 * outline.free_run) * cost.step_seconds
        return Plan(
            preparation=(self.sal.steps if self.sal else 0) + split.washout,
            training=split.train - split.washout,
            # With fewer rows than a few per unit, a fit shows mostly how it overfits.
            earliest_cut=max(200, 8 * self.features),
            step_seconds=cost.step_seconds + fitting,
            score_seconds=scoring + (0 if is_force else self.features * fitting / 2),
            state_bytes=cost.state_bytes,
            memory_bytes=cost.memory_bytes + 32 * sum(lengths) * (inputs + targets),
        )

    def batch_key(self) -> Hashable:
        return self.structure()

    def trial(self, seed: TrialSeed, tables: Tables) -> Trial[Any]:
        return SeriesTrial(self, seed, tables)
