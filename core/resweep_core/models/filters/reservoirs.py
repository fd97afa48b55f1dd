"""An ensemble of copies of one trained reservoir, as a forecast model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.datasets.state_space import ForecastModel
from resweep_core.kernels.ensemble import LANES, Coupling, advance_members
from resweep_core.kernels.inputs import FREE, InputBlock
from resweep_core.kernels.lanes import Lanes
from resweep_core.models.esn.lanes import at_rest, side_by_side
from resweep_core.models.esn.network import Network


@dataclass(frozen=True)
class ReservoirForecast(ForecastModel):
    """After each step of the reservoir, u ← carry × u + V r + c; a cycle ends with noise on u.

    A member's rows are s, its `lag` earlier values, its level, and r. Every correction is a linear
    combination of members, so it keeps them all consistent, and smooths the earlier values.
    """

    network: Network
    coupling: Coupling
    readout: Floats
    """V and c, as [variables, units + 1]."""
    noise_root: Floats | None
    """A square root of the noise's covariance."""
    library: Floats
    """States to start from, as rows of s and r."""
    prior: ForecastModel | None = None
    """If given, members start from the states nearest to its draws."""
    repeats: int = 1
    """Steps of the reservoir in one cycle."""
    lag: int = 0

    @property
    def nbytes(self) -> int:
        return self.library.nbytes + self.network.wiring.nbytes

    @cached_property
    def _scratch(self) -> tuple[Lanes, InputBlock]:
        """The kernel's working memory, for which each thread needs its own copy of this object."""
        size, steps = len(self.readout), self.repeats
        lanes = side_by_side([self.network] * LANES, [at_rest(self.network.units, size)] * LANES)
        return lanes, InputBlock(np.full(steps, FREE, np.uint8), np.zeros((steps, size)))

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        size = len(self.readout)
        if self.prior is None:
            chosen = rng.integers(len(self.library), size=count)
        else:
            from scipy.spatial import KDTree

            chosen = KDTree(self.library[:, :size]).query(self.prior.draw(count, rng).T)[1]
        states = self.library[chosen].T
        levels = np.tile(self.coupling.mean[:, None], count)
        return np.vstack([*[states[:size]] * (self.lag + 1), levels, states[size:]]).copy()

    def advance(self, members: Floats, cycle: int, rng: np.random.Generator) -> None:
        size = len(self.readout)
        if self.lag:
            members[size : (self.lag + 1) * size] = members[: self.lag * size]
        advance_members(*self._scratch, self.coupling, self.readout, members)
        if self.noise_root is not None:
            noise = self.noise_root @ rng.standard_normal((size, members.shape[1]))
            members[:size] += self.coupling.scale[:, None] * noise

    def floating(self) -> list[int]:
        return [i for i, share in enumerate(self.coupling.follow) if share]

    def shift(self, members: Floats, variable: int, offset: float) -> None:
        members[variable : -self.network.units : len(self.readout)] += offset

    def lagged(self, members: Floats) -> Floats:
        """Each member's value of s from `lag` cycles ago, in the light of all that came since."""
        size = len(self.readout)
        return members[self.lag * size : (self.lag + 1) * size]


def covariance_root(covariance: Floats) -> Floats:
    """A square root that allows for a singular matrix, and for rounding below zero."""
    variances, directions = np.linalg.eigh(covariance)
    root: Floats = directions * np.sqrt(np.maximum(variances, 0))
    return root
