"""Exponential smoothing of series that lie end to end. Each output uses only earlier values."""

import math

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.kernels.compiler import in_place_kernel, kernel

_RATES = np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.6, 1.0])


@in_place_kernel
def fill_from_past(values: Floats, bounds: Integers, period: int) -> None:
    """Fill each gap with the last value plus the change that followed it a season earlier."""
    for series in range(bounds.size - 1):
        first, stop = bounds[series], bounds[series + 1]
        seen = first
        while seen < stop and math.isnan(values[seen]):
            seen += 1
        for t in range(first, stop):
            if t < seen:
                values[t] = values[seen] if seen < stop else 0.0
            elif math.isnan(values[t]):
                values[t] = values[t - 1]
                if period > 1 and t - period > seen:
                    values[t] += values[t - period] - values[t - period - 1]


@kernel
def level_and_scale(values: Floats, bounds: Integers, window: float, settling: int) -> Floats:
    """Return five rows: the adaptive level, its rate, the scale, the mean and the trend's slope.

    The level averages simple exponential smoothers, by how well each has predicted so far. The
    scale is its mean absolute error over about `window` steps. Errors in the first `settling`
    steps are soon forgotten.
    """
    out = np.zeros((5, values.size))
    levels, errors = np.zeros(_RATES.size), np.zeros(_RATES.size)
    for series in range(bounds.size - 1):
        first = bounds[series]
        scale = total = moment = 0.0
        for t in range(first, bounds[series + 1]):
            age = t - first
            count = age - settling + 3 if age > settling > 3 else max(age, 1)
            if age:
                scale += (abs(values[t] - out[0, t - 1]) - scale) / min(count, window)
            least = math.inf
            for k in range(_RATES.size):
                error = values[t] - levels[k] if age else 0.0
                errors[k] = errors[k] + (abs(error) - errors[k]) / min(count, 200) if age else 0.0
                levels[k] = levels[k] + max(_RATES[k], 1 / (age + 1)) * error if age else values[t]
                least = min(least, errors[k])
            weights = level = rate = 0.0
            for k in range(_RATES.size):
                weight = least / errors[k] if errors[k] > 0 else 1.0
                for _ in range(5):
                    weight *= weight
                weights += weight
                level += weight * (levels[k] - values[t])
                rate += weight * _RATES[k]
            total += values[t] - values[first]
            moment += age * (values[t] - values[first])
            out[0, t], out[1, t], out[2, t] = values[t] + level / weights, rate / weights, scale
            out[3, t] = values[first] + total / (age + 1)
            if age > 1:
                out[4, t] = 12 * (moment - total * age / 2) / ((age + 1.0) * age * (age + 2.0))
    return out


@in_place_kernel
def moving_average(values: Floats, bounds: Integers, lag: int, window: float, out: Floats) -> None:
    """Average every `lag`-th value, exponentially over about `window` of them."""
    for series in range(bounds.size - 1):
        first = bounds[series]
        for t in range(first, bounds[series + 1]):
            count = min((t - first) // lag + 1, window)
            earlier = out[t - lag] if t - first >= lag else 0.0
            out[t] = earlier + (values[t] - earlier) / count


@in_place_kernel
def running_summary(values: Floats, bounds: Integers, out: Floats) -> None:
    """Write three rows: the least, the greatest and the sum of each series' values so far."""
    for series in range(bounds.size - 1):
        least, greatest, total = math.inf, -math.inf, 0.0
        for t in range(bounds[series], bounds[series + 1]):
            if not math.isnan(values[t]):
                least, greatest = min(least, values[t]), max(greatest, values[t])
                total += values[t]
            out[0, t], out[1, t], out[2, t] = least, greatest, total
