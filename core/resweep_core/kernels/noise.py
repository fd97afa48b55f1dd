"""Gaussian noise in bulk, by the ziggurat method (Marsaglia and Tsang 2000).

The numbers are those of numpy's `Generator.normal` on an SFC64 stream. They come nearly three
times as fast, because the random bits are made in the same loop and the sign needs no branch.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from resweep_core.arrays import Floats
from resweep_core.kernels.compiler import in_place_kernel, inner

_State = tuple[np.uint64, np.uint64, np.uint64, np.uint64]
_TAIL_START = 3.654152885361009
_LAYER_AREA = 0.004928673233974652


def _layers() -> tuple[Floats, Floats]:
    """Return the right edges of 256 layers of equal area under exp(−x²/2), and the curve there.

    Layer 0 is the base, which includes the tail. The others are numbered from the top down.
    """
    edges, heights = np.empty(256), np.ones(256)
    edge = _TAIL_START
    for layer in range(255, 0, -1):
        height = math.exp(-0.5 * edge * edge)
        if layer == 38:  # numpy's table has this one value rounded the other way.
            height = math.nextafter(height, 1)
        edges[layer], heights[layer] = edge, height
        edge = math.sqrt(-2 * math.log(min(1.0, _LAYER_AREA / edge + height)))
    edges[0] = _LAYER_AREA / heights[255]
    return edges, heights


_EDGES, _HEIGHTS = _layers()
_SCALES = _EDGES / 2**52
_UNDER_CURVE = (np.array([_TAIL_START, 0, *_EDGES[1:-1]]) / _SCALES).astype(np.int64)
"""For each layer, the 52-bit positions below this lie under the curve at any height."""


def fill_with_noise(rng: np.random.Generator, sd: float, out: Floats) -> Floats:
    """Fill `out` as `rng.normal(0, sd, out.shape)` would. `rng` is a stream of a TrialSeed."""
    state: Any = rng.bit_generator.state
    _fill(state["state"]["state"], np.array([sd, -sd], float), out.reshape(-1))
    rng.bit_generator.state = state
    return out


@in_place_kernel
def _fill(words: NDArray[np.uint64], signed_sd: Floats, out: Floats) -> None:
    state, filled = (words[0], words[1], words[2], words[3]), 0
    while filled < out.size:
        bits, state = _next_bits(state)
        layer, position = bits & np.uint64(0xFF), np.int64(bits >> np.uint64(9)) & (2**52 - 1)
        x, sign = position * _SCALES[layer], (bits >> np.uint64(8)) & np.uint64(1)
        if position >= _UNDER_CURVE[layer]:  # About 1 draw in 70.
            if layer == 0:
                x, state = _from_tail(state)
                sign = (bits >> np.uint64(17)) & np.uint64(1)
            else:
                uniform, state = _next_uniform(state)
                bottom, top = _HEIGHTS[layer], _HEIGHTS[layer - np.uint64(1)]
                if (top - bottom) * uniform + bottom >= math.exp(-0.5 * x * x):
                    continue
        out[np.uint64(filled)] = signed_sd[sign] * x
        filled += 1
    words[0], words[1], words[2], words[3] = state


@inner
def _from_tail(state: _State) -> tuple[float, _State]:
    """Draw from the tail of the normal distribution, by Marsaglia's rejection method."""
    while True:
        first, state = _next_uniform(state)
        second, state = _next_uniform(state)
        x = -(1 / _TAIL_START) * math.log1p(-first)
        if -2 * math.log1p(-second) > x * x:
            return _TAIL_START + x, state


@inner
def _next_uniform(state: _State) -> tuple[float, _State]:
    bits, state = _next_bits(state)
    return float(bits >> np.uint64(11)) * 2.0**-53, state


@inner
def _next_bits(state: _State) -> tuple[np.uint64, _State]:
    """Draw 64 bits from SFC64, Doty-Humphrey's Small Fast Chaotic generator."""
    a, b, c, count = state
    bits = a + b + count
    rotated = (c << np.uint64(24)) | (c >> np.uint64(40))
    a, b, c = b ^ (b >> np.uint64(11)), c + (c << np.uint64(3)), rotated + bits
    return bits, (a, b, c, count + np.uint64(1))
