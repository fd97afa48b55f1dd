"""Running test episodes in batches of eight, and measuring their consistency."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.inputs import InputBlock
from resweep_core.kernels.noise import fill_with_noise
from resweep_core.kernels.pattern import add_rates
from resweep_core.kernels.reservoir import feature_buffer, run
from resweep_core.kinds.pattern.schedule import Episode
from resweep_core.models.esn.lanes import side_by_side
from resweep_core.models.esn.network import Network
from resweep_core.terms import Metrics

SIDE_BY_SIDE = 8
_CHUNK = 8
"""The steps run before the rates are summed: few enough for the rates to stay in the CPU cache."""


def fresh_activity(rng: np.random.Generator, readout: Floats) -> Floats:
    potentials = rng.standard_normal(readout.shape[1])
    rates = np.tanh(potentials)
    return np.concatenate([potentials, rates, readout @ rates])


def drive_noise(variance: float, time_step: float) -> float:
    """Return the sd of a drive that adds a variance of 0.1 × `variance` × h to the potential."""
    return math.sqrt(0.1 * variance / time_step)


@dataclass(frozen=True)
class PatternGenerator:
    """A trained network with frozen weights, and the inputs of its test episode."""

    network: Network
    readout: Floats
    block: InputBlock
    noise_var: float

    def run_episodes(
        self, rng: np.random.Generator, count: int
    ) -> Iterator[tuple[slice, Floats, Floats]]:
        """Run up to eight episodes, yielding chunks of steps, rates [count, T, units], outputs."""
        activities = [fresh_activity(rng, self.readout) for _ in range(count)]
        lanes = side_by_side([self.network] * count, activities)
        readouts = np.array([self.readout] * count)
        rates = feature_buffer(lanes, _CHUNK, self.network.units)
        outputs = np.empty((count, _CHUNK, len(self.readout)))
        sd = drive_noise(self.noise_var, self.network.time_step)
        noise = np.empty((_CHUNK if sd else 0, lanes.rates.size))
        flags, inputs, teacher, _ = self.block
        for first in range(0, len(flags), _CHUNK):
            steps = slice(first, min(first + _CHUNK, len(flags)))
            if sd:
                fill_with_noise(rng, sd, noise)
            run(
                lanes,
                InputBlock(flags[steps], inputs[steps], teacher[steps], noise),
                readouts,
                rates,
                outputs,
            )
            yield steps, rates, outputs[:, : steps.stop - first]


@dataclass
class Ensemble:
    """Sums over the episodes so far, for each step."""

    sums: Floats
    """[steps, units]: the sum of the rates."""
    squares: Floats
    """[steps]: the sum of the squared rates, over the units too."""
    errors: list[float] = field(default_factory=list)

    @classmethod
    def empty(cls, steps: int, units: int) -> "Ensemble":
        return cls(np.zeros((steps, units)), np.zeros(steps))

    def add(
        self, generator: PatternGenerator, episode: Episode, rng: np.random.Generator, count: int
    ) -> None:
        outputs = np.empty((count, *episode.targets.shape))
        for steps, rates, chunk in generator.run_episodes(rng, count):
            add_rates(rates, self.sums[steps], self.squares[steps])
            outputs[:, steps] = chunk
        residuals = (outputs - episode.targets)[:, episode.scored]
        self.errors += np.sqrt(np.mean(residuals**2, axis=(1, 2))).tolist()

    def metrics(self, episode: Episode, time_step: float, sync_threshold: float) -> Metrics:
        count, units = len(self.errors), self.sums.shape[1]
        scatter = self.squares - np.einsum("ij,ij->i", self.sums, self.sums) / count
        variance = np.maximum(scatter, 0) / (units * (count - 1))
        consistency = 1 - variance / np.maximum(self.squares / (units * count), 1e-12)
        distance = np.sqrt(variance)
        together = np.flatnonzero(distance[episode.cue : episode.scored.stop] <= sync_threshold)
        return {
            "error": float(np.mean(self.errors)),
            "error_sem": float(np.std(self.errors, ddof=1)) / math.sqrt(count),
            "consistency": consistency[episode.scored].mean(),
            "consistency_before": consistency[episode.cue - 1] if episode.cue else None,
            "consistency_after": consistency[-1],
            "sync_error": distance[episode.scored].mean(),
            "convergence_time": time_step * (together[0] + 1) if together.size else None,
        }
