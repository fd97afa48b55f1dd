"""Training a reservoir to stand in for a system's equations, from samples of its full state."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.ensemble import Coupling
from resweep_core.kernels.inputs import InputBlock
from resweep_core.kernels.reservoir import feature_buffer, record
from resweep_core.models.esn.lanes import at_rest, side_by_side
from resweep_core.models.esn.network import Network, draw_network
from resweep_core.models.filters.reservoirs import ReservoirForecast, covariance_root
from resweep_core.models.filters.settings import SURROGATE_LIBRARY_ROWS, SurrogateSettings
from resweep_core.models.ridge import Ridge, needs_qr
from resweep_core.randomness import TrialSeed

_BLOCK = 1000
_TRANSIENT_STEPS = 1000


@dataclass(frozen=True)
class Surrogate:
    forecast: ReservoirForecast
    fit_error: float
    """The root mean square residual of one step, in physical units."""

    @property
    def nbytes(self) -> int:
        return self.forecast.nbytes


def fit_surrogate(settings: SurrogateSettings, seed: TrialSeed) -> Surrogate:
    """Train a reservoir to forecast the system one step ahead."""
    twin, samples = settings.twin, _samples(settings, seed)
    mean, scale = samples.mean(axis=0), samples.std(axis=0)
    inputs, size = (samples - mean) / scale, mean.size
    network = draw_network(settings.reservoir, seed, size)
    use_qr = needs_qr(settings.regularization, settings.train_steps, network.units + 1)
    ridge = Ridge(network.units + 1, size, use_qr)
    for features, targets in _blocks(network, inputs, settings.washout):
        ridge.add(features, targets)
    readout = ridge.solve(settings.regularization)

    covariance = np.zeros((size, size))
    library: list[Floats] = []
    for features, targets in _blocks(network, inputs, settings.washout):
        outputs = features @ readout.T
        covariance += (outputs - targets).T @ (outputs - targets) / settings.train_steps
        if len(library) * _BLOCK < SURROGATE_LIBRARY_ROWS:
            library.append(np.hstack([mean + scale * outputs, features[:, :-1]]))
    forecast = ReservoirForecast(
        network,
        Coupling(mean, scale, follow=np.zeros(size), carry=np.zeros(size)),
        readout,
        noise_root=None if twin.chaotic else covariance_root(covariance),
        library=np.vstack(library),
        prior=twin,
        repeats=twin.steps // settings.stride,
    )
    return Surrogate(forecast, math.sqrt(np.mean(covariance.diagonal() * scale**2)))


def _samples(settings: SurrogateSettings, seed: TrialSeed) -> Floats:
    skipped = math.ceil(_TRANSIENT_STEPS / settings.stride)
    count = skipped + settings.washout + settings.train_steps + 1
    twin = replace(settings.twin, steps=settings.stride)
    samples = twin.simulate(count, seed.stream("training data"))[skipped:]
    noise = seed.stream("training noise").standard_normal(samples.shape)
    return samples + math.sqrt(settings.data_noise_var) * noise


def _blocks(network: Network, inputs: Floats, washout: int) -> Iterator[tuple[Floats, Floats]]:
    """Yield the features after the washout, each with the next input as its target."""
    activity = at_rest(network.units, 0)
    for first in range(0, washout, _BLOCK):
        drive(network, activity, inputs[first : min(first + _BLOCK, washout)])
    for first in range(washout, len(inputs) - 1, _BLOCK):
        block = inputs[first : first + _BLOCK + 1]
        yield drive(network, activity, block[:-1]), block[1:]


def drive(network: Network, activity: Floats, inputs: Floats) -> Floats:
    """Move `activity` on through inputs[steps, variables]; return each step's rates and a 1."""
    lanes = side_by_side([network], [activity])
    features = feature_buffer(lanes, len(inputs), network.units + 1)
    record(
        lanes, InputBlock(np.zeros(len(inputs), np.uint8), np.array(inputs, order="C")), features
    )
    activity[:] = lanes.activity[:, 0]
    rates: Floats = features[0]
    return rates
