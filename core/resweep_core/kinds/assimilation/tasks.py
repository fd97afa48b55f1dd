"""What a filter is asked to track: a simulated system, or a user's observations."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.caching import shared_value
from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.splits import Split
from resweep_core.datasets.supervised import Signals, SupervisedData, prepare
from resweep_core.datasets.twins import Twin
from resweep_core.errors import InputError
from resweep_core.models.filters.settings import MIN_VALUES
from resweep_core.randomness import TrialSeed
from resweep_core.terms import Part


class ObservationMask(NamedTuple):
    """The variables that a filter observes, and the chance that one of their values is missing."""

    observed: tuple[int, ...]
    missing: float

    def hide(self, values: Floats, rng: np.random.Generator) -> Floats:
        """Copy the values, with NaN in unobserved variables and in a random share of the rest."""
        shown = np.isin(np.arange(values.shape[1]), self.observed)
        return np.where(shown & (rng.random(values.shape) >= self.missing), values, np.nan)


class Simulation(NamedTuple):
    truth: Floats
    observations: Floats

    @property
    def nbytes(self) -> int:
        return 2 * self.truth.nbytes


@dataclass(frozen=True)
class TwinTask:
    twin: Twin
    cycles: int
    burn_in: int
    obs_var: float
    mask: ObservationMask

    def draw(self, seed: TrialSeed, part: Part) -> Simulation:
        """Simulate the truth and its observations, which are the same for every filter."""

        def build() -> Simulation:
            truth = self.twin.simulate(self.cycles, seed.stream(f"{part} truth"))
            noise = seed.stream(f"{part} observation noise").standard_normal(truth.shape)
            noisy = self.twin.observe(truth.T).T + math.sqrt(self.obs_var) * noise
            return Simulation(truth, self.mask.hide(noisy, seed.stream(f"{part} gaps")))

        return shared_value((self, seed, part), build)


@dataclass(frozen=True)
class Observations:
    """A user's series, standardised by its training part."""

    schema: DataSchema
    split: Split
    data: SupervisedData
    """The series as a task of forecasting one step. Its targets include the hidden values."""
    values: Floats
    """What the filter sees, row by row as in `data`."""

    @classmethod
    def of(cls, schema: DataSchema, split: Split, shown: Floats, is_field: bool) -> "Observations":
        """Keep all values in the training part, and only those of `shown` in the later parts."""
        assert schema.dataset
        values, rows = schema.dataset.values, split.layout().rows
        seen, training = shown.copy(), rows[: split.part_ends.train]
        seen[training] = values[training]
        earlier = np.roll(seen, 1, axis=0)
        earlier[list(schema.dataset.starts)] = np.nan
        signals = Signals(earlier, values)
        data = prepare(signals, split, True, schema.target_names, values.shape[1], is_field)
        counts = np.isfinite(data.targets[: data.ends.train]).sum(axis=0)
        if counts.min() < MIN_VALUES:
            raise InputError(
                f"the training part has {counts.min()} values of "
                f"{schema.target_names[counts.argmin()]!r}; a filter needs {MIN_VALUES}",
                "train_steps",
            )
        return cls(schema, split, data, data.target_scaling.apply(seen[rows]))

    @property
    def nbytes(self) -> int:
        return self.data.nbytes + self.values.nbytes
