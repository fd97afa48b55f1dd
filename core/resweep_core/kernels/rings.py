"""Dilated ring reservoirs, whose states are pooled over each case and never stored.

    x_i(t) = clip(gain · x_j(t − dilation) + w_i · v(t), −1, 1),  where j is the neighbour of i

The input v(t) is u(t), or with a lag the difference u(t) − u(max(t − lag, 0)). States are 0 before
a case begins. Rounding to float32 moves a pooled feature far less than a new seed does.
"""

import numpy as np
from numpy.typing import NDArray

from resweep_core.arrays import Integers
from resweep_core.kernels.compiler import inlined, kernel
from resweep_core.kernels.ring_vectors import (
    NEIGHBOURS,
    UNITS,
    if_above,
    load,
    of_neighbours,
    over,
    plus,
    splat,
    store,
    times,
)

Singles = NDArray[np.float32]

POOLINGS = 3
_WARM_UP = 256
"""How many updates before a step `sampled_states` begins."""


@inlined
def _input(
    values: Singles, first: int, direction: int, step: int, lag: int, channel: int
) -> np.float32:
    now: np.float32 = values[first + direction * step, channel]
    return now - values[first + direction * max(step - lag, 0), channel] if lag else now


@kernel
def pool_states(
    values: Singles,
    bounds: Integers,
    layout: Integers,
    gains: Singles,
    weights: Singles,
    thresholds: Singles,
) -> Singles:
    """Run each ring over each case, and return [cases, rings, POOLINGS, UNITS].

    `layout` [rings, 3] has the dilation, the lag, and 1 for a ring that runs backward in time.
    `weights` is [rings, channels, UNITS]. The poolings are the share of states above the unit's
    threshold, the largest state, and the mean place of those above, from −1/2 to 1/2.
    """
    pooled = np.empty((len(bounds) - 1, len(layout), POOLINGS, UNITS), np.float32)
    zero, one, minus_one = splat(0), splat(1), splat(-1)
    for ring in range(len(layout)):
        dilation, lag, is_backward = layout[ring]
        gain, threshold = splat(gains[ring]), load(thresholds, ring)
        channels = np.flatnonzero(weights[ring, :, 0])
        for case in range(len(bounds) - 1):
            length = bounds[case + 1] - bounds[case]
            first, direction = (bounds[case + 1] - 1, -1) if is_backward else (bounds[case], 1)
            count, peak, places = zero, minus_one, zero
            # Steps that lie a dilation apart form a series of their own.
            for phase in range(min(dilation, length)):
                state = zero
                for step in range(phase, length, dilation):
                    state = times(gain, of_neighbours(state))
                    for at in range(len(channels)):
                        value = splat(_input(values, first, direction, step, lag, channels[at]))
                        weight = load(weights, ring * values.shape[1] + channels[at])
                        state = plus(state, times(value, weight))
                    state = if_above(state, minus_one, state, minus_one)
                    state = if_above(one, state, state, one)
                    is_above = if_above(state, threshold, one, zero)
                    count = plus(count, is_above)
                    places = plus(places, times(is_above, splat(step - (length - 1) / 2)))
                    peak = if_above(peak, state, peak, state)
            row = (case * len(layout) + ring) * POOLINGS
            store(pooled, row, over(count, splat(length)))
            store(pooled, row + 1, peak)
            store(
                pooled,
                row + 2,
                over(places, times(if_above(count, one, count, one), splat(length))),
            )
    return pooled


@kernel
def sampled_states(
    values: Singles,
    bounds: Integers,
    layout: Integers,
    gains: Singles,
    weights: Singles,
    cases: Integers,
    steps: Integers,
) -> Singles:
    """Return [rings, UNITS]: each unit's state at its own one of `steps`, in its own of `cases`."""
    states = np.empty(cases.shape, np.float32)
    chain = np.empty(_WARM_UP, np.int64)
    for ring in range(len(layout)):
        dilation, lag, is_backward = layout[ring]
        for unit in range(UNITS):
            case, last = cases[ring, unit], steps[ring, unit]
            first, direction = (bounds[case + 1] - 1, -1) if is_backward else (bounds[case], 1)
            updates = min(last // dilation + 1, _WARM_UP)
            chain[0] = unit
            for back in range(1, updates):
                chain[back] = NEIGHBOURS[chain[back - 1]]
            state = np.float32(0)
            for back in range(updates - 1, -1, -1):
                state *= gains[ring]
                for channel in range(values.shape[1]):
                    value = _input(values, first, direction, last - back * dilation, lag, channel)
                    state += value * weights[ring, channel, chain[back]]
                state = min(max(state, np.float32(-1)), np.float32(1))
            states[ring, unit] = state
    return states
