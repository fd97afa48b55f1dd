"""Drawing a network's weights.

One matrix holds them all. Its sources are the rates, the inputs, the outputs that are fed back,
and a constant. It is drawn at unit scale, and a candidate's scales multiply the sources instead,
so that all candidates of one seed share it.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, hstack

from resweep_core.arrays import Floats
from resweep_core.caching import shared_value
from resweep_core.errors import InputError
from resweep_core.kernels.sparse import Wiring, wire
from resweep_core.models.esn.radius import spectral_radius
from resweep_core.models.esn.settings import Connectivity, Reservoir
from resweep_core.randomness import TrialSeed


@dataclass(frozen=True)
class Network:
    """The weights of one network. `kernels.reservoir` has the equation that they are used in."""

    settings: Reservoir
    inputs: int
    feedback: int
    wiring: Wiring
    gains: Floats
    time_step: float = 1.0

    @property
    def units(self) -> int:
        return self.settings.units

    def matrix(self) -> csr_array:
        """The weights from every source, before the gains."""
        return self.wiring.matrix(self.units, self.gains.size - 1)

    def scaled_weights(self) -> Floats:
        """The slots' weights with the gains in them: where learning starts."""
        return self.wiring.weights * self.gains[self.wiring.sources]

    def with_weights(self, weights: Floats) -> "Network":
        """The same connections with weights that already hold their scale."""
        wiring = self.wiring._replace(weights=weights)
        return replace(self, wiring=wiring, gains=np.ones_like(self.gains))

    def measure_radius(self) -> float:
        return float(self.gains[0]) * spectral_radius(self.wiring.matrix(self.units, self.units))


@dataclass
class _Draw:
    recurrent: csr_array
    wiring: Wiring
    is_ring: bool

    @property
    def nbytes(self) -> int:
        return 2 * self.wiring.nbytes

    @cached_property
    def radius(self) -> float:
        return 1.0 if self.is_ring else spectral_radius(self.recurrent)


def draw_network(
    settings: Connectivity, seed: TrialSeed, inputs: int, feedback: int = 0, time_step: float = 1.0
) -> Network:
    """Draw the network of a seed, with `feedback` outputs fed back into it."""
    draw = _draw(settings, seed, inputs, feedback)
    scaled_by, scale = settings.scaling
    if scaled_by == "spectral_radius" and scale > 0:
        if draw.radius == 0:
            raise InputError(
                "this seed's matrix has no cycle, so its spectral radius is 0 at any scale; "
                "raise the density or the units, or use a ring",
                "reservoir.density",
            )
        scale /= draw.radius
    units, complete = settings.units, settings.as_reservoir()
    gains = np.full(units + inputs + feedback + 2, complete.feedback_scale)
    gains[:units] = scale
    gains[units : units + inputs] = settings.input_scale
    gains[-2] = settings.bias_scale
    return Network(complete, inputs, feedback, draw.wiring, gains, time_step)


def drawn_radius(settings: Connectivity, seed: TrialSeed, network: Network) -> float:
    """The spectral radius before any learning, with no solve of its own."""
    scaled_by, scale = settings.scaling
    if scaled_by == "spectral_radius":
        return scale
    return scale * _draw(settings, seed, network.inputs, network.feedback).radius


def uniform_weights(seed: TrialSeed, path: str, units: int, signals: int) -> Floats:
    """[units, signals] on ±1. A further signal leaves the weights of the others as they were."""
    return seed.stream(path).uniform(-1, 1, (signals, units)).T


def _draw(settings: Connectivity, seed: TrialSeed, inputs: int, feedback: int) -> _Draw:
    units, is_ring = settings.units, settings.topology == "ring"

    def build() -> _Draw:
        recurrent = _ring(units) if is_ring else _random(units, settings.density, seed)
        paths = {"input weights": inputs, "feedback weights": feedback, "bias": 1}
        dense = np.hstack([uniform_weights(seed, path, units, n) for path, n in paths.items()])
        return _Draw(recurrent, wire(hstack([recurrent, csr_array(dense)], "csr")), is_ring)

    return shared_value(("network", seed, settings.structure(), inputs, feedback), build)


def _ring(units: int) -> csr_array:
    previous = (np.arange(units) - 1) % units
    return csr_array((np.ones(units), previous, np.arange(units + 1)), shape=(units, units))


def _random(units: int, density: float, seed: TrialSeed) -> csr_array:
    """Each entry exists with probability `density`, and is then N(0, 1 / (density × units))."""
    rng = seed.stream("connections")
    # Drawing the gaps between entries costs their number, not the square of the units.
    expected = density * units**2
    gaps = rng.geometric(density, int(expected + 10 * math.sqrt(expected) + 20))
    places = np.cumsum(np.minimum(gaps, units**2 + 1)) - 1
    places = places[places < units**2]
    weights = seed.stream("recurrent weights").standard_normal(places.size)
    starts = np.searchsorted(places, np.arange(units + 1) * units)
    entries = (weights / math.sqrt(density * units), places % units, starts)
    return csr_array(entries, shape=(units, units))
