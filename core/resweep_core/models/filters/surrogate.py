"""Teaching a reservoir to stand in for a system's equations, from samples of its full state."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.datasets.twins import Twin
from resweep_core.kernels.ensemble import Coupling
from resweep_core.kernels.reservoir import at_rest, feature_buffer, record, side_by_side
from resweep_core.kernels.script import Script
from resweep_core.models.esn.network import Network, draw_network
from resweep_core.models.esn.settings import Connectivity
from resweep_core.models.filters.reservoirs import ReservoirForecast, covariance_root
from resweep_core.models.ridge import needs_factor, start_ridge
from resweep_core.randomness import TrialSeed

LIBRARY_ROWS = 5000
_BLOCK = 1000
_TRANSIENT_STEPS = 1000


@dataclass(frozen=True)
class Taught:
    forecast: ReservoirForecast
    fit_error: float
    """The root mean square residual of one step, in physical units."""

    @property
    def nbytes(self) -> int:
        return self.forecast.nbytes


@dataclass(frozen=True)
class Lesson:
    """All that the trained reservoir depends on: trials that differ in their filter share it."""

    twin: Twin
    seed: TrialSeed
    reservoir: Connectivity
    regularization: float
    washout: int
    train_steps: int
    stride: int
    data_noise_var: float

    def teach(self) -> Taught:
        samples = self._samples()
        mean, scale = samples.mean(axis=0), samples.std(axis=0)
        inputs, size = (samples - mean) / scale, mean.size
        network = draw_network(self.reservoir, self.seed, size)
        factored = needs_factor(self.regularization, self.train_steps, network.units + 1)
        ridge = start_ridge(network.units + 1, size, factored)
        for features, targets in self._blocks(network, inputs):
            ridge.add(features, targets)
        readout = ridge.solve(self.regularization)

        covariance = np.zeros((size, size))
        library: list[Floats] = []
        for features, targets in self._blocks(network, inputs):
            outputs = features @ readout.T
            covariance += (outputs - targets).T @ (outputs - targets) / self.train_steps
            if len(library) * _BLOCK < LIBRARY_ROWS:
                library.append(np.hstack([mean + scale * outputs, features[:, :-1]]))
        forecast = ReservoirForecast(
            network,
            Coupling(mean, scale, follow=np.zeros(size), carry=np.zeros(size)),
            readout,
            noise_root=None if self.twin.chaotic else covariance_root(covariance),
            library=np.vstack(library),
            prior=self.twin,
            repeats=self.twin.steps // self.stride,
        )
        return Taught(forecast, math.sqrt(np.mean(covariance.diagonal() * scale**2)))

    def _samples(self) -> Floats:
        skipped = math.ceil(_TRANSIENT_STEPS / self.stride)
        count = skipped + self.washout + self.train_steps + 1
        rng = self.seed.stream("training data")
        samples = replace(self.twin, steps=self.stride).simulate(count, rng)[skipped:]
        noise = self.seed.stream("training noise").standard_normal(samples.shape)
        return samples + math.sqrt(self.data_noise_var) * noise

    def _blocks(self, network: Network, inputs: Floats) -> Iterator[tuple[Floats, Floats]]:
        """The features after the washout, each with the next input as its target."""
        activity = at_rest(network.units, 0)
        for first in range(0, self.washout, _BLOCK):
            drive(network, activity, inputs[first : min(first + _BLOCK, self.washout)])
        for first in range(self.washout, len(inputs) - 1, _BLOCK):
            block = inputs[first : first + _BLOCK + 1]
            yield drive(network, activity, block[:-1]), block[1:]


def drive(network: Network, activity: Floats, inputs: Floats) -> Floats:
    """Move `activity` on through inputs[steps, variables]; return each step's rates and a 1."""
    lanes = side_by_side([network], [activity])
    features = feature_buffer(lanes, len(inputs), network.units + 1)
    record(lanes, Script(np.zeros(len(inputs), np.uint8), np.array(inputs, order="C")), features)
    activity[:] = lanes.activity[:, 0]
    rates: Floats = features[0]
    return rates
