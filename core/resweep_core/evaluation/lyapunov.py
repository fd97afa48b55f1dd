"""A rough estimate of the largest Lyapunov exponent of a series, which needs no model of it."""

import numpy as np

from resweep_core.arrays import Floats

_MAX_VALUES, _MAX_STEPS, _MAX_PAIRS, _MAX_TIMES = 200_000, 10_000, 1000, 300
_MIN_RISE = 2.0
"""Neighbours must start e² times closer than two random steps, or they show no growth."""
_FITTED = (0.15, 0.5)
"""The shares of that rise between which the slope is fitted: after the distance has turned into
the unstable direction, and before it nears the size of the attractor."""


def largest_exponent(series: Floats) -> float | None:
    """Return the rate per step at which nearest neighbours drift apart (Rosenstein et al. 1993).

    `series` is [steps, columns], in standard deviations. Returns None if its neighbours are too
    far apart, or diverge too quickly, to show a rate.
    """
    from scipy.spatial import KDTree

    series = series[-min(_MAX_STEPS, _MAX_VALUES // series.shape[1] + 1) :]
    period = _mean_period(series)
    if not 0 < 10 * period < len(series):
        return None
    points = _embedded(series, period)
    horizon = min(len(points) // 4, max(30, 20 * period))
    usable = len(points) - horizon
    own = np.arange(0, usable, 1 + usable // _MAX_PAIRS)
    # The Theiler window: a neighbour within one period lies on the same piece of trajectory.
    near = KDTree(points[:usable]).query(points[own], 2 * period + 2)[1]
    other = near[np.arange(len(own)), np.argmax(np.abs(near - own[:, None]) > period, axis=1)]
    times = np.arange(0, horizon, 1 + horizon // _MAX_TIMES)
    curve = np.array([_log_distance(points[own + t], points[other + t], 1e-12) for t in times])
    shuffled = np.random.default_rng(0).permutation(own)
    rise = _log_distance(points[own], points[shuffled], 1e-3) - curve[0]
    first, last = (int(np.argmax(curve >= curve[0] + share * rise)) for share in _FITTED)
    fitted = slice(first, last + 1 if last else None)
    if rise < _MIN_RISE or len(times[fitted]) < 3:
        return None
    return float(np.polyfit(times[fitted], curve[fitted], 1)[0])


def _mean_period(series: Floats) -> int:
    """Return the steps of the power spectrum's mean frequency, or 0 for a constant."""
    power = np.sum(np.abs(np.fft.rfft(series - series.mean(axis=0), axis=0)[1:]) ** 2, axis=1)
    weighted = float(power @ np.fft.rfftfreq(len(series))[1:])
    return round(float(power.sum()) / weighted) if weighted else 0


def _embedded(series: Floats, period: int) -> Floats:
    """Return a delay embedding: six or more dimensions for a smooth series, and two for a map."""
    columns, lag = series.shape[1], max(1, period // 8)
    copies = max(2, -(-6 // columns)) if period > 5 else -(-2 // columns)
    steps = len(series) - (copies - 1) * lag
    return np.hstack([series[copy * lag :][:steps] for copy in range(copies)])


def _log_distance(points: Floats, others: Floats, least: float) -> float:
    return float(np.mean(np.log(np.linalg.norm(points - others, axis=1) + least)))
