"""The fields and the sizing that the series kinds share."""

from abc import abstractmethod
from collections.abc import Hashable, Mapping
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING, Annotated, Any, Self, cast

import numpy as np
from cachetools import LRUCache, cached
from pydantic import Field, model_validator

from resweep_core.caching import data_caches
from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.splits import PARTS
from resweep_core.datasets.supervised import Signals, SupervisedData
from resweep_core.errors import InputError
from resweep_core.evaluation.extra_metrics import METRICS
from resweep_core.io.source import DataSource
from resweep_core.io.table import Tables
from resweep_core.kinds.base import Budget, Experiment, Plan, Trial
from resweep_core.kinds.series.description import describe_choice, describe_model
from resweep_core.kinds.series.task import Task
from resweep_core.models.esn.cost import esn_cost
from resweep_core.models.esn.settings import (
    MAX_STEPS,
    NETWORK_METRICS,
    EsnSettings,
    Reservoir,
    Sal,
    fields_without_state,
)
from resweep_core.models.esn.shape import shape_of, sized
from resweep_core.models.features import FeatureSet, Ngrc, feature_set
from resweep_core.models.readout import Readout
from resweep_core.randomness import TrialSeed
from resweep_core.registry import NameIn, on_change
from resweep_core.terms import Direction

if TYPE_CHECKING:
    from resweep_core.kinds.series.trial import SeriesTrial

Steps = Annotated[int, Field(ge=2, le=MAX_STEPS)]

ERROR_METRICS: dict[str, Direction] = {
    **dict.fromkeys(("nmse", "nrmse", "rmse", "mae"), "min"),
    "r2": "max",
    "summed_error": "min",
    **NETWORK_METRICS,
}
_SAMPLED_SERIES = 20
_UNITS_TO_SHRINK = 100
"""A smaller reservoir costs little more than the set-up of its trial."""
_MODEL_FIELDS = {"reservoir", "ngrc", "sal", "readout"}
_UNUSED_RESERVOIR = Reservoir()
SPLIT_FIELDS = frozenset({"washout", *PARTS})
NGRC_SPACE: dict[str, dict[str, Any]] = {
    "ngrc.degree": {"values": [12]},
    "ngrc.delays": {"low": 1, "high": 10, "log": True},
    "ngrc.spacing": {"low": 1, "high": 10, "log": True},
    "ngrc.max_terms": {"low": 10, "high": 600, "log": True},
}
"""The number of terms sets the degree, so that one range suits any number of inputs."""


class SeriesExperiment(Experiment):
    """An echo state network that learns to map an input series to a target series."""

    washout: Annotated[int, Field(ge=0, le=MAX_STEPS)] | None = None
    """Steps at the start of each series that only drive the reservoir. By default 500 for
    generated data; for a file 100 or a tenth of a series, if less; plus the horizon."""
    train_steps: Steps | None = None
    """By default 5,000 for generated data. A file's parts share what is left as 3 : 1 : 1.
    With several series, each part's size is the sum over all of them."""
    validation_steps: Steps | None = None
    """What candidates are scored on. By default 2,000 for generated data, plus the free run."""
    test_steps: Steps | None = None
    """What only the winner is scored on; the same default. Generated data is drawn afresh."""
    normalize: bool = True
    """Standardise inputs and targets by the training part."""
    extra_metrics: tuple[Annotated[str, NameIn(METRICS)], ...] = Field(
        (), exclude_if=lambda names: not names
    )
    """Metrics that plugins register, to measure too. One that the spec ranks by is added."""
    reservoir: Reservoir | None = Reservoir()
    """With null there is no network, and the readout is given `ngrc` or else the inputs."""
    ngrc: Ngrc | None = None
    sal: Sal | None = None
    readout: Readout = Readout()

    @model_validator(mode="after")
    def _force_can_start(self) -> Self:
        if self.readout.method == "force" and self.readout.regularization_in_use == 0:
            raise ValueError("FORCE starts from I / readout.regularization, which cannot be 0")
        if self.readout.method == "force" and self.readout.regularization == "auto":
            raise InputError("FORCE needs a number before it starts", "readout.regularization")
        return self

    @model_validator(mode="after")
    def _learning_suits_the_network(self) -> Self:
        if not (self.sal or (self.readout.recurrent_rate and self.readout.method == "force")):
            return self
        if used := self.reservoir_in_use.extensions(self.features(horizon=0)):
            other = used[0] if self.reservoir else "reservoir: null"
            raise InputError(
                f"is defined for one layer of tanh units and its state, so not with {other}",
                "sal" if self.sal else "readout.recurrent_rate",
            )
        return self

    @property
    def reservoir_in_use(self) -> Reservoir:
        """With `reservoir: null` the defaults stand in, and no feature reads their units."""
        return self.reservoir or _UNUSED_RESERVOIR

    def features(self, horizon: int) -> FeatureSet:
        """Polynomials and local networks fit a forecast's increment over its latest input."""
        fits_increment = bool(horizon and (self.ngrc or self.reservoir_in_use.local))
        return feature_set(self.readout.features, bool(self.reservoir), self.ngrc, fits_increment)

    @abstractmethod
    def data_schema(self, tables: Tables) -> DataSchema: ...

    @abstractmethod
    def signals(self, seed: TrialSeed, tables: Tables, stream: str, steps: int) -> Signals:
        """Return a user's whole dataset, or generate that many steps from the named stream."""

    @property
    def directions(self) -> Mapping[str, Direction]:
        return {**self.metrics, **{name: METRICS[name].direction for name in self.extra_metrics}}

    def measuring(self, metric: str) -> Self:
        if metric in self.directions or metric not in METRICS:
            return self
        return self.model_copy(update={"extra_metrics": (*self.extra_metrics, metric)})

    def ignored_fields(self) -> dict[str, str]:
        ignored = self.reservoir_in_use.ignored_fields() | self.readout.ignored_fields()
        ignored |= fields_without_state(self.features(horizon=0))
        if self.ngrc and self.ngrc.delays == 1:
            ignored["ngrc.spacing"] = "only the present inputs are used"
        return ignored

    def implied_fields(self, tables: Tables) -> dict[str, object]:
        regularization = {"readout.regularization": self.readout.regularization_in_use}
        scaling = self.reservoir.implied_fields() if self.reservoir else {}
        return {**_task_of(self, tables).sizes, **scaling, **regularization}

    def budget(self) -> Budget:
        reservoir = self.reservoir
        can_shrink = reservoir and reservoir.units >= _UNITS_TO_SHRINK and not reservoir.weights
        if self.readout.method != "ridge" or self.ngrc or not can_shrink:
            return Budget()
        return Budget(candidates=64, rounds=6, sizes=(1 / 4,))

    def auto_space(self) -> dict[str, dict[str, Any]]:
        space: dict[str, dict[str, Any]] = {
            "reservoir.spectral_radius": {"low": 0.01, "high": 1.5},
            "reservoir.input_scale": {"low": 1e-4, "high": 3, "log": True},
            "reservoir.bias_scale": {"low": 0.01, "high": 3, "log": True},
            "reservoir.leak_rate": {"low": 0.05, "high": 1},
            "readout.regularization": {"values": ["auto"]},
        }
        if self.reservoir_in_use.feedback_scale:  # `auto` cannot see how the closed loop will do.
            space["readout.regularization"] = {"low": 1e-24, "high": 1e3, "log": True}
        space |= (NGRC_SPACE if self.ngrc else {}) | self.auto_ranges()
        if self.ngrc and "degree" in self.ngrc.model_fields_set:
            del space["ngrc.max_terms"]
        if self.readout.method == "force":
            # With less regularization, rounding errors in P swamp the states of weak inputs.
            space["readout.regularization"] = {"low": 1e-8, "high": 100, "log": True}
            space["reservoir.input_scale"] = {"low": 1e-3, "high": 3, "log": True}
        return {path: axis for path, axis in space.items() if axis}

    def auto_ranges(self) -> dict[str, dict[str, Any]]:
        """Return the ranges of `auto` that differ from those for measured data.

        An empty range leaves its field out of the space.
        """
        return {}

    @property
    def source(self) -> DataSource | None:
        """The `data` section, if the kind has one."""
        return None

    @property
    def datasets(self) -> tuple[str, ...]:
        sources = (self.source, self.reservoir_in_use.weights)
        return tuple(each.dataset for each in sources if each and each.dataset)

    def _esn(self, schema: DataSchema, tables: Tables) -> EsnSettings:
        reservoir = sized(self.reservoir_in_use, tables)
        return EsnSettings(reservoir, self.sal, self.readout, self.features(schema.horizon))

    def describe_data(self, tables: Tables) -> dict[str, Any] | None:
        if not (self.source and self.source.dataset):
            return None
        task = _task_of(self, tables)
        # Preparing the data shows now, and not in every trial, whether a part is all gaps.
        self._data(task, TrialSeed(0), tables)
        return describe_choice(self.source, task.schema, task.split, tables)

    def plan(self, tables: Tables) -> Plan:
        _, schema, split, sizes, _ = _task_of(self, tables)
        ends, scored = split.part_ends, min(sizes["validation_steps"], sizes["test_steps"])
        if schema.free_run > scored:
            raise InputError(f"is longer than the {scored:,} steps of a scored part", "free_run")
        inputs, targets = len(schema.input_names), len(schema.target_names)
        esn = self._esn(schema, tables)
        shape = shape_of(esn.reservoir, esn.features, inputs, targets)
        cost, solve_seconds = esn_cost(esn, shape, targets)
        scoring = (ends.validation - ends.train + 5 * schema.free_run) * cost.step_seconds
        # An early score is fair only once training has seen a sample of the series.
        sampled = (
            split.training_rows(_SAMPLED_SERIES) if np.count_nonzero(split.ends[:, 0]) > 1 else 0
        )
        return Plan(
            preparation=(self.sal.steps if self.sal else 0) + ends.washout,
            training=ends.train - ends.washout,
            # With fewer than several rows per unit, the score mostly reflects overfitting.
            earliest_cut=max(
                200, 8 * (shape.features + self.readout.intercept) // shape.sites, sampled
            ),
            step_seconds=cost.step_seconds + cost.fit_seconds,
            score_seconds=scoring + solve_seconds,
            state_bytes=cost.state_bytes,
            memory_bytes=cost.memory_bytes + 32 * ends.test * (inputs + targets),
            units=esn.reservoir.units if shape.units else 0,
        )

    def at_size(self, size: float) -> Self:
        reservoir = self.reservoir
        if reservoir is None or reservoir.weights or self.ngrc or size == 1:
            return self
        return self.model_copy(update={"reservoir": reservoir.at_size(size)})

    def batch_key(self) -> Hashable:
        return self.structure()

    def trial(self, seed: TrialSeed, tables: Tables) -> Trial[Any]:
        from resweep_core.kinds.series.trial import SeriesTrial
        from resweep_core.models.esn.training import EchoStateNetwork

        task = _task_of(self, tables)
        data = self._data(task, seed, tables)
        esn = EchoStateNetwork(self._esn(task.schema, tables), seed, data, tables)
        about = partial(describe_model, self, self.source, task.schema, seed, tables)
        return SeriesTrial(esn, task, self.directions, about)

    def trial_like(self, other: Trial[Any], seed: TrialSeed, tables: Tables) -> Trial[Any]:
        like = cast("SeriesTrial", other)
        # A subclass may build its trials differently, or have scale fields that change the data.
        if (
            type(self).trial is not SeriesExperiment.trial
            or _task_of(self, tables) is not like.task
        ):
            return self.trial(seed, tables)
        reservoir, features = sized(self.reservoir_in_use, tables), like.esn.settings.features
        about = partial(describe_model, self, self.source, like.schema, seed, tables)
        return like.rescaled(EsnSettings(reservoir, self.sal, self.readout, features), about)

    def _data(self, task: Task, seed: TrialSeed, tables: Tables) -> SupervisedData:
        is_field = self.reservoir_in_use.local is not None
        return task.data(seed, partial(self.signals, seed, tables), self.normalize, is_field)


def _task_key(experiment: SeriesExperiment, tables: Tables) -> tuple[Hashable, ...]:
    """Return a task's cache key. Of the model it covers only the size, which may set the delays."""
    own = [value for name, value in vars(experiment).items() if name not in _MODEL_FIELDS]
    reservoir, ngrc = experiment.reservoir, experiment.ngrc
    network = reservoir and (reservoir.units, reservoir.layers, reservoir.weights)
    return network, ngrc and (ngrc.delays, ngrc.spacing), *own, *tables


@cached(LRUCache(256), _task_key, Lock())
def _task_of(experiment: SeriesExperiment, tables: Tables) -> Task:
    schema = experiment.data_schema(tables)._replace(extra_metrics=experiment.extra_metrics)
    key = f"{experiment.model_dump_json(exclude=_MODEL_FIELDS)} {schema.target_names}"
    sizes = (experiment.train_steps, experiment.validation_steps, experiment.test_steps)
    hold_out = experiment.source.hold_out if experiment.source else "time"
    task = Task.of(key, schema, experiment.washout, sizes, hold_out)
    if schema.categories:
        return task.with_trained_categories(experiment.signals(TrialSeed(0), tables, "", 0))
    return task


on_change.append(_task_of.cache_clear)
data_caches.append(_task_of.cache_clear)
