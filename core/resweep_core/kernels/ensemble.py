"""Running an ensemble of copies of one reservoir on their own output."""

from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.compiler import inner, kernel
from resweep_core.kernels.sparse import Wiring, multiply
from resweep_core.kernels.tanh import tanh
from resweep_core.kernels.vectors import fma, load, splat, store, zeros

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


@kernel
def advance_members(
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
