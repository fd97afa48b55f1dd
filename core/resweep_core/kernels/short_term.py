"""The short-term memory network and its local learning rule, one Euler step at a time.

With f(u) = tanh(u / 2), a neuron follows τ du/dt = −u + Σ w x, with u ≥ 0 and x = f(u). Each
connection keeps four traces of c = x_source f′_target, and learns by dw̃/dt = η δ e, where e is
a sum of traces. Nothing is kept per step, so memory does not grow with the delay.
"""

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.kernels.compiler import inner, kernel
from resweep_core.kernels.short_term_constants import (
    ANSWER,
    ANSWER_STEPS,
    CONSTANT,
    DELAY,
    DELAY_BEGINS,
    FIRST_CUE,
    FIRST_HIDDEN,
    FIRST_SLOT,
    HIDDEN_BIAS_LIMIT,
    NO_CUE,
    NOISE,
    NOISE_BLOCK,
    NOISE_KEY,
    PULSE_STEPS,
    SECOND_CUE,
    SECOND_SLOT,
    START,
    TRIGGER,
    WEIGHT_LIMIT,
)
from resweep_core.kernels.tanh import tanh

TEACHER_LEVEL = 0.8
_INPUT_SLEW = 0.25
_NEGLIGIBLE = 1e-150
"""Decaying values are flushed to 0 below this, since subnormal numbers are slow."""

_P, _Q, _KEPT_Q, _R = range(4)
_STATE, _DRIVE, _SLOPE, _MOVED, _ERROR, _NEXT_ERROR = range(6)


@kernel
def run_episodes(
    weights: Floats,
    raw: Floats,
    backward: Floats,
    leaks: Floats,
    rates: Floats,
    trace_sums: Floats,
    noise_level: float,
    episodes: Integers,
    learn: bool,
    activity: Floats,
) -> Floats:
    targets, sources = weights.shape
    output = targets - 1
    peaks = np.zeros((len(episodes), 2))
    recorded = 0
    for index in range(len(episodes)):
        x = np.zeros(sources + 1)
        neurons = np.zeros((6, targets))
        traces = np.zeros((4, targets if learn else 0, sources))
        x[CONSTANT] = 1.0
        teacher = 0.0
        onset = DELAY_BEGINS + episodes[index, DELAY]
        for step in range(onset + ANSWER_STEPS):
            moved = _move_inputs(x, episodes, index, step, noise_level)
            moved += _move_neurons(x, neurons, weights, leaks)
            wanted = TEACHER_LEVEL * episodes[index, ANSWER] * x[TRIGGER]
            teacher += leaks[output] * (wanted - teacher)
            if learn:
                neurons[_ERROR, output] = teacher - x[sources]
                _pass_errors_back(neurons, weights, backward)
                _update_traces(traces, x, neurons, leaks, min(1.0, moved))
                _update_weights(weights, raw, traces, neurons, rates, trace_sums)
            phase = 1 if step >= onset else 0
            peaks[index, phase] = max(peaks[index, phase], x[sources])
            if recorded < len(activity):
                for source in range(sources + 1):
                    activity[recorded, source] = x[source]
                activity[recorded, sources + 1] = teacher
                recorded += 1
    return peaks


@inner
def _random_bit(key: int, block: int) -> bool:
    """Return a random bit for each key and block, so that no episode's noise is stored."""
    return bool(_mix(_mix(np.uint64(key)) + np.uint64(block)) >> np.uint64(63))


@inner
def _mix(bits: np.uint64) -> np.uint64:
    """The output function of the SplitMix64 generator."""
    bits *= np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inner
def _move_inputs(x: Floats, episodes: Integers, index: int, step: int, noise_level: float) -> float:
    """Move each channel toward its goal; return the sum of the changes."""
    pulsed = NO_CUE
    if step < PULSE_STEPS:
        pulsed = START
    elif 0 <= step - FIRST_SLOT < PULSE_STEPS:
        pulsed = episodes[index, FIRST_CUE]
    elif 0 <= step - SECOND_SLOT < PULSE_STEPS:
        pulsed = episodes[index, SECOND_CUE]
    elif 0 <= step - DELAY_BEGINS - episodes[index, DELAY] < PULSE_STEPS:
        pulsed = TRIGGER
    noisy = noise_level > 0 and _random_bit(episodes[index, NOISE_KEY], step // NOISE_BLOCK)
    moved = 0.0
    for channel in range(CONSTANT):
        goal = noise_level if channel == NOISE and noisy else 1.0 if channel == pulsed else 0.0
        change = max(-_INPUT_SLEW, min(_INPUT_SLEW, goal - x[channel]))
        x[channel] += change
        moved += abs(change)
    return moved


@inner
def _move_neurons(x: Floats, neurons: Floats, weights: Floats, leaks: Floats) -> float:
    """Advance all neurons by a step, and return the summed change of the hidden outputs."""
    targets, sources = weights.shape
    for target in range(targets):
        drive = 0.0
        for source in range(sources):
            drive += weights[target, source] * x[source]
        neurons[_DRIVE, target] = drive
    moved = 0.0
    for target in range(targets):
        state, drive = neurons[_STATE, target], neurons[_DRIVE, target]
        state = max(0.0, state + leaks[target] * (drive - state))
        # A silent neuron takes its slope at its drive, so that it can learn to fire again.
        level = tanh(0.5 * (state if state > 0 else drive))
        fired = level if state > 0 else 0.0
        change = abs(fired - x[FIRST_HIDDEN + target])
        x[FIRST_HIDDEN + target] = fired
        neurons[_STATE, target] = state
        neurons[_SLOPE, target] = 0.5 * (1 - level * level)
        neurons[_MOVED, target] = change
        moved += change if target < targets - 1 else 0.0
    return moved


@inner
def _pass_errors_back(neurons: Floats, weights: Floats, backward: Floats) -> None:
    """v ← v + m (w f′ − v), then δ_k ← Σ_j v_jk δ_j / W for all hidden k at once."""
    targets, units = backward.shape
    for unit in range(units):
        error = 0.0
        for target in range(targets):
            forward = weights[target, FIRST_HIDDEN + unit] * neurons[_SLOPE, target]
            backward[target, unit] += neurons[_MOVED, target] * (forward - backward[target, unit])
            error += backward[target, unit] * neurons[_ERROR, target]
        neurons[_NEXT_ERROR, unit] = 0.0 if abs(error) < _NEGLIGIBLE else error / WEIGHT_LIMIT
    for unit in range(units):
        neurons[_ERROR, unit] = neurons[_NEXT_ERROR, unit]


@inner
def _update_traces(traces: Floats, x: Floats, neurons: Floats, leaks: Floats, gate: float) -> None:
    """Move the traces towards c: p with time, q with any change, r with the target's change.

    q̃ is the value that q last had while x > 0.
    """
    for target in range(traces.shape[1]):
        slope, moved, leak = neurons[_SLOPE, target], neurons[_MOVED, target], leaks[target]
        for source in range(traces.shape[2]):
            c = x[source] * slope
            p, q, r = (
                traces[_P, target, source],
                traces[_Q, target, source],
                traces[_R, target, source],
            )
            p, q, r = p + leak * (c - p), q + gate * (c - q), r + moved * (c - r)
            traces[_P, target, source] = p if p > _NEGLIGIBLE else 0.0
            traces[_Q, target, source] = q if q > _NEGLIGIBLE else 0.0
            traces[_R, target, source] = r if r > _NEGLIGIBLE else 0.0
            if x[source] > 0:
                traces[_KEPT_Q, target, source] = q


@inner
def _update_weights(
    weights: Floats, raw: Floats, traces: Floats, neurons: Floats, rates: Floats, sums: Floats
) -> None:
    targets, sources = weights.shape
    for target in range(targets):
        scaled_error = rates[target] * neurons[_ERROR, target]
        if scaled_error == 0:
            continue
        is_output = 1 if target == targets - 1 else 0
        for source in range(sources):
            is_hidden = 1 if source >= FIRST_HIDDEN else 0
            change = 0.0
            for trace in range(4):
                change += sums[is_output, is_hidden, trace] * traces[trace, target, source]
            if is_hidden:
                share = weights[target, source] / WEIGHT_LIMIT
                raw[target, source] += scaled_error * change * 0.5 * (1 - share * share)
                bounded = tanh(raw[target, source] / (2 * WEIGHT_LIMIT))
                weights[target, source] = WEIGHT_LIMIT * bounded
            else:
                raw[target, source] += scaled_error * change
                if source == CONSTANT and not is_output:
                    raw[target, source] = min(raw[target, source], HIDDEN_BIAS_LIMIT)
                weights[target, source] = raw[target, source]
