"""Running an ensemble of copies of one reservoir on their own output."""

from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.compiler import in_place_kernel, inner
from resweep_core.kernels.general import read_out_site, step_general
from resweep_core.kernels.inputs import InputBlock
from resweep_core.kernels.lanes import Lanes
from resweep_core.kernels.reservoir import step
from resweep_core.kernels.vectors import fma, load, splat, store, zeros

LANES = 8


class Coupling(NamedTuple):
    """How each physical variable s becomes the network's input u = (s − level) / scale."""

    mean: Floats
    """The level, or its first value if it is a moving average."""
    scale: Floats
    level_rate: Floats
    """The weight of the newest s in the level, an exponential moving average. 0 fixes the level."""
    ar_coefficient: Floats
    """The next u is this multiple of the present one, plus the readout."""


def advance_members(
    lanes: Lanes, block: InputBlock, coupling: Coupling, readout: Floats, members: Floats, rows: int
) -> None:
    """Run the members through a block of FREE steps, eight at a time. `lanes` is scratch space.

    The last `rows` of a member are its network's state. A network with no memory needs none.
    """
    if lanes.architecture:
        work = np.ones((3, max(readout.shape[1], coupling.mean.size)))
        _advance_general(lanes, block, coupling, readout, members, rows, work)
    else:
        _advance(lanes, block, coupling, readout, members)


@in_place_kernel
def _advance(
    lanes: Lanes, block: InputBlock, coupling: Coupling, readout: Floats, members: Floats
) -> None:
    for first in range(0, members.shape[1], LANES):
        _load_members(lanes.rates, lanes.outputs, coupling, members, first)
        for t in range(block.flags.size):
            step(lanes, block, t)
            _read_out(lanes.rates, coupling.ar_coefficient, readout, lanes.outputs)
        _store_members(lanes.rates, lanes.outputs, coupling, members, first)


@in_place_kernel
def _advance_general(
    lanes: Lanes,
    block: InputBlock,
    coupling: Coupling,
    readout: Floats,
    members: Floats,
    rows: int,
    work: Floats,
) -> None:
    rates, outputs, ar = lanes.rates[: rows * LANES], lanes.outputs, coupling.ar_coefficient
    inputs, added, features = work[0], work[1], work[2, : readout.shape[1]]
    for first in range(0, members.shape[1], LANES):
        _load_members(rates, outputs, coupling, members, first)
        for t in range(block.flags.size):
            step_general(lanes, block, t)
            for lane in range(min(LANES, members.shape[1] - first)):
                for k in range(ar.size):
                    inputs[k] = outputs[k * LANES + lane]
                for site in range(lanes.architecture.taps.shape[0]):
                    read_out_site(lanes, lane, site, readout, features, added)
                for k in range(ar.size):
                    outputs[k * LANES + lane] = fma(ar[k], inputs[k], added[k])
        _store_members(rates, outputs, coupling, members, first)


@inner
def _load_members(
    rates: Floats, outputs: Floats, coupling: Coupling, members: Floats, first: int
) -> None:
    """Move the levels of eight members on by a step, and put their u and r into the lanes."""
    size, rows, count = coupling.mean.size, rates.size // LANES, members.shape[1]
    levels, used = members[-rows - size :], min(LANES, count - first)
    for k in range(size):
        rate = coupling.level_rate[k]
        for m in range(first, first + used):
            moved = levels[k, m] + rate * (members[k, m] - levels[k, m])
            levels[k, m] = moved if rate else coupling.mean[k]
            outputs[k * LANES + m - first] = (members[k, m] - levels[k, m]) / coupling.scale[k]
    _copy_lanes(levels[size:], first, count, rates, 0, LANES, rows, used)


@inner
def _store_members(
    rates: Floats, outputs: Floats, coupling: Coupling, members: Floats, first: int
) -> None:
    size, rows, count = coupling.mean.size, rates.size // LANES, members.shape[1]
    levels, used = members[-rows - size :], min(LANES, count - first)
    _copy_lanes(rates, 0, LANES, levels[size:], first, count, rows, used)
    for k in range(size):
        for m in range(first, first + used):
            members[k, m] = levels[k, m] + coupling.scale[k] * outputs[k * LANES + m - first]


@inner
def _copy_lanes(
    source: Floats, at: int, pitch: int, target: Floats, to: int, skip: int, rows: int, used: int
) -> None:
    """Copy `used` neighbours from each row, given flat offsets and the lengths of the rows."""
    lanes, single = zeros(LANES), zeros(1)
    for row in range(rows):
        if used == LANES:
            store(target, to + row * skip, load(source, at + row * pitch, lanes))
        else:
            for lane in range(used):
                store(target, to + row * skip + lane, load(source, at + row * pitch + lane, single))


@inner
def _read_out(rates: Floats, ar: Floats, readout: Floats, outputs: Floats) -> None:
    """Set u ← ar × u + V r + c in every lane.

    Each sum waits for its last term, so three outputs take no longer than one.
    """
    units, last, zero = readout.shape[1] - 1, readout.shape[0] - 1, zeros(LANES)
    for j in range(0, last + 1, 3):
        k, n = min(j + 1, last), min(j + 2, last)
        a = fma(splat(ar[j], zero), load(outputs, j * LANES, zero), splat(readout[j, units], zero))
        b = fma(splat(ar[k], zero), load(outputs, k * LANES, zero), splat(readout[k, units], zero))
        c = fma(splat(ar[n], zero), load(outputs, n * LANES, zero), splat(readout[n, units], zero))
        first, second, third = readout[j], readout[k], readout[n]
        for i in range(units):
            rate = load(rates, i * LANES, zero)
            a = fma(splat(first[i], zero), rate, a)
            b = fma(splat(second[i], zero), rate, b)
            c = fma(splat(third[i], zero), rate, c)
        store(outputs, j * LANES, a)
        store(outputs, k * LANES, b)
        store(outputs, n * LANES, c)
