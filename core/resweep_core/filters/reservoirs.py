"""An ensemble of copies of one trained reservoir, as a forecast model."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.compiled.kernel import inner, kernel
from resweep_core.compiled.tanh import tanh
from resweep_core.compiled.vectors import fma, load, splat, store, zeros
from resweep_core.filters.cycle import ForecastModel
from resweep_core.reservoir.network import Network
from resweep_core.reservoir.wiring import Wiring, multiply

_LANES = 8


class Coupling(NamedTuple):
    """How each physical variable s meets the network, as u = (s − level) / scale."""

    mean: Floats
    """The level, or where it starts if it follows."""
    scale: Floats
    follow: Floats
    """The share of the way to s that the level moves in each cycle: above 0 if s drifts."""
    carry: Floats
    """The share of u that passes to the next step beside the readout."""


@dataclass(frozen=True)
class ReservoirForecast(ForecastModel):
    """r ← tanh(W r + B u + b), then u ← carry × u + V r + c; a cycle ends with noise on u.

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
        size, network = len(self.readout), self.network
        if self.lag:
            members[size : (self.lag + 1) * size] = members[: self.lag * size]
        _close_loop(
            network.wiring, network.gains, self.coupling, self.readout, self.repeats, members
        )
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


@kernel
def _close_loop(
    wiring: Wiring, gains: Floats, coupling: Coupling, readout: Floats, steps: int, members: Floats
) -> None:
    """Run the members on their own output, eight at a time through the one matrix."""
    size, units, count = readout.shape[0], readout.shape[1] - 1, members.shape[1]
    levels, rates = members[-units - size : -units], members[-units:]
    # A row of lanes for each of the matrix's sources: rates, inputs, the constant, the spare.
    values, sources = np.zeros((gains.size, _LANES)), np.zeros(gains.size * _LANES)
    flat, drive = values.ravel(), np.zeros((units + 1) * _LANES)
    for lane in range(_LANES):
        values[units + size, lane] = 1.0
    for first in range(0, count, _LANES):
        used = min(_LANES, count - first)
        for k in range(size):
            follow = coupling.follow[k]
            for m in range(first, first + used):
                moved = levels[k, m] + follow * (members[k, m] - levels[k, m])
                levels[k, m] = moved if follow else coupling.mean[k]
                values[units + k, m - first] = (members[k, m] - levels[k, m]) / coupling.scale[k]
        _copy_lanes(rates, first, count, flat, 0, _LANES, units, used)
        for _ in range(steps):
            _step(wiring, gains, coupling.carry, readout, flat, sources, drive)
        _copy_lanes(flat, 0, _LANES, rates, first, count, units, used)
        for k in range(size):
            for m in range(first, first + used):
                members[k, m] = levels[k, m] + coupling.scale[k] * values[units + k, m - first]


@inner
def _copy_lanes(
    source: Floats, at: int, pitch: int, target: Floats, to: int, step: int, rows: int, used: int
) -> None:
    """Copy `used` neighbours from each row, given flat offsets and the lengths of the rows."""
    lanes, single = zeros(_LANES), zeros(1)
    for row in range(rows):
        if used == _LANES:
            store(target, to + row * step, load(source, at + row * pitch, lanes))
        else:
            for lane in range(used):
                store(target, to + row * step + lane, load(source, at + row * pitch + lane, single))


@inner
def _step(
    wiring: Wiring,
    gains: Floats,
    carry: Floats,
    readout: Floats,
    values: Floats,
    sources: Floats,
    drive: Floats,
) -> None:
    units, zero = readout.shape[1] - 1, zeros(_LANES)
    for i in range(gains.size):
        store(sources, i * _LANES, fma(splat(gains[i], zero), load(values, i * _LANES, zero), zero))
    multiply(wiring, sources, drive, _LANES)
    for i in range(units * _LANES):
        values[i] = tanh(drive[i])
    for k in range(readout.shape[0]):
        at = (units + k) * _LANES
        out = fma(splat(carry[k], zero), load(values, at, zero), splat(readout[k, units], zero))
        for i in range(units):
            out = fma(splat(readout[k, i], zero), load(values, i * _LANES, zero), out)
        store(values, at, out)
