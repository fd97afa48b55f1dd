"""A series' last few inputs as the features of a linear model."""

from collections.abc import Iterator

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.supervised import Series

_CHUNK = 1024


def windows(series: Series, rows: Integers, lags: int) -> Floats:
    """[rows, lags, inputs], newest first. Before a recording starts, its first input stands in."""
    earlier = np.maximum(rows[:, None] - np.arange(lags), series.start_of(rows)[:, None])
    return np.asarray(series.inputs.take(earlier, axis=0))


def lagged(series: Series, rows: Integers, lags: int) -> Floats:
    """The windows as rows, each followed by a 1."""
    return np.hstack([windows(series, rows, lags).reshape(len(rows), -1), np.ones((len(rows), 1))])


def in_chunks(series: Series, rows: Integers, lags: int) -> Iterator[tuple[Floats, Floats]]:
    """Features and targets."""
    for first in range(0, len(rows), _CHUNK):
        chunk = rows[first : first + _CHUNK]
        yield lagged(series, chunk, lags), series.targets[chunk]


def normal_equations(
    series: Series, rows: Integers, lags: int, targets: Integers
) -> tuple[Floats, Floats]:
    """XᵀX and XᵀY over those ascending rows, at a cost that is linear in the lags.

    A row's window is the last row's, moved on by one. So the sums for two lags are those for the
    lags before them, but for the rows at the ends of each unbroken run.
    """
    inputs = series.inputs.shape[1]
    size = lags * inputs + 1
    edge = np.zeros((size, inputs + 1 + targets.size))
    for features, wanted in in_chunks(series, rows, lags):
        edge += features.T @ np.hstack([features[:, :inputs], features[:, -1:], wanted[:, targets]])
    begins = (np.diff(rows, prepend=-2) > 1) | np.isin(rows, series.starts)
    gram = np.zeros((size, size))
    older, newer = slice(inputs, -1), slice(-1 - inputs)
    for entering, _ in in_chunks(series, rows[begins], lags):
        gram[older, older] += entering[:, older].T @ entering[:, older]
    for leaving, _ in in_chunks(series, rows[np.roll(begins, -1)], lags):
        gram[older, older] -= leaving[:, newer].T @ leaving[:, newer]
    gram[:, :inputs], gram[:, -1] = edge[:, :inputs], edge[:, inputs]
    gram[:inputs], gram[-1] = edge[:, :inputs].T, edge[:, inputs]
    for first in range(inputs, size - 1, inputs):
        gram[first : first + inputs, older] += gram[first - inputs : first, newer]
    return gram, edge[:, inputs + 1 :]
