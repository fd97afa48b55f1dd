"""What a kind tells the shared machinery about its series."""

from typing import Any, NamedTuple

import numpy as np

from resweep_core.datasets.splits import PARTS, Split
from resweep_core.io.source import DataSource
from resweep_core.io.timing import Timing
from resweep_core.kinds.base import Experiment, Tables
from resweep_core.randomness import TrialSeed


class Outline(NamedTuple):
    """Known without generating or preparing any data."""

    input_names: tuple[str, ...]
    target_names: tuple[str, ...]
    lengths: tuple[int, ...] | None = None
    """Of a user's recordings; None where data is generated."""
    horizon: int = 0
    """Above 0, the first inputs are the targets themselves, this many steps earlier."""
    memory: int = 0
    """Rows at the start of a recording that can have no target; they add to the washout."""
    free_run: int = 0
    time_per_step: float = 1.0
    """In the unit of `valid_time`."""
    source: DataSource | None = None
    notes: tuple[str, ...] = ()

    def describe(self, split: Split, tables: Tables) -> dict[str, Any] | None:
        """What was read and chosen, if the data is a user's."""
        source = self.source
        if source is None or source.dataset is None:
            return None
        table = tables[source.dataset]
        series = source.select(tables, self.target_names).series
        timing = Timing.of(table, series)
        return table.describe(source.missing, source.real) | {
            "dataset": source.dataset,
            "timing": timing and timing._asdict(),
            "inputs": list(self.input_names),
            "targets": list(self.target_names),
            "split": dict(zip(("washout", *PARTS), np.diff((0, *split)).tolist(), strict=True)),
            "notes": list(dict.fromkeys((*table.notes, *self.notes))),
        }

    def about(self, experiment: Experiment, seed: TrialSeed) -> dict[str, Any]:
        """What an exported model says of itself."""
        return {
            "inputs": list(self.input_names),
            "outputs": list(self.target_names),
            "missing": list(self.source.missing) if self.source else [],
            "real": list(self.source.real) if self.source else [],
            "experiment": experiment.model_dump(mode="json"),
            "seed": seed.sweep,
            "trial": seed.trial,
        }
