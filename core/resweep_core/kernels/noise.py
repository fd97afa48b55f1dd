"""Gaussian noise in bulk: numpy's own numbers, without its unpredictable branch on each sign."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload
from numba.np.random._constants import ki_double, wi_double
from numba.np.random.distributions import random_standard_normal
from numba.np.random.generator_core import next_double, next_uint64
from numpy.typing import NDArray

from resweep_core.arrays import Floats
from resweep_core.kernels.compiler import inlined, kernel


class _Sfc64(NamedTuple):
    words: NDArray[np.uint64]


def fill_with_noise(rng: np.random.Generator, sd: float, out: Floats) -> Floats:
    """What `rng.normal(0, sd, out.shape)` would give, for a stream of a TrialSeed."""
    state: Any = rng.bit_generator.state
    _fill(_Sfc64(state["state"]["state"]), sd, out.reshape(-1))
    rng.bit_generator.state = state
    return out


@kernel
def _fill(source: _Sfc64, sd: float, out: Floats) -> None:
    """99 in 100 draws end at the ziggurat's first test; numba's own code makes the others."""
    words, signs = source.words, np.array([sd, -sd])
    for i in range(out.size):
        bits = words[0] + words[1] + words[3]
        layer, size = bits & np.uint64(0xFF), (bits >> np.uint64(9)) & np.uint64(2**52 - 1)
        if size < ki_double[layer]:
            sign = signs[(bits >> np.uint64(8)) & np.uint64(1)]
            out[i] = sign * (np.int64(size) * wi_double[layer])
            _next_bits(source)
        else:
            out[i] = sd * random_standard_normal(source)


@inlined
def _next_bits(source: _Sfc64) -> np.uint64:
    """Doty-Humphrey's Small Fast Chaotic generator."""
    words = source.words
    a, b, c, count = words[0], words[1], words[2], words[3]
    bits: np.uint64 = a + b + count
    words[0] = b ^ (b >> np.uint64(11))
    words[1] = c + (c << np.uint64(3))
    words[2] = ((c << np.uint64(24)) | (c >> np.uint64(40))) + bits
    words[3] = count + np.uint64(1)
    return bits


def _is_ours(bitgen: Any) -> bool:
    return getattr(bitgen, "instance_class", None) is _Sfc64


@overload(next_uint64, strict=False)
def _whole(bitgen: Any) -> Callable[[Any], Any] | None:
    return (lambda bitgen: _next_bits(bitgen)) if _is_ours(bitgen) else None


@overload(next_double, strict=False)
def _fraction(bitgen: Any) -> Callable[[Any], Any] | None:
    if not _is_ours(bitgen):
        return None
    return lambda bitgen: (_next_bits(bitgen) >> np.uint64(11)) * 2.0**-53
