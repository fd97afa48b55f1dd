"""Running an ensemble of copies of one reservoir on their own output."""

from typing import NamedTuple

from resweep_core.arrays import Floats
from resweep_core.kernels.compiler import in_place_kernel, inner
from resweep_core.kernels.inputs import InputBlock
from resweep_core.kernels.lanes import Lanes
from resweep_core.kernels.reservoir import step
from resweep_core.kernels.vectors import fma, load, splat, store, zeros

LANES = 8


class Coupling(NamedTuple):
    """How each physical variable s meets the network, as u = (s − level) / scale."""

    mean: Floats
    """The level, or where it starts if it follows."""
    scale: Floats
    follow: Floats
    """The share of the way to s that the level moves in each cycle: above 0 if s drifts."""
    carry: Floats
    """The share of u that passes to the next step beside the readout."""


@in_place_kernel
def advance_members(
    lanes: Lanes, block: InputBlock, coupling: Coupling, readout: Floats, members: Floats
) -> None:
    """Run the members through a block of FREE steps, eight at a time. `lanes` is scratch space."""
    size, units, count = readout.shape[0], readout.shape[1] - 1, members.shape[1]
    levels, rates, outputs = members[-units - size : -units], members[-units:], lanes.outputs
    for first in range(0, count, LANES):
        used = min(LANES, count - first)
        for k in range(size):
            follow = coupling.follow[k]
            for m in range(first, first + used):
                moved = levels[k, m] + follow * (members[k, m] - levels[k, m])
                levels[k, m] = moved if follow else coupling.mean[k]
                outputs[k * LANES + m - first] = (members[k, m] - levels[k, m]) / coupling.scale[k]
        _copy_lanes(rates, first, count, lanes.rates, 0, LANES, units, used)
        for t in range(block.flags.size):
            step(lanes, block, t)
            _read_out(lanes.rates, coupling.carry, readout, outputs)
        _copy_lanes(lanes.rates, 0, LANES, rates, first, count, units, used)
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
def _read_out(rates: Floats, carry: Floats, readout: Floats, outputs: Floats) -> None:
    """u ← carry × u + V r + c, with one readout for all lanes."""
    units, zero = readout.shape[1] - 1, zeros(LANES)
    for k in range(readout.shape[0]):
        last = load(outputs, k * LANES, zero)
        out = fma(splat(carry[k], zero), last, splat(readout[k, units], zero))
        for i in range(units):
            out = fma(splat(readout[k, i], zero), load(rates, i * LANES, zero), out)
        store(outputs, k * LANES, out)
