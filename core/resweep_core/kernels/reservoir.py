"""Networks in motion: up to eight side by side, through one matrix."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.compiler import inlined, inner, kernel
from resweep_core.kernels.script import FREE, RESET, TEACH, TRANSFERRED, Script
from resweep_core.kernels.sparse import WIDTHS, Wiring, multiply
from resweep_core.kernels.tanh import tanh
from resweep_core.kernels.vectors import aligned_zeros, dot, fma, gather, store, zeros
from resweep_core.models.esn.network import Network


class Lanes(NamedTuple):
    """Interleaved networks. The first `used` lanes are in use; the rest fill the vector."""

    used: int
    width: int
    inputs: int
    feedback: int
    time_step: float
    wiring: Wiring
    gains: Floats
    leak_rates: Floats
    activity: Floats
    """[2 × units + outputs, width]: all that moves. The next three are flat views of it."""
    potentials: Floats
    rates: Floats
    outputs: Floats
    sources: Floats
    drive: Floats
    """After a step it holds each unit's tanh, before the leak."""


def at_rest(units: int, outputs: int) -> Floats:
    """The activity of one network: potentials, rates, outputs."""
    return np.zeros(2 * units + outputs)


def width_for(count: int) -> int:
    return next(width for width in WIDTHS if width >= count)


def interleave(columns: Sequence[Floats] | Sequence[float], width: int) -> Floats:
    """One column per lane; spare lanes repeat the last, which keeps them well-behaved."""
    return np.array([*columns, *[columns[-1]] * (width - len(columns))]).T.copy()


def side_by_side(networks: Sequence[Network], activities: Sequence[Floats]) -> Lanes:
    """Lanes for networks with the same connections. Column l of `activity` is the l-th's."""
    first, count = networks[0], len(networks)
    width = width_for(count)
    wiring, size = first.wiring, first.units * width
    if any(network.wiring.weights is not wiring.weights for network in networks):
        weights = interleave([network.wiring.weights for network in networks], width)
        wiring = wiring._replace(weights=weights.ravel())
    activity = interleave(activities, width)
    gains = interleave([network.gains for network in networks], width).ravel()
    leak = np.empty((first.units, width))
    leak[:] = interleave([network.leak_rate for network in networks], width)
    sources = aligned_zeros(gains.size)
    sources[-2 * width : -width] = gains[-2 * width : -width]
    flat = activity.ravel()
    return Lanes(
        *(count, width, first.inputs, first.feedback, first.time_step),
        *(wiring, gains, leak.ravel(), activity),
        *(
            flat[:size],
            flat[size : 2 * size],
            flat[2 * size :],
            sources,
            aligned_zeros(size + width),
        ),
    )


def feature_buffer(lanes: Lanes, steps: int, features: int) -> Floats:
    """[lanes, steps, features] for `run` to fill. A feature past the units is the intercept's 1."""
    buffer = np.empty((lanes.used, steps, features))
    buffer[:, :, lanes.rates.size // lanes.width :] = 1.0
    return buffer


@inlined
def _present(lanes: Lanes, script: Script, t: int) -> None:
    """Gather the sources of step t."""
    cue, width, rates, outputs = script.cues[t], lanes.width, lanes.rates, lanes.outputs
    sources, gains = lanes.sources, lanes.gains
    if cue & RESET:
        for i in range(rates.size):
            rates[i] = lanes.potentials[i] = 0.0
        for i in range(outputs.size):
            outputs[i] = 0.0
    for i in range(rates.size):
        sources[i] = gains[i] * rates[i]
    at = rates.size
    for k in range(lanes.inputs):
        is_own = cue & FREE and k * width < outputs.size
        for lane in range(width):
            sources[at] = gains[at] * (outputs[k * width + lane] if is_own else script.inputs[t, k])
            at += 1
    for k in range(lanes.feedback):
        for lane in range(width):
            own = outputs[k * width + lane]
            signal = script.teacher[t, k] if cue & TEACH else own
            sources[at] = gains[at] * (signal - own if cue & TRANSFERRED else signal)
            at += 1


@inner
def step(lanes: Lanes, script: Script, t: int) -> None:
    """Move every lane through step t of the script: see Network for the equation."""
    _present(lanes, script, t)
    drive, potentials, rates, leak = lanes.drive, lanes.potentials, lanes.rates, lanes.leak_rates
    multiply(lanes.wiring, lanes.sources, drive, lanes.width)
    if script.noise.size:
        for i in range(rates.size):
            drive[i] += script.noise[t, i]
    if lanes.time_step != 1.0:
        for i in range(rates.size):
            drive[i] = potentials[i] = fma(lanes.time_step, drive[i] - potentials[i], potentials[i])
    for i in range(rates.size):
        drive[i] = tanh(drive[i])
        rates[i] = fma(leak[i], drive[i], (1.0 - leak[i]) * rates[i])


@inlined
def copy_rates(lanes: Lanes, features: Floats, t: int) -> None:
    """Into features[lane, t], in one pass over the interleaved rates."""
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


@kernel
def run(lanes: Lanes, script: Script, readouts: Floats, features: Floats, outputs: Floats) -> None:
    """Play a script with fixed readouts [lanes, M, F], writing outputs [lanes, T, M].

    `features` [lanes, T or 1, F] receives the rates of every step, or of the last. M may be 0.
    """
    for t in range(script.cues.size):
        step(lanes, script, t)
        row = min(t, features.shape[1] - 1)
        copy_rates(lanes, features, row)
        for lane in range(lanes.used):
            read_out(lanes, lane, readouts[lane], features[lane, row])
            for k in range(readouts.shape[1]):
                outputs[lane, t, k] = lanes.outputs[k * lanes.width + lane]


def respond(lanes: Lanes, script: Script, readouts: Floats) -> Floats:
    """The outputs [lanes, T, M] of a script."""
    outputs = np.empty((lanes.used, script.cues.size, readouts.shape[1]))
    run(lanes, script, readouts, feature_buffer(lanes, 1, readouts.shape[2]), outputs)
    return outputs


def record(lanes: Lanes, script: Script, features: Floats) -> None:
    """Play a script with no readout, into the first T steps of a `feature_buffer`."""
    count, _, size = features.shape
    run(lanes, script, np.empty((count, 0, size)), features, np.empty((count, 0, 0)))
