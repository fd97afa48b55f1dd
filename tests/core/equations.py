"""The equations in plain numpy, written for reading. They check the kernels."""

import numpy as np


def run_reservoir(weights, inputs, leak=1.0, fed_back=None):
    """The rates at each step; `fed_back[t]` stands in for the output of step t − 1."""
    recurrent, w_in, w_fb, bias = weights
    rates, states = np.zeros(len(bias)), []
    for t, x in enumerate(inputs):
        drive = recurrent @ rates + w_in @ x + bias
        if fed_back is not None:
            drive += w_fb @ fed_back[t]
        rates = (1 - leak) * rates + leak * np.tanh(drive)
        states.append(rates)
    return np.array(states)


def rls_step(inverse, features):
    """Updates P in place and returns the gain c k."""
    k = inverse @ features
    c = 1 / (1 + features @ k)
    inverse -= c * np.outer(k, k)
    return c * k


def run_force(weights, inputs, targets, penalty, rate, leak=1.0, mixing=None):
    """FORCE with no intercept; returns the readout and the recurrent weights.

    With `mixing`, each unit's recurrent weights follow its mix of the errors.
    """
    recurrent, w_in, w_fb, bias = weights
    recurrent, units = recurrent.copy(), len(bias)
    rates, output = np.zeros(units), np.zeros(targets.shape[1])
    readout, inverse = np.zeros((targets.shape[1], units)), np.eye(units) / penalty
    feeds = [np.flatnonzero(row) for row in recurrent]
    inverses = [np.eye(feed.size) / penalty for feed in feeds]
    for x, target in zip(inputs, targets, strict=True):
        drive = recurrent @ rates + w_in @ x + bias + (w_fb @ output if w_fb.size else 0)
        rates = (1 - leak) * rates + leak * np.tanh(drive)
        output = readout @ rates
        readout += rate * np.outer(target - output, rls_step(inverse, rates))
        if mixing is not None:
            for unit, feed in enumerate(feeds):
                gain = rls_step(inverses[unit], rates[feed])
                recurrent[unit, feed] += mixing[unit] @ (target - output) * gain
    return readout, recurrent


def sensitivity(row, sources, other_drive):
    return (1 - np.tanh(row @ sources + other_drive) ** 2) * np.linalg.norm(row)


def run_sal(weights, inputs, target, rate, smoothing, leak=1.0, everything=False):
    """Returns the adjusted [recurrent | input | feedback] weights, and which units froze."""
    recurrent, w_in, w_fb, bias = weights
    matrix, units = np.hstack([recurrent, w_in, w_fb]), len(bias)
    adjustable = matrix != 0
    adjustable[:, units:] &= everything
    rates, mean, frozen = np.zeros(units), np.zeros(units), np.zeros(units, bool)
    for x in inputs:
        sources = np.concatenate([rates, x, np.zeros(w_fb.shape[1])])
        new = np.tanh(matrix @ sources + bias)
        for j in np.flatnonzero(~frozen & adjustable.any(axis=1)):
            own = adjustable[j]
            norm, slope = np.linalg.norm(matrix[j, own]), 1 - new[j] ** 2
            mean[j] = (1 - smoothing) * mean[j] + smoothing * slope * norm
            frozen[j] = mean[j] > target
            if not frozen[j]:
                gradient = slope * (matrix[j, own] / norm - 2 * new[j] * norm * sources[own])
                matrix[j, own] += rate * gradient
        rates = (1 - leak) * rates + leak * new
    return matrix, frozen


def ridge_by_svd(features, targets, penalty):
    left, singular, right = np.linalg.svd(features, full_matrices=False)
    return ((right.T * (singular / (singular**2 + penalty))) @ left.T @ targets).T


def with_intercept(states):
    return np.hstack([states, np.ones((len(states), 1))])
