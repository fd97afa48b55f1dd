"""Training a reservoir to stand in for a system's equations, from samples of its full state."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.datasets.supervised import Scaling, moments
from resweep_core.io.table import Tables
from resweep_core.kernels.ensemble import Coupling
from resweep_core.models.esn.lanes import at_rest
from resweep_core.models.esn.network import Network
from resweep_core.models.filters.em import EmLoop
from resweep_core.models.filters.reservoirs import (
    Forcing,
    ReservoirDynamics,
    covariance_root,
    draw_member_network,
    drive,
    with_forcing,
)
from resweep_core.models.filters.settings import SurrogateSettings, initial_state_count
from resweep_core.models.ridge import Ridge, needs_qr
from resweep_core.randomness import TrialSeed

_BLOCK = 1000
_TRANSIENT_STEPS = 1000


@dataclass(frozen=True)
class Surrogate:
    dynamics: ReservoirDynamics
    fit_error: float
    """The root mean square residual of one step, in physical units."""

    @property
    def nbytes(self) -> int:
        return self.dynamics.nbytes


def fit_surrogate(settings: SurrogateSettings, seed: TrialSeed, tables: Tables) -> Surrogate:
    """Train a reservoir to forecast the system one step ahead: by EM if the samples are noisy."""
    twin, skipped = settings.twin, math.ceil(_TRANSIENT_STEPS / settings.stride)
    samples = _samples(settings, seed, skipped)
    size, forcing = samples.shape[1], _forcing(settings, skipped)
    scaling = Scaling(samples.mean(axis=0), samples.std(axis=0))
    if settings.reservoir.local:
        scaling = moments(samples, size)
    scales = [settings.forcing_scale] * settings.forcing_inputs
    network = draw_member_network(settings.reservoir, settings.features, seed, tables, size, scales)
    if settings.data_noise_var:
        known_var = settings.data_noise_var / scaling.scale**2
        em = EmLoop(
            *(network, scaling.apply(samples), (0,), settings.washout, settings.regularization),
            *(known_var, seed, forcing, False),
        )
        dynamics = em.fit(settings.passes)[0]
        assert dynamics.noise_root is not None
        variances = np.sum(dynamics.noise_root**2, axis=1)
    else:
        dynamics, variances = _fit_ridge(settings, network, scaling.apply(samples), forcing)
    states = dynamics.initial_states[:, :size]
    states[:] = scaling.undo(states)
    dynamics = replace(
        dynamics,
        coupling=dynamics.coupling._replace(mean=scaling.mean, scale=scaling.scale),
        system=twin,
        forcing=_forcing(settings, 0),
        repeats=twin.steps // settings.stride,
    )
    return Surrogate(dynamics, math.sqrt(np.mean(variances * scaling.scale**2)))


def _samples(settings: SurrogateSettings, seed: TrialSeed, skipped: int) -> Floats:
    count = skipped + settings.washout + settings.train_steps + 1
    twin = replace(settings.twin, steps=settings.stride)
    samples = twin.simulate(count, seed.stream("training data"))[skipped:]
    noise = seed.stream("training noise").standard_normal(samples.shape)
    return samples + math.sqrt(settings.data_noise_var) * noise


def _forcing(settings: SurrogateSettings, skipped: int) -> Forcing | None:
    if not settings.forcing_inputs:
        return None
    return lambda steps: settings.twin.forcing((skipped + steps) * settings.stride)


def _fit_ridge(
    settings: SurrogateSettings, network: Network, samples: Floats, forcing: Forcing | None
) -> tuple[ReservoirDynamics, Floats]:
    """Fit to clean, standardised samples. Return the model and the variance of its residuals."""
    size, sites, count = samples.shape[1], network.shape.sites, network.shape.features + 1
    rows, own = settings.train_steps * sites, size // sites
    ar = float(bool(settings.reservoir.local or settings.features.ngrc))
    ridge = Ridge(count, own, needs_qr(settings.regularization, rows, count))
    targets = samples[1:] - ar * samples[:-1]
    for steps, features, _ in _blocks(network, samples, forcing, settings.washout, 0):
        ridge.add(features, targets[steps].reshape(-1, own))
    readout = ridge.solve(settings.regularization)

    covariance, initial = np.zeros((own, own)), []
    sampled = initial_state_count(sites)
    for steps, features, states in _blocks(network, samples, forcing, settings.washout, sampled):
        outputs, wanted = features @ readout.T, targets[steps].reshape(-1, own)
        covariance += (outputs - wanted).T @ (outputs - wanted) / rows
        following = outputs.reshape(-1, size) + ar * samples[steps]
        initial.append(np.hstack([following[: len(states)], states]))
    coupling = Coupling(np.zeros(size), np.ones(size), np.zeros(size), np.full(size, ar))
    noise_root = None if settings.twin.chaotic else covariance_root(covariance, sites)
    dynamics = ReservoirDynamics(network, coupling, readout, noise_root, np.vstack(initial))
    return dynamics, np.tile(covariance.diagonal(), sites)


def _blocks(
    network: Network, samples: Floats, forcing: Forcing | None, washout: int, sampled: int
) -> Iterator[tuple[slice, Floats, Floats]]:
    """Yield the steps after the washout in blocks, with their features [steps × sites, features].

    The network's states come too, for the first `sampled` of those steps.
    """
    activity, inputs = at_rest(network.size, 0), with_forcing(samples[:-1], forcing, 2)
    length = max(1, _BLOCK // network.shape.sites)
    for first in range(0, washout, length):
        drive(network, activity, inputs[first : min(first + length, washout)], np.arange(0))
    for first in range(washout, len(inputs), length):
        steps = slice(first, min(first + length, len(inputs)))
        wanted = np.arange(min(steps.stop, washout + sampled) - first)
        features, states = drive(network, activity, inputs[steps], wanted)
        yield steps, features.reshape(-1, features.shape[2]), states
