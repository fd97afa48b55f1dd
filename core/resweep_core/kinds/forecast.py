"""The `forecast` kind: a series' own future, by the direct or the recursive method."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from resweep_core.caching import shared_value
from resweep_core.datasets.dataset import Dataset
from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.splits import PARTS
from resweep_core.datasets.supervised import Signals
from resweep_core.errors import InputError
from resweep_core.io.table import Tables
from resweep_core.kinds.base import Budget, Plan, Trial
from resweep_core.kinds.direct.space import AUTO_SPACE, BUDGET, ONE_LEAD_BUDGET, ONE_LEAD_SPACE
from resweep_core.kinds.direct.task import DirectTask
from resweep_core.kinds.series import free_run_space
from resweep_core.kinds.series.description import describe_choice, describe_model
from resweep_core.kinds.series.experiment import ERROR_METRICS, NGRC_SPACE, SPLIT_FIELDS
from resweep_core.kinds.series.sourced import Chosen, Columns, SourcedExperiment
from resweep_core.models.direct.history import Roles
from resweep_core.models.direct.settings import (
    DEFAULT_REGULARIZATION,
    MAX_FORECAST_STEPS,
    RECURSIVE_ONLY,
    ForecasterSettings,
    MemberSettings,
    Season,
)
from resweep_core.models.esn.settings import NETWORK_METRICS
from resweep_core.randomness import TrialSeed
from resweep_core.terms import Direction

Seasons = Annotated[
    tuple[Season, ...],
    Field(max_length=8),
    BeforeValidator(lambda value: (value,) if isinstance(value, int | float) else value),
]

_DIRECT_METRICS: dict[str, Direction] = {
    **dict.fromkeys(("mase", "smape", "wape", "bias"), "min"),
    "coverage": "max",
}
_FREE_RUN_METRICS: dict[str, Direction] = {"valid_time": "max", "valid_to_end": "max"}
_RECURSIVE_FIELDS = (
    "sal",
    "washout",
    "normalize",
    "readout.method",
    "readout.intercept",
    "readout.features",
    "readout.input_noise",
    "ngrc",
    *(f"reservoir.{name}" for name in RECURSIVE_ONLY),
)
_GENERATED_SIZES = (5000, 2000, 2000)


class Forecast(SourcedExperiment):
    """Forecasts the `columns`. The `direct` method has a readout for each step ahead, takes many
    series and known inputs, and gives intervals. The `recursive` method trains one readout for
    `horizon` steps ahead, by ridge or FORCE, and can run on its own output."""

    metrics = {**ERROR_METRICS, **_FREE_RUN_METRICS, **_DIRECT_METRICS}  # noqa: RUF012
    task_fields = SPLIT_FIELDS.union(
        ("data", "columns", "steps", "horizon", "free_run", "valid_error", "method")
    )

    kind: Literal["forecast"]
    columns: Columns | None = None
    """The columns to forecast, by header or by position from 0. By default all measurements."""
    inputs: Columns | None = None
    """Further columns that the model sees up to the present, but does not forecast."""
    known: Columns | None = None
    """Further columns that are known in advance, and are used at the step that they are for."""
    steps: Annotated[int, Field(ge=1, le=MAX_FORECAST_STEPS)] | None = None
    """Forecast and score steps 1 to this. For `direct`, the default depends on the season."""
    horizon: Annotated[int, Field(ge=1, le=100_000)] | None = None
    """Score only this many steps ahead, in place of `steps`. For `recursive`, 1 by default."""
    season: Seasons | None = None
    """The periods of the seasons, in steps. By default from the dates, or else from the data."""
    free_run: Annotated[int, Field(ge=0, le=1_000_000)] = 0
    """Steps to run on its own output, which gives `valid_time`. Further inputs stay true."""
    valid_error: Annotated[float, Field(gt=0, le=1e6)] = 0.3
    """The error, in training standard deviations, at which a free run stops being valid."""
    method: Literal["direct", "recursive"] | None = None
    """By default `direct` with `steps`, `known` or `season`, and otherwise `recursive`."""
    forecaster: ForecasterSettings = ForecasterSettings()
    members: Annotated[tuple[MemberSettings, ...], Field(min_length=1, max_length=100)] | None = (
        None
    )
    """Direct forecasters to average, in place of `forecaster`, `reservoir` and `readout`."""

    _size: float = PrivateAttr(1.0)
    """The share of the series that a direct forecaster is given."""

    @model_validator(mode="after")
    def _fields_suit_the_method(self) -> Self:
        if self.steps and self.horizon:
            raise InputError("scores steps 1 to N, and horizon only one: give one of them", "steps")
        if self.free_run and self.horizon not in (None, 1):
            raise ValueError("free_run feeds each output back as the next input: horizon must be 1")
        if self.is_direct and (self.horizon or 0) > MAX_FORECAST_STEPS:
            raise InputError(f"may be at most {MAX_FORECAST_STEPS:,}", "horizon")
        given = {
            "free_run": self.free_run,
            "sal": self.sal,
            "readout.method": self.readout.method != "ridge",
            "ngrc": self.ngrc,
            "readout.input_noise": self.readout.input_noise,
            "readout.features": self.readout.features != ("state",),
            **{f"reservoir.{name}": getattr(self.reservoir, name, None) for name in RECURSIVE_ONLY},
        }
        if not self.is_direct:
            given = {name: getattr(self, name) for name in ("steps", "known", "season", "members")}
        for path in filter(given.get, given):
            raise InputError(self._other_method, path)
        return self

    @property
    def is_direct(self) -> bool:
        if self.method:
            return self.method == "direct"
        return bool(self.steps or self.known or self.members) or self.season is not None

    @property
    def _other_method(self) -> str:
        if self.is_direct:
            return "belongs to the recursive method, which takes horizon in place of steps"
        if self.free_run:
            return "belongs to the direct method, and a free run uses the recursive one"
        return "belongs to the direct method, which takes steps"

    @property
    def default_objective(self) -> str:
        return "mase" if self.is_direct else "valid_time" if self.free_run else "nmse"

    def ignored_fields(self) -> dict[str, str]:
        other = _RECURSIVE_FIELDS if self.is_direct else ("forecaster",)
        ignored = super().ignored_fields() | dict.fromkeys(other, f"it {self._other_method}")
        if not self.free_run:
            ignored["valid_error"] = "it is used only with free_run"
        if self.members:
            ignored |= dict.fromkeys(("forecaster", "reservoir", "readout"), "members are given")
        return ignored

    def implied_fields(self, tables: Tables) -> dict[str, object]:
        columns = {"columns": self.data_schema(tables).target_names}
        if not self.is_direct:
            return super().implied_fields(tables) | columns | {"method": "recursive", "horizon": 1}
        task = self._direct_task(TrialSeed(0), tables)
        return {
            **columns,
            **{name: task.split.sizes[name] for name in PARTS},
            **(self.reservoir.implied_fields() if self.reservoir else {}),
            **self._implied_data_fields(tables),
            "method": "direct",
            "steps": None if self.horizon else task.forecast.steps,
            "season": task.forecast.seasons,
            "readout.regularization": DEFAULT_REGULARIZATION,
        }

    def absent_metrics(self) -> dict[str, str]:
        absent = dict.fromkeys(
            () if self.free_run else _FREE_RUN_METRICS, "it is measured only with free_run"
        )
        other = NETWORK_METRICS if self.is_direct else _DIRECT_METRICS
        absent |= dict.fromkeys(other, f"it {self._other_method}")
        return {"coverage": "it is measured only on the test part"} | absent

    def budget(self) -> Budget:
        if self.free_run and self.reservoir_in_use.local:
            return free_run_space.FIELD_BUDGET
        if not self.is_direct:
            return Budget() if self.free_run else super().budget()
        return ONE_LEAD_BUDGET if self.horizon else BUDGET

    @classmethod
    def average_of(cls, experiments: Sequence[Self]) -> dict[str, Any]:
        members = [member for each in experiments for member in each._members]
        return {"members": [member.model_dump(mode="json") for member in members]}

    def auto_space(self) -> dict[str, dict[str, Any]]:
        if not self.is_direct:
            return super().auto_space()
        return ONE_LEAD_SPACE if self.horizon else AUTO_SPACE

    def open_fields(self) -> tuple[str, ...]:
        # A search of the penalty costs one fit for each candidate, and a choice inside it many.
        is_open = self.is_direct and self.readout.regularization == "auto"
        return ("readout.regularization",) * is_open

    def batch_key(self) -> Hashable:
        return None if self.is_direct else super().batch_key()

    def describe_data(self, tables: Tables) -> dict[str, Any] | None:
        if not (self.is_direct and self.data.dataset):
            return super().describe_data(tables)
        task = self._direct_task(TrialSeed(0), tables)
        task.check_parts(task.schema.target_names)
        return describe_choice(self.data, task.schema, task.split, tables)

    def plan(self, tables: Tables) -> Plan:
        if not self.is_direct:
            return super().plan(tables)
        task = self._direct_task(TrialSeed(0), tables)
        return self._sized(task).plan(self._members, max(1, int(task.split.ends[:, 0].sum())))

    def at_size(self, size: float) -> Self:
        if not self.is_direct:
            return super().at_size(size)
        smaller = self.model_copy()
        smaller._size = size
        return smaller

    def _sized(self, task: DirectTask) -> DirectTask:
        if self._size == 1:
            return task
        return shared_value((task, self._size), partial(task.at_size, self._size))

    def trial(self, seed: TrialSeed, tables: Tables) -> Trial[Any]:
        if not self.is_direct:
            return super().trial(seed, tables)
        from resweep_core.kinds.direct.trial import DirectTrial

        task = self._sized(self._direct_task(seed, tables))
        about = partial(describe_model, self, self.data, task.schema, seed, tables)
        return DirectTrial(task, self._members, seed, about, self.extra_metrics)

    @property
    def _members(self) -> Sequence[MemberSettings]:
        given = self.readout.regularization
        penalty = DEFAULT_REGULARIZATION if given is None else given
        return self.members or [
            MemberSettings(
                forecaster=self.forecaster, reservoir=self.reservoir, regularization=penalty
            )
        ]

    def _direct_task(self, seed: TrialSeed, tables: Tables) -> DirectTask:
        sizes: tuple[int | None, ...] = (self.train_steps, self.validation_steps, self.test_steps)

        def build() -> DirectTask:
            schema, own_sizes = self.data_schema(tables), sizes
            if not schema.dataset:
                own_sizes = tuple(
                    given or usual for given, usual in zip(sizes, _GENERATED_SIZES, strict=True)
                )
            values = self.values(
                schema.input_names, seed, tables, "data", sum(filter(None, own_sizes))
            )
            dataset = replace(
                schema.dataset or Dataset((), values), names=schema.input_names, values=values
            )
            targets, known = len(schema.target_names), len(self._further(tables, "known").names)
            roles = Roles(targets, len(schema.input_names) - targets - known, known)
            return DirectTask.of(
                dataset,
                schema,
                roles,
                self.steps,
                self.horizon,
                self.season,
                own_sizes,
                self.data.hold_out,
            )

        asked = (
            self.data,
            self.columns,
            self.inputs,
            self.known,
            self.steps,
            self.horizon,
            self.season,
        )
        return shared_value((asked, sizes, *tables, self.data.system and seed), build)

    def _further(self, tables: Tables, field: str, taken: Sequence[str] = ()) -> Chosen:
        return self.choose(tables, field, taken) if getattr(self, field) else Chosen(())

    def data_schema(self, tables: Tables) -> DataSchema:
        inputs = self._further(tables, "inputs")
        known = self._further(tables, "known", taken=inputs.names)
        further = Chosen(
            inputs.names + known.names, categories={**inputs.categories, **known.categories}
        )
        columns = self.choose(tables, "columns", taken=further.names)
        return DataSchema(
            columns.names + further.names,
            columns.names,
            columns.dataset,
            horizon=self.horizon or 1,
            memory=self.horizon or 1,
            free_run=self.free_run,
            valid_error=self.valid_error,
            dt=self.data.dt_in_use,
            lyapunov=self.data.lyapunov_in_use,
            notes=columns.notes,
            categories=further.categories,
        )

    def signals(self, seed: TrialSeed, tables: Tables, stream: str, steps: int) -> Signals:
        """Rows follow the targets, so that no part's target lies in the next part.

        A further `horizon` rows at the end take in the last inputs, and predict past the data.
        """
        schema, horizon = self.data_schema(tables), self.horizon or 1
        values = self.values(schema.input_names, seed, tables, stream, steps)
        gap = np.full((horizon, values.shape[1]), np.nan)
        inputs = np.vstack([gap, values])
        targets = np.vstack([values, gap])[:, : len(schema.target_names)]
        for start in schema.dataset.starts if schema.dataset else (0,):
            inputs[start : start + horizon] = targets[start : start + horizon] = np.nan
        return Signals(inputs, targets)

    def auto_ranges(self) -> dict[str, dict[str, Any]]:
        if not self.free_run:
            return {}
        if self.reservoir_in_use.local:
            return free_run_space.FIELD
        space = free_run_space.RANGES | (free_run_space.NOISELESS if self.data.system else {})
        if "ngrc" in self.model_fields_set or self.sal or self.readout.recurrent_rate:
            return space
        # A reservoir that the spec describes is part of every candidate.
        is_optional = "reservoir" not in self.model_fields_set
        return space | NGRC_SPACE | (free_run_space.WITH_OR_WITHOUT_UNITS if is_optional else {})
