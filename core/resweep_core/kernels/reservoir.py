"""The reservoir's update, for up to eight networks that share the connections of one matrix.

    x ← x + h (W (gains ⊙ sources) − x)
    r ← r + leak_rate (tanh x − r)

The sources are the rates r, the inputs, the outputs that are fed back, and a constant. An echo
state network has h = 1, and a network in continuous time has a leak rate of 1.
`kernels.general` has the update of all other architectures.
"""

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.compiler import in_place_kernel, inlined, inner
from resweep_core.kernels.general import run_general
from resweep_core.kernels.inputs import FREE, RESET, TEACH, TRANSFERRED, InputBlock
from resweep_core.kernels.lanes import Lanes
from resweep_core.kernels.sparse import multiply
from resweep_core.kernels.tanh import tanh
from resweep_core.kernels.vectors import dot, fma, gather, store, zeros


def feature_buffer(lanes: Lanes, steps: int, features: int) -> Floats:
    """Allocate [lanes, steps × sites, features] for `run`. An extra last feature is set to 1."""
    buffer = np.empty((lanes.used, steps * lanes.sites, features))
    buffer[:, :, -1:] = 1.0
    return buffer


@inlined
def _gather_sources(lanes: Lanes, block: InputBlock, t: int) -> None:
    """Write the sources of step t, times their gains."""
    flag, width, rates, outputs = block.flags[t], lanes.width, lanes.rates, lanes.outputs
    sources, gains = lanes.sources, lanes.gains
    if flag & RESET:
        for i in range(rates.size):
            rates[i] = lanes.potentials[i] = 0.0
        for i in range(outputs.size):
            outputs[i] = 0.0
    for i in range(rates.size):
        sources[i] = gains[i] * rates[i]
    at = rates.size
    for k in range(lanes.inputs):
        is_own = flag & FREE and k * width < outputs.size
        for lane in range(width):
            sources[at] = gains[at] * (outputs[k * width + lane] if is_own else block.inputs[t, k])
            at += 1
    for k in range(lanes.feedback):
        for lane in range(width):
            own = outputs[k * width + lane]
            signal = block.teacher[t, k] if flag & TEACH else own
            sources[at] = gains[at] * (signal - own if flag & TRANSFERRED else signal)
            at += 1


@inner
def step(lanes: Lanes, block: InputBlock, t: int) -> None:
    """Advance every lane by step t of the block."""
    _gather_sources(lanes, block, t)
    drive, potentials, rates, leak = (
        lanes.drive,
        lanes.potentials,
        lanes.rates,
        lanes.settings.leak_rate,
    )
    multiply(lanes.wiring, lanes.sources, drive, lanes.width)
    if block.noise.size:
        for i in range(rates.size):
            drive[i] += block.noise[t, i]
    if lanes.time_step != 1.0:
        for i in range(rates.size):
            drive[i] = potentials[i] = fma(lanes.time_step, drive[i] - potentials[i], potentials[i])
    for i in range(rates.size):
        drive[i] = tanh(drive[i])
        rates[i] = fma(leak[i], drive[i], (1.0 - leak[i]) * rates[i])


@inlined
def copy_rates(lanes: Lanes, features: Floats, t: int) -> None:
    """Copy the rates to features[lane, t], in one pass over the interleaved rates."""
    rates, width, used = lanes.rates, lanes.width, lanes.used
    units, whole, zero = rates.size // width, 0, zeros(4)
    if width > 1:
        whole, stride = units - units % 4, features.shape[1] * features.shape[2]
        for i in range(0, whole, 4):
            for lane in range(used):
                four = gather(rates, i * width + lane, width, zero)
                store(features, lane * stride + t * features.shape[2] + i, four)
    for lane in range(used):
        row = features[lane, t]
        for i in range(whole, units):
            row[np.uint64(i)] = rates[np.uint64(i * width + lane)]


@inlined
def read_out(lanes: Lanes, lane: int, readout: Floats, features: Floats) -> None:
    """Set a lane's outputs to readout × features."""
    width = lanes.width
    for k in range(readout.shape[0]):
        lanes.outputs[k * width + lane] = dot(readout[k], features)


def run(
    lanes: Lanes, block: InputBlock, readouts: Floats, features: Floats, outputs: Floats
) -> None:
    """Run a block with fixed readouts [lanes, M, F], writing outputs [lanes, T, sites × M].

    A `feature_buffer` of T steps receives the features of every step, and one of a single step
    those of the last. M may be 0.
    """
    (run_general if lanes.architecture else _run)(lanes, block, readouts, features, outputs)


@in_place_kernel
def _run(
    lanes: Lanes, block: InputBlock, readouts: Floats, features: Floats, outputs: Floats
) -> None:
    for t in range(block.flags.size):
        step(lanes, block, t)
        row = min(t, features.shape[1] - 1)
        copy_rates(lanes, features, row)
        for lane in range(lanes.used):
            read_out(lanes, lane, readouts[lane], features[lane, row])
            for k in range(readouts.shape[1]):
                outputs[lane, t, k] = lanes.outputs[k * lanes.width + lane]


def respond(lanes: Lanes, block: InputBlock, readouts: Floats) -> Floats:
    """Run a block, and return its outputs [lanes, T, M]."""
    outputs = np.empty((lanes.used, block.flags.size, lanes.sites * readouts.shape[1]))
    run(lanes, block, readouts, feature_buffer(lanes, 1, readouts.shape[2]), outputs)
    return outputs


def record(lanes: Lanes, block: InputBlock, features: Floats) -> None:
    """Run a block with no readout, into the first T steps of a `feature_buffer`."""
    count, _, size = features.shape
    run(lanes, block, np.empty((count, 0, size)), features, np.empty((count, 0, 0)))
