"""The `narma` kind: the field's usual test of memory and nonlinearity."""

from typing import Annotated, Any, Literal

from pydantic import Field

from resweep_core.datasets.narma import narma
from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.supervised import Signals
from resweep_core.io.table import Tables
from resweep_core.kinds.series.experiment import ERROR_METRICS, SPLIT_FIELDS, SeriesExperiment
from resweep_core.randomness import TrialSeed


class Narma(SeriesExperiment):
    """The network sees the random input x[t] and is asked for the recurrence's y[t]."""

    metrics = ERROR_METRICS
    task_fields = SPLIT_FIELDS | {"order"}

    kind: Literal["narma"]
    order: Annotated[int, Field(ge=1, le=100)] = 10
    """How many steps back the recurrence reaches. Above 10 it is wrapped in a tanh."""

    def data_schema(self, tables: Tables) -> DataSchema:
        return DataSchema(("x",), ("y",))

    def signals(self, seed: TrialSeed, tables: Tables, stream: str, steps: int) -> Signals:
        inputs, outputs = narma(seed, stream, steps, self.order)
        return Signals(inputs[:, None], outputs[:, None])

    def auto_ranges(self) -> dict[str, dict[str, Any]]:
        return {
            "reservoir.spectral_radius": {"low": 0.5, "high": 1.6},
            "reservoir.input_scale": {"low": 1e-5, "high": 0.1, "log": True},
            "reservoir.bias_scale": {"low": 0.1, "high": 3, "log": True},
            "reservoir.leak_rate": {"low": 0.5, "high": 1},
        }
