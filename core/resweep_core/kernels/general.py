"""The update and the features of a network with any activation, layers, sites and polynomials.

For each site, and each of its layers in turn, with r⁻ the new rates of the layer below:

    r ← r + leak_rate (f(W (gains ⊙ sources) + layer_scale V r⁻) − r)

V is a part of the same matrix as W. These kernels are separate from `kernels.reservoir`, so that
the default network neither runs nor compiles them.
"""

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.compiler import in_place_kernel, inner
from resweep_core.kernels.functions import apply
from resweep_core.kernels.inputs import FREE, RESET, TEACH, InputBlock
from resweep_core.kernels.lanes import Lanes
from resweep_core.kernels.sparse import Wiring, multiply
from resweep_core.kernels.vectors import dot, fma


@inner
def _input(lanes: Lanes, lane: int, lag: int, column: int) -> float:
    """Return an input of `lag` steps ago, or 0 for column -1."""
    if column < 0:
        return 0.0
    first = lanes.architecture.units * lanes.architecture.taps.shape[0]
    value: float = lanes.rates[(first + lag * lanes.inputs + column) * lanes.width + lane]
    return value


@inner
def _take_inputs(lanes: Lanes, block: InputBlock, t: int) -> None:
    """Shift the input history by one step, and insert the inputs of step t at its front."""
    flag, width, outputs = block.flags[t], lanes.width, lanes.outputs
    if flag & RESET:
        for i in range(lanes.rates.size):
            lanes.rates[i] = 0.0
        for i in range(outputs.size):
            outputs[i] = 0.0
    latest = lanes.rates[lanes.architecture.units * lanes.architecture.taps.shape[0] * width :]
    for i in range(latest.size - 1, lanes.inputs * width - 1, -1):
        latest[i] = latest[i - lanes.inputs * width]
    for k in range(lanes.inputs):
        is_own = flag & FREE and k * width < outputs.size
        for at in range(k * width, (k + 1) * width):
            latest[at] = outputs[at] if is_own else block.inputs[t, k]


@inner
def _gather_sources(lanes: Lanes, block: InputBlock, t: int, site: int, rates: Floats) -> None:
    sources, gains, width, at = lanes.sources, lanes.gains, lanes.width, rates.size
    for i in range(rates.size):
        sources[i] = gains[i] * rates[i]
    for column in lanes.architecture.taps[site]:
        for lane in range(width):
            sources[at] = gains[at] * _input(lanes, lane, 0, column)
            at += 1
    for k in range(site * lanes.feedback, (site + 1) * lanes.feedback):
        for lane in range(width):
            own = lanes.outputs[k * width + lane]
            sources[at] = gains[at] * (block.teacher[t, k] if block.flags[t] & TEACH else own)
            at += 1


@inner
def step_general(lanes: Lanes, block: InputBlock, t: int) -> None:
    """Advance every site of every lane by step t of the block."""
    _take_inputs(lanes, block, t)
    own, wiring, width, leak = (
        lanes.architecture,
        lanes.wiring,
        lanes.width,
        lanes.settings.leak_rate,
    )
    size, groups = own.units // own.layers * width, (wiring.starts.size - 1) // own.layers
    for site in range(own.taps.shape[0] if size else 0):
        origin = site * own.units * width
        _gather_sources(lanes, block, t, site, lanes.rates[origin : origin + own.units * width])
        for layer in range(own.layers):
            starts = wiring.starts[layer * groups : (layer + 1) * groups + 1]
            units = wiring.units[4 * layer * groups :]
            part = Wiring(starts, units, wiring.sources, wiring.weights, wiring.full_groups)
            multiply(part, lanes.sources, lanes.drive, width)
            first = layer * size
            drive, rates = lanes.drive[first : first + size], lanes.rates[origin + first :]
            if block.noise.size:
                noise = block.noise[t, origin + first :]
                for i in range(size):
                    drive[i] += noise[i]
            apply(own.activation, drive)
            for i in range(size):
                rates[i] = fma(leak[i], drive[i], (1.0 - leak[i]) * rates[i])
            # This layer's sources are no longer needed, so they now hold the next layer's input.
            sources = lanes.sources[first:]
            for i in range(size if layer + 1 < own.layers else 0):
                sources[i] = own.layer_scale[i] * rates[i]


@inner
def _write_polynomials(lanes: Lanes, lane: int, site: int, out: Floats) -> None:
    own, variable = lanes.architecture, 0
    chebyshev, terms = own.chebyshev, own.terms
    for lag in own.lags:
        for k in range(own.taps.shape[1]):
            x = (_input(lanes, lane, lag, own.taps[site, k]) - own.centres[k]) * own.slopes[k]
            older, newer = 1.0, x
            for degree in range(1, chebyshev.shape[1]):
                chebyshev[variable, degree] = newer
                older, newer = newer, fma(2.0 * x, newer, -older)
            variable += 1
    flat = chebyshev.reshape(-1)
    for i in range(terms.shape[0]):
        factor = flat[np.uint64(terms[i, 1])]
        out[i] = factor if terms[i, 0] < 0 else factor * out[np.uint64(terms[i, 0])]


@inner
def read_out_site(
    lanes: Lanes, lane: int, site: int, readout: Floats, features: Floats, outputs: Floats
) -> None:
    """Write a site's features [F], and its outputs both to the lane and to `outputs`."""
    own, width, at = lanes.architecture, lanes.width, 0
    for feature in range(own.features.shape[0]):
        is_of_state = own.features[feature, 0]
        part = features[at : at + (own.units if is_of_state else own.taps.shape[1])]
        if is_of_state:
            rates = lanes.rates[site * own.units * width + lane :]
            for i in range(part.size):
                part[i] = rates[np.uint64(i * width)]
        else:
            for i in range(part.size):
                part[i] = _input(lanes, lane, 0, own.taps[site, i])
        apply(own.features[feature, 1], part)
        at += part.size
    _write_polynomials(lanes, lane, site, features[at:])
    for k in range(readout.shape[0]):
        column, output = site * readout.shape[0] + k, dot(readout[k], features)
        if own.fits_increment:
            output += _input(lanes, lane, 0, column)
        outputs[column] = lanes.outputs[column * width + lane] = output


@in_place_kernel
def run_general(
    lanes: Lanes, block: InputBlock, readouts: Floats, features: Floats, outputs: Floats
) -> None:
    """`kernels.reservoir.run` for lanes with an architecture."""
    sites = lanes.architecture.taps.shape[0]
    for t in range(block.flags.size):
        step_general(lanes, block, t)
        first = min(t * sites, features.shape[1] - sites)
        for lane in range(lanes.used):
            out = outputs[lane, t]
            for site in range(sites):
                read_out_site(lanes, lane, site, readouts[lane], features[lane, first + site], out)


@in_place_kernel
def read_out_again(lanes: Lanes, readouts: Floats, features: Floats, outputs: Floats) -> None:
    """Set the outputs from the present state. Features [F] and outputs are working memory."""
    for lane in range(lanes.used):
        for site in range(lanes.architecture.taps.shape[0]):
            read_out_site(lanes, lane, site, readouts[lane], features, outputs)
