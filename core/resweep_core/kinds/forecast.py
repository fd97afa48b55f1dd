"""The `forecast` kind: a series' own future, some steps ahead or running free."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.supervised import Signals
from resweep_core.io.table import Tables
from resweep_core.kinds.series.experiment import ERROR_METRICS, SPLIT_FIELDS
from resweep_core.kinds.series.sourced import Chosen, Columns, SourcedExperiment
from resweep_core.randomness import TrialSeed


class Forecast(SourcedExperiment):
    """The network sees the series up to a step and is asked for its value `horizon` steps on."""

    metrics = {**ERROR_METRICS, "valid_time": "max"}  # noqa: RUF012
    task_fields = SPLIT_FIELDS | {"data", "columns", "horizon", "free_run"}

    kind: Literal["forecast"]
    columns: Columns | None = None
    """The columns to forecast, by header or by position from 0. By default all measurements."""
    inputs: Columns | None = None
    """Further columns that the network sees but does not forecast."""
    horizon: Annotated[int, Field(ge=1, le=100_000)] = 1
    """How many steps ahead."""
    free_run: Annotated[int, Field(ge=0, le=1_000_000)] = 0
    """Steps to run on its own output, which gives `valid_time`. Further inputs stay true."""

    @model_validator(mode="after")
    def _free_run_steps_by_one(self) -> Self:
        if self.free_run and self.horizon != 1:
            raise ValueError("free_run feeds each output back as the next input: horizon must be 1")
        return self

    @property
    def default_objective(self) -> str:
        return "valid_time" if self.free_run else "nmse"

    def implied_fields(self, tables: Tables) -> dict[str, object]:
        return super().implied_fields(tables) | {"columns": self.data_schema(tables).target_names}

    def absent_metrics(self) -> dict[str, str]:
        return {} if self.free_run else {"valid_time": "it is measured only with free_run"}

    def data_schema(self, tables: Tables) -> DataSchema:
        further = self.choose(tables, "inputs") if self.inputs else Chosen(())
        columns = self.choose(tables, "columns", taken=further.names)
        return DataSchema(
            columns.names + further.names,
            columns.names,
            columns.dataset,
            horizon=self.horizon,
            memory=self.horizon,
            free_run=self.free_run,
            time_per_step=self.data.time_per_step,
            notes=columns.notes,
            categories=further.categories,
        )

    def signals(self, seed: TrialSeed, tables: Tables, stream: str, steps: int) -> Signals:
        """Rows follow the targets, so that no part's target lies in the next part.

        A further `horizon` rows at the end take in the last inputs, and predict past the data.
        """
        schema, horizon = self.data_schema(tables), self.horizon
        values = self.values(schema.input_names, seed, tables, stream, steps)
        gap = np.full((horizon, values.shape[1]), np.nan)
        inputs = np.vstack([gap, values])
        targets = np.vstack([values, gap])[:, : len(schema.target_names)]
        for start in schema.dataset.starts if schema.dataset else (0,):
            inputs[start : start + horizon] = targets[start : start + horizon] = np.nan
        return Signals(inputs, targets)

    def auto_ranges(self) -> dict[str, dict[str, Any]]:
        # Data with no noise rewards a nearly linear reservoir whose last digits are read out.
        # That shows most in a free run, which a user's file of simulated data may ask for too.
        if not self.free_run:
            return {}
        ranges: dict[str, dict[str, Any]] = {
            "reservoir.spectral_radius": {"low": 1e-4, "high": 1.5, "log": True},
            "readout.regularization": {"low": 1e-30, "high": 1e3, "log": True},
        }
        if self.data.system:
            ranges |= {
                "reservoir.input_scale": {"low": 0.01, "high": 1, "log": True},
                "reservoir.bias_scale": {"low": 0.1, "high": 3, "log": True},
                "reservoir.leak_rate": {},
                "readout.regularization": {"low": 1e-30, "high": 1e-6, "log": True},
            }
        return ranges
