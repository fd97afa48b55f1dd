"""The `memory_capacity` kind: how much of its past input a reservoir can reconstruct."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.supervised import Signals
from resweep_core.io.table import Tables
from resweep_core.kinds.base import Budget
from resweep_core.kinds.series.experiment import SPLIT_FIELDS, SeriesExperiment
from resweep_core.models.esn.settings import NETWORK_METRICS
from resweep_core.models.esn.shape import sized
from resweep_core.randomness import TrialSeed

_MAX_DELAY = 30_000


class MemoryCapacity(SeriesExperiment):
    """`capacity` sums, over the delays from 1, the squared correlation of the delayed input with
    its readout."""

    metrics = {"capacity": "max", **NETWORK_METRICS}  # noqa: RUF012
    task_fields = SPLIT_FIELDS | {"max_delay"}

    kind: Literal["memory_capacity"]
    max_delay: Annotated[int, Field(ge=1, le=_MAX_DELAY)] | None = None
    """The longest delay to recall. By default one and a half times the sum of the units and the
    earlier steps that `ngrc` reaches."""

    def _delays(self, tables: Tables) -> int:
        reservoir = sized(self.reservoir_in_use, tables)
        units = reservoir.units * reservoir.layers if self.reservoir else 0
        memory = units + self.features(horizon=0).depth - 1
        return self.max_delay or min(max(1, (3 * memory + 1) // 2), _MAX_DELAY)

    def implied_fields(self, tables: Tables) -> dict[str, object]:
        return super().implied_fields(tables) | {"max_delay": self._delays(tables)}

    def data_schema(self, tables: Tables) -> DataSchema:
        delays = self._delays(tables)
        names = tuple(f"delay {delay}" for delay in range(1, delays + 1))
        return DataSchema(("input",), names, memory=delays)

    def signals(self, seed: TrialSeed, tables: Tables, stream: str, steps: int) -> Signals:
        inputs, delays = seed.stream(stream).uniform(-1, 1, steps), self._delays(tables)
        padded = np.concatenate([np.full(delays, np.nan), inputs[:-1]])
        targets = sliding_window_view(padded, delays)[:, ::-1].copy()
        targets[:delays] = np.nan
        return Signals(inputs[:, None], targets)

    def budget(self) -> Budget:
        return Budget()

    def at_size(self, size: float) -> Self:
        """The best settings depend on the units, which also set the delays of the task."""
        return self

    def auto_ranges(self) -> dict[str, dict[str, Any]]:
        return {
            "reservoir.topology": {"values": ["random", "ring"]},
            "reservoir.spectral_radius": {"low": 0.7, "high": 1.0},
            "reservoir.input_scale": {"low": 1e-7, "high": 0.1, "log": True},
            "reservoir.bias_scale": {"low": 1e-7, "high": 0.1, "log": True},
            "reservoir.leak_rate": {},
            "readout.regularization": {"low": 1e-30, "high": 1e-6, "log": True},
        }
