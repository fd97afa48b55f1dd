"""The delayed recognition task: two cues, a delay, and a trigger that asks for the answer."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from resweep_core.arrays import Flags, Floats, Integers
from resweep_core.kernels.short_term_constants import (
    ANSWER,
    ANSWER_STEPS,
    CUE_A,
    CUE_B,
    DELAY,
    DELAY_BEGINS,
    NO_CUE,
    NOISE_KEY,
)

Function = Literal["nand", "and", "or", "nor", "not", "order", "xor", "xnor"]

PATTERNS = 4


LEAK_LIMIT, NO_LIMIT, YES_LIMIT = 0.2, 0.2, 0.5

_ANSWERS: dict[Function, tuple[int, int, int, int]] = {
    "nand": (1, 1, 1, 0),
    "and": (0, 0, 0, 1),
    "or": (0, 1, 1, 1),
    "nor": (1, 0, 0, 0),
    "not": (1, 1, 0, 0),
    "order": (1, 0, 1, 0),
    "xor": (0, 1, 1, 0),
    "xnor": (1, 0, 0, 1),
}
_BITS = ((NO_CUE, NO_CUE), (NO_CUE, CUE_B), (CUE_A, NO_CUE), (CUE_A, CUE_B))
_ORDERS = ((CUE_A, CUE_B), (CUE_B, CUE_A)) * 2


def schedule(function: Function, patterns: ArrayLike, delays: ArrayLike, key: int) -> Integers:
    """Build episodes of the given patterns and delays. Their noise keys count up from `key`."""
    chosen = np.asarray(patterns)
    episodes = np.empty((len(chosen), 5), np.int64)
    episodes[:, :ANSWER] = np.array(_ORDERS if function == "order" else _BITS)[chosen]
    episodes[:, ANSWER] = np.array(_ANSWERS[function])[chosen]
    episodes[:, DELAY] = delays
    episodes[:, NOISE_KEY] = key + np.arange(len(chosen))
    return episodes


def steps_of(delay: int) -> int:
    return DELAY_BEGINS + delay + ANSWER_STEPS


def shortfalls(episodes: Integers, peaks: Floats) -> Floats:
    """Measure how far each episode is from correct, from its peaks before and after the trigger."""
    leak, response = peaks.T
    wanted: Flags = episodes[:, ANSWER] == 1
    missed = np.where(wanted, YES_LIMIT - response, response - NO_LIMIT)
    return np.asarray(np.maximum(0, missed) + np.maximum(0, leak - LEAK_LIMIT))


HOLD_FACTORS = (10, 100)
