"""The short-term memory network: its weights, its local learning rule, and running episodes."""

from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.kernels.short_term import run_episodes
from resweep_core.kernels.short_term_constants import (
    ANSWER_STEPS,
    CONSTANT,
    CUE_A,
    CUE_B,
    DELAY,
    DELAY_BEGINS,
    FIRST_HIDDEN,
    START,
    TIME_STEP,
    TRIGGER,
    WEIGHT_LIMIT,
    Traces,
)


class Network(NamedTuple):
    """Rows are targets: the hidden neurons, then the output. Columns are sources."""

    weights: Floats
    raw: Floats
    """What learning acts on: w = W f(raw / W) for a hidden source, and w = raw for the others."""
    backward: Floats
    """[targets, hidden neurons]: v, which carries a target's error to its source."""


def initial_network(
    units: int, self_weight: float, bias: float, cue: float, jitter: float, rng: np.random.Generator
) -> Network:
    """Draw hidden neurons that can hold a cue, half of them more sensitive than the others."""
    hidden = np.arange(units)
    even = hidden % 2 == 0
    weights = np.zeros((units + 1, FIRST_HIDDEN + units))
    weights[hidden, START] = -0.3
    weights[hidden, CUE_A] = weights[hidden, CUE_B] = cue + np.where(even, 0.2, -0.2)
    weights[hidden, FIRST_HIDDEN:] = 0.5 / max(1, units - 1)
    weights[units, TRIGGER] = 2.5
    weights[units, FIRST_HIDDEN:] = np.where(even, 2.0, 0.6)
    weights += jitter * rng.uniform(-1, 1, weights.shape)
    weights[hidden, FIRST_HIDDEN + hidden] = self_weight
    weights[hidden, CONSTANT] = bias
    weights[units, CONSTANT] = -0.5
    raw = weights.copy()
    raw[:, FIRST_HIDDEN:] = 2 * WEIGHT_LIMIT * np.arctanh(weights[:, FIRST_HIDDEN:] / WEIGHT_LIMIT)
    return Network(weights, raw, np.zeros((units + 1, units)))


# Which traces make up e: [target is the output][source is hidden][p, q, q̃, r].
_TRACE_SUMS: dict[Traces, list[list[list[int]]]] = {
    "full": [[[0, 1, 1, 1], [0, 1, 1, 1]], [[1, 0, 0, 1], [1, 1, 0, 1]]],
    "no_qr": [[[0, 0, 0, 0]] * 2, [[1, 0, 0, 0]] * 2],
    "p_only": [[[1, 0, 0, 0]] * 2] * 2,
}


class Rule(NamedTuple):
    """The constants of one trial."""

    leaks: Floats
    """Δt / τ of each target."""
    rates: Floats
    """Δt η of each target."""
    trace_sums: Floats
    noise_level: float


def make_rule(
    units: int,
    taus: tuple[float, float],
    etas: tuple[float, float],
    traces: Traces,
    noise_level: float,
) -> Rule:
    """`taus` and `etas` are those of the hidden neurons and of the output."""
    leaks = TIME_STEP / np.repeat(np.array(taus, np.float64), (units, 1))
    rates = TIME_STEP * np.repeat(np.array(etas, np.float64), (units, 1))
    return Rule(leaks, rates, np.array(_TRACE_SUMS[traces], np.float64), float(noise_level))


def train(network: Network, rule: Rule, episodes: Integers) -> None:
    _run(network, rule, episodes, True, np.empty((0, 0)))


def respond(network: Network, rule: Rule, episodes: Integers) -> Floats:
    """Return [episodes, 2]: the peak output before the trigger (leak), and after (response)."""
    return _run(network, rule, episodes, False, np.empty((0, 0)))


def record(network: Network, rule: Rule, episodes: Integers) -> Floats:
    """Return [steps, sources + 2] for the episodes: every source, the output and the teacher."""
    steps = int(np.sum(DELAY_BEGINS + episodes[:, DELAY] + ANSWER_STEPS))
    activity = np.empty((steps, network.weights.shape[1] + 2))
    _run(network, rule, episodes, False, activity)
    return activity


def _run(network: Network, rule: Rule, episodes: Integers, learn: bool, activity: Floats) -> Floats:
    leaks, rates, trace_sums, noise_level = rule
    return run_episodes(*network, leaks, rates, trace_sums, noise_level, episodes, learn, activity)
