"""The ways to draw a recurrent matrix, which a spec chooses by name."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.registry import Registry

Stream = Callable[[str], np.random.Generator]
"""Returns the trial's random generator of that name. Each name gives other numbers."""
_Entries = tuple[Floats, tuple[Integers, Integers]]

_REWIRED_SHARE = 0.1


class Topology(NamedTuple):
    """A family of recurrent matrices.

    `draw(units, density, stream)` returns a matrix [to, from] in any form that SciPy's `csr_array`
    takes: dense, sparse, or (weights, (rows, columns)). All its randomness must come from
    `stream`. `gain` multiplies the matrix, so its spectral radius is best about 1.
    """

    draw: Callable[[int, float, Stream], Any]
    connections: Callable[[int], float] | None = None
    """The number of connections for a given number of units, if `density` has no effect on it."""
    radius: float | None = None
    """The spectral radius, if it is always the same. If that is 0, `spectral_radius` multiplies
    the matrix as `gain` does."""


def _random(units: int, density: float, stream: Stream) -> _Entries:
    """Each entry exists with probability `density`, and is then N(0, 1 / (density × units))."""
    # Drawing the gaps between entries takes time linear in the entries, not in units².
    expected = density * units**2
    gaps = stream("connections").geometric(density, int(expected + 10 * math.sqrt(expected) + 20))
    places = np.cumsum(np.minimum(gaps, units**2 + 1)) - 1
    places = places[places < units**2]
    weights = stream("recurrent weights").standard_normal(places.size)
    return weights / math.sqrt(density * units), np.divmod(places, units)


def _ring(units: int, density: float, stream: Stream) -> _Entries:
    return np.ones(units), (np.arange(units), (np.arange(units) - 1) % units)


def _line(units: int, density: float, stream: Stream) -> _Entries:
    return np.ones(units - 1), (np.arange(1, units), np.arange(units - 1))


def _small_world(units: int, density: float, stream: Stream) -> _Entries:
    """Connect each unit to its nearest ones on a ring, and rewire a tenth of the connections.

    This is a directed form of the graph of Watts and Strogatz (1998).
    """
    neighbours, rng = max(1, round(density * units / 2)), stream("connections")
    rows = np.arange(units).repeat(2 * neighbours)
    columns = (rows + np.tile(np.r_[-neighbours:0, 1 : neighbours + 1], units)) % units
    is_rewired = rng.random(rows.size) < _REWIRED_SHARE
    columns[is_rewired] = rng.integers(units, size=is_rewired.sum())
    weights = stream("recurrent weights").standard_normal(rows.size)
    return weights / math.sqrt(2 * neighbours), (rows, columns)


def _orthogonal(units: int, density: float, stream: Stream) -> Floats:
    """Draw a uniformly distributed orthogonal matrix, by QR with fixed signs (Mezzadri 2007)."""
    basis, triangle = np.linalg.qr(stream("recurrent weights").standard_normal((units, units)))
    return np.asarray(basis * np.sign(triangle.diagonal()))


TOPOLOGIES: Registry[Topology] = Registry("topologies")

RANDOM = Topology(_random)
RING = Topology(_ring, lambda units: units, radius=1.0)
LINE = Topology(_line, lambda units: units - 1, radius=0.0)
SMALL_WORLD = Topology(_small_world)
ORTHOGONAL = Topology(_orthogonal, lambda units: units**2, radius=1.0)
