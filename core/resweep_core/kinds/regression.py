"""The `regression` kind: from some columns of a series to others."""

from typing import Literal

from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.supervised import Signals
from resweep_core.io.table import Tables
from resweep_core.kinds.series.experiment import ERROR_METRICS, SPLIT_FIELDS
from resweep_core.kinds.series.sourced import Columns, SourcedExperiment
from resweep_core.randomness import TrialSeed


class Regression(SourcedExperiment):
    """The network sees the inputs up to a step and is asked for the targets at that step."""

    metrics = ERROR_METRICS
    task_fields = SPLIT_FIELDS | {"data", "targets"}

    kind: Literal["regression"]
    targets: Columns
    """The columns to predict, by header or by position from 0."""
    inputs: Columns | None = None
    """The columns to predict them from. By default all other measurements."""

    def implied_fields(self, tables: Tables) -> dict[str, object]:
        return super().implied_fields(tables) | {"inputs": self.data_schema(tables).input_names}

    def data_schema(self, tables: Tables) -> DataSchema:
        targets = self.choose(tables, "targets")
        inputs = self.choose(tables, "inputs", taken=targets.names)
        notes = inputs.notes + targets.notes
        return DataSchema(
            inputs.names, targets.names, targets.dataset, notes=notes, categories=inputs.categories
        )

    def signals(self, seed: TrialSeed, tables: Tables, stream: str, steps: int) -> Signals:
        inputs, targets = self.data_schema(tables)[:2]
        values = self.values(inputs + targets, seed, tables, stream, steps)
        return Signals(values[:, : len(inputs)], values[:, len(inputs) :])
