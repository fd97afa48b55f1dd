"""An ensemble of copies of one trained reservoir, as a state-space model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.state_space import StateSpaceModel
from resweep_core.io.table import Tables
from resweep_core.kernels.ensemble import LANES, Coupling, advance_members
from resweep_core.kernels.inputs import FREE, InputBlock
from resweep_core.kernels.lanes import Lanes
from resweep_core.kernels.reservoir import feature_buffer, record
from resweep_core.models.esn.lanes import at_rest, side_by_side
from resweep_core.models.esn.network import Network, draw_network
from resweep_core.models.esn.settings import Reservoir
from resweep_core.models.features import FeatureSet
from resweep_core.models.filters.settings import carried_state
from resweep_core.randomness import TrialSeed

Forcing = Callable[[Integers], Floats]
"""Gives the known inputs [steps, inputs] for those steps of a reservoir, which count from 1."""


@dataclass(frozen=True)
class ReservoirDynamics(StateSpaceModel):
    """A reservoir in closed loop. After each of its steps, u ← a u + V r + c + noise.

    A member's rows are s, its `lag` earlier values, its level, and r. Every correction is a linear
    combination of members, so it keeps them all consistent, and smooths the earlier values.
    """

    network: Network
    coupling: Coupling
    readout: Floats
    """V and c, as [variables of a site, features + 1]."""
    noise_root: Floats | None
    """A square root of the covariance of the process noise."""
    initial_states: Floats
    """The states that members start from, as rows of s and r."""
    system: StateSpaceModel | None = None
    """The system that it stands in for, whose prior and observation operator it shares."""
    forcing: Forcing | None = None
    repeats: int = 1
    """How many steps of the reservoir make one cycle."""
    lag: int = 0

    @property
    def nbytes(self) -> int:
        return self.initial_states.nbytes + self.network.wiring.nbytes

    @property
    def variables(self) -> int:
        return self.coupling.mean.size

    @cached_property
    def state_rows(self) -> int:
        """The length of r in a member."""
        return int(self.initial_states.shape[1]) - self.variables

    @cached_property
    def _scratch(self) -> tuple[Lanes, InputBlock]:
        """The kernel's working memory, for which each thread needs its own copy of this object."""
        network, steps = self.network, self.repeats if self.noise_root is None else 1
        lanes = side_by_side([network] * LANES, [at_rest(network.size, self.variables)] * LANES)
        return lanes, InputBlock(np.full(steps, FREE, np.uint8), np.zeros((steps, network.inputs)))

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        size = self.variables
        if self.system is None:
            states = self.initial_states[rng.integers(len(self.initial_states), size=count)].T
        else:
            from scipy.spatial import KDTree

            prior = self.system.draw(count, rng)
            nearest = KDTree(self.initial_states[:, :size]).query(prior.T)[1]
            states = self.initial_states[nearest].T
            # In a field's many dimensions, all members would get the same distant sample.
            if self.network.settings.local:
                states[:size] = prior
        levels = np.tile(self.coupling.mean[:, None], count)
        return np.vstack([*[states[:size]] * (self.lag + 1), levels, states[size:]]).copy()

    def advance(self, members: Floats, cycle: int, rng: np.random.Generator) -> None:
        size = self.variables
        if self.lag:
            members[size : (self.lag + 1) * size] = members[: self.lag * size]
        lanes, block = self._scratch
        steps = len(block.flags)
        for done in range((cycle - 1) * self.repeats, cycle * self.repeats, steps):
            if self.forcing:
                block.inputs[:, size:] = self.forcing(np.arange(done + 1, done + 1 + steps))
            advance_members(lanes, block, self.coupling, self.readout, members, self.state_rows)
            if self.noise_root is not None:
                noise = self.noise_root @ rng.standard_normal((size, members.shape[1]))
                members[:size] += self.coupling.scale[:, None] * noise

    def observe(self, states: Floats) -> Floats:
        return self.system.observe(states) if self.system else states

    def diffuse_variables(self) -> list[int]:
        return [i for i, rate in enumerate(self.coupling.level_rate) if rate]

    def shift(self, members: Floats, variable: int, offset: float) -> None:
        members[variable : len(members) - self.state_rows : self.variables] += offset

    def lagged(self, members: Floats) -> Floats:
        """Return each member's smoothed value of s from `lag` cycles ago."""
        size = self.variables
        return members[self.lag * size : (self.lag + 1) * size]


def draw_member_network(
    settings: Reservoir,
    features: FeatureSet,
    seed: TrialSeed,
    tables: Tables,
    variables: int,
    forcing_scales: Sequence[float] = (),
) -> Network:
    """Draw a network whose inputs are the standardised variables, and then any known forcing."""
    inputs = variables + len(forcing_scales)
    extent = np.outer([-3.0, 3.0], np.ones(inputs)) if features.ngrc else None
    network = draw_network(
        settings, seed, inputs, features=features, outputs=variables, extent=extent, tables=tables
    )
    end = network.units + network.shape.inputs
    network.gains[end - len(forcing_scales) : end] = forcing_scales
    return network


def drive(
    network: Network, activity: Floats, inputs: Floats, sampled: Integers
) -> tuple[Floats, Floats]:
    """Run the network on inputs[steps, inputs] in open loop, and update `activity` in place.

    Returns the features [steps, sites, features + 1], of which the last is a 1, and the state that
    a member carries after each of the `sampled` steps.
    """
    lanes, shape = side_by_side([network], [activity]), network.shape
    features = feature_buffer(lanes, len(inputs), shape.features + 1)
    flags, inputs = np.zeros(len(inputs), np.uint8), np.array(inputs, order="C")
    rows = carried_state(network.settings, network.features, shape)
    states = np.empty((len(sampled), rows))
    # Without an architecture the features are the state, and one call is enough.
    stops = sampled + 1 if lanes.architecture and rows else ()
    for at, (first, stop) in enumerate(pairwise((0, *stops, len(inputs)))):
        block = InputBlock(flags[first:stop], inputs[first:stop])
        record(lanes, block, features[:, first * shape.sites : stop * shape.sites])
        states[at : at + 1] = lanes.rates[:rows]
    if not lanes.architecture:
        states = features[0, sampled, :-1]
    activity[:] = lanes.activity[:, 0]
    return features.reshape(len(inputs), shape.sites, shape.features + 1), states


def with_forcing(states: Floats, forcing: Forcing | None, first: int) -> Floats:
    """Join to each state the forcing of the step that leaves it. The first is step `first`."""
    if not forcing:
        return states
    return np.hstack([states, forcing(np.arange(first, first + len(states)))])


def covariance_root(covariance: Floats, sites: int) -> Floats:
    """Return a square root of the covariance of independent sites, given that of one.

    The covariance may be singular up to rounding.
    """
    variances, directions = np.linalg.eigh(covariance)
    root: Floats = np.kron(np.eye(sites), directions * np.sqrt(np.maximum(variances, 0)))
    return root
