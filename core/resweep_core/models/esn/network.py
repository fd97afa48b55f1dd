"""Drawing a network's weights.

One matrix holds all the weights. Its columns, or sources, are the rates, the inputs, the outputs
that are fed back, and a constant. It is drawn at unit scale, and a candidate's scales multiply the
sources instead, so that all candidates of one seed share it.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from types import MappingProxyType

import numpy as np
from scipy.sparse import block_diag, csr_array, hstack

from resweep_core.arrays import Floats
from resweep_core.caching import shared_value
from resweep_core.copying import copy_with
from resweep_core.errors import InputError
from resweep_core.io.table import Tables
from resweep_core.kernels.sparse import Wiring, wire
from resweep_core.models.esn.radius import spectral_radius, units_on_cycles
from resweep_core.models.esn.settings import Connectivity, Reservoir
from resweep_core.models.esn.shape import Shape, given_matrix, shape_of, sized
from resweep_core.models.esn.topologies import TOPOLOGIES
from resweep_core.models.features import RATES_ALONE, FeatureSet
from resweep_core.randomness import TrialSeed

_LAYER_INPUTS = 10
"""How many units of the layer below feed each unit."""
_DRAWS = 20
"""How often a matrix is drawn at most, in search of one that has a cycle."""


@dataclass  # Never changed, but not frozen, which would slow every trial's set-up.
class Network:
    """The weights of one network, and the features that it gives a readout.

    `kernels.reservoir` and `kernels.general` have the equations that the weights are used in.
    """

    settings: Reservoir
    inputs: int
    feedback: int
    """How many outputs are fed back into each site."""
    wiring: Wiring
    gains: Floats
    time_step: float = 1.0
    features: FeatureSet = RATES_ALONE
    outputs: int = 0
    """The outputs of all sites. Only a local network needs to know them."""
    extent: Floats | None = None
    """[2, inputs]: the least and the greatest value of each input, which polynomials need."""
    draw: "_Draw | None" = None
    """What all networks of its seed and structure share, if it was drawn and not loaded."""

    @cached_property
    def shape(self) -> Shape:
        return shape_of(self.settings, self.features, self.inputs, self.outputs)

    @property
    def units(self) -> int:
        """The units of one site, in all its layers."""
        return self.shape.units

    @property
    def size(self) -> int:
        """The length of its state, which is its units unless it has any `extensions`."""
        return self.shape.state

    def matrix(self) -> csr_array:
        """Return the weights from every source, without the gains."""
        return self.wiring.matrix(self.units, self.gains.size - 1)

    def scaled_weights(self) -> Floats:
        """Return the slots' weights times their gains, which is where learning starts."""
        return self.wiring.weights * self.gains[self.wiring.sources]

    def with_weights(self, weights: Floats) -> "Network":
        """Return the network with new weights, which already include the gains."""
        wiring = self.wiring._replace(weights=weights)
        return replace(self, wiring=wiring, gains=np.ones_like(self.gains))

    def rescaled(self, settings: Reservoir) -> "Network":
        """Return the network that `draw_network` gives for other settings of the same structure."""
        assert self.draw
        gains = _gains(settings, self.draw, self.shape, self.feedback)
        return copy_with(self, settings=settings, gains=gains)

    def drawn_radius(self) -> float | None:
        """Return the spectral radius before any learning. It is computed once for each seed."""
        if self.draw is None or not self.units:
            return None
        scaled_by, scale = self.settings.scaling
        return scale if self.draw.reaches_radius(scaled_by) else scale * self.draw.radius

    def measure_radius(self) -> float:
        return float(self.gains[0]) * spectral_radius(self.wiring.matrix(self.units, self.units))

    def dense_weights(self) -> dict[str, Floats]:
        """Return the weights of one site by name, each at its true scale."""
        ends = np.cumsum([self.units, self.shape.inputs, self.feedback])
        matrix = self.matrix().toarray()
        recurrent, inputs, feedback, bias = np.split(matrix * self.gains[:-1], ends, axis=1)
        weights = {
            "recurrent": recurrent,
            "input": inputs,
            "feedback": feedback,
            "bias": bias[:, 0],
        }
        if self.settings.layers > 1:
            layer = np.arange(self.units) // self.settings.units
            is_between = layer[:, None] != layer
            recurrent[is_between] = 0
            weights["layer"] = self.settings.layer_scale * matrix[:, : self.units] * is_between
        return weights


@dataclass
class _Draw:
    layers: list[csr_array]
    wiring: Wiring
    known_radius: float | None

    @property
    def nbytes(self) -> int:
        return 2 * self.wiring.nbytes

    @cached_property
    def radius(self) -> float:
        known = self.known_radius
        return max(map(spectral_radius, self.layers), default=0.0) if known is None else known

    def reaches_radius(self, scaled_by: str) -> bool:
        """Whether the field that scales the matrix is its spectral radius afterwards."""
        return scaled_by == "spectral_radius" and self.known_radius != 0


def draw_network(
    settings: Connectivity,
    seed: TrialSeed,
    inputs: int,
    feedback: int = 0,
    time_step: float = 1.0,
    *,
    features: FeatureSet = RATES_ALONE,
    outputs: int = 0,
    extent: Floats | None = None,
    tables: Tables = MappingProxyType({}),
) -> Network:
    """Draw the network of a seed, with `feedback` outputs fed back into it.

    A local network needs `outputs`, polynomials need `extent`, and a user's matrix needs `tables`.
    """
    complete = sized(settings.as_reservoir(), tables)
    shape = shape_of(complete, features, inputs, outputs)
    feedback //= shape.sites
    key = ("network", seed, complete.structure(), shape.units, shape.inputs, feedback)
    draw = shared_value(key, lambda: _draw(complete, seed, shape, feedback, tables))
    gains = _gains(complete, draw, shape, feedback)
    return Network(
        complete, inputs, feedback, draw.wiring, gains, time_step, features, outputs, extent, draw
    )


def _gains(settings: Reservoir, draw: _Draw, shape: Shape, feedback: int) -> Floats:
    scaled_by, scale = settings.scaling
    if scale and draw.reaches_radius(scaled_by):
        scale /= _nonzero(draw.radius, settings)
    gains = np.empty(shape.units + shape.inputs + feedback + 2)
    gains.fill(settings.feedback_scale)
    gains[: shape.units] = scale
    gains[shape.units : shape.units + shape.inputs] = settings.input_scale
    gains[-2] = settings.bias_scale
    return gains


def uniform_weights(seed: TrialSeed, path: str, units: int, signals: int) -> Floats:
    """Draw [units, signals] uniformly on ±1. Adding a signal does not change the others."""
    return seed.stream(path).uniform(-1, 1, (signals, units)).T


def _nonzero(radius: float, settings: Reservoir) -> float:
    if radius == 0 and settings.weights:
        message = "cannot be reached: all eigenvalues of the given matrix are 0"
        raise InputError(message, "reservoir.spectral_radius")
    if radius == 0:
        raise InputError(
            f"the matrix had no cycle in {_DRAWS} draws, so its spectral radius is 0 at any scale; "
            "raise the density or the units, or use a ring",
            "reservoir.density",
        )
    return radius


def _draw(
    settings: Reservoir, seed: TrialSeed, shape: Shape, feedback: int, tables: Tables
) -> _Draw:
    paths = {"input weights": shape.inputs, "feedback weights": feedback, "bias": 1}
    dense = np.hstack([uniform_weights(seed, path, shape.units, n) for path, n in paths.items()])
    if not shape.units:
        return _Draw([], wire(csr_array(dense)), 0.0)
    dense[settings.units :, :-1] = 0  # Only the first layer is given the inputs and the feedback.
    layers = [_recurrent(settings, seed, layer, tables) for layer in range(settings.layers)]
    radius = None if settings.weights else TOPOLOGIES[settings.topology].radius
    recurrent = layers[0]
    if len(layers) > 1:
        if radius is None and _needs_radius(settings):
            layers = [each / _nonzero(spectral_radius(each), settings) for each in layers]
            radius = 1.0
        recurrent = block_diag(layers, "csr") + _between_layers(settings.units, len(layers), seed)
    return _Draw(layers, wire(hstack([recurrent, csr_array(dense)], "csr"), len(layers)), radius)


def _needs_radius(settings: Reservoir) -> bool:
    return settings.scaling[0] == "spectral_radius" and settings.scaling[1] != 0


def _recurrent(settings: Reservoir, seed: TrialSeed, layer: int, tables: Tables) -> csr_array:
    """Draw a layer's matrix. Redraw it if it must be scaled to a radius but has no cycle."""
    if settings.weights:
        return csr_array(given_matrix(settings.weights, tables))
    matrix = _drawn_matrix(settings, seed, (layer,) if layer else ())
    if _needs_radius(settings) and TOPOLOGIES[settings.topology].radius is None:
        for attempt in range(1, _DRAWS):
            if units_on_cycles(matrix).any():
                break
            matrix = _drawn_matrix(settings, seed, (layer, attempt))
    return matrix


def _drawn_matrix(settings: Reservoir, seed: TrialSeed, position: tuple[int, ...]) -> csr_array:
    units, draw = settings.units, TOPOLOGIES[settings.topology].draw
    drawn = draw(units, settings.density, lambda name: seed.stream(name, *position))
    matrix = csr_array(drawn, shape=None if hasattr(drawn, "shape") else (units, units))
    if matrix.shape != (units, units):
        message = f"{settings.topology} drew a matrix of shape {matrix.shape} for {units} units"
        raise InputError(message, "reservoir.topology")
    if not np.isfinite(matrix.data).all():
        message = f"{settings.topology} drew a weight that is not finite"
        raise InputError(message, "reservoir.topology")
    return matrix.astype(np.float64)


def _between_layers(units: int, layers: int, seed: TrialSeed) -> csr_array:
    rng, count = seed.stream("layer weights"), min(units, _LAYER_INPUTS)
    rows = np.arange(units, layers * units).repeat(count)
    columns = (rows // units - 1) * units + rng.integers(units, size=rows.size)
    weights = rng.standard_normal(rows.size) / math.sqrt(count)
    return csr_array((weights, (rows, columns)), shape=(layers * units,) * 2)
