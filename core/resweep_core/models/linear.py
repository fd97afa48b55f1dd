"""A linear model of the last few inputs: an autoregression, where those are past targets."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.supervised import SupervisedData
from resweep_core.errors import DivergenceError
from resweep_core.kernels.inputs import FREE, InputBlock
from resweep_core.models.free_run import Respond
from resweep_core.models.ridge import solve_normal

_CHUNK = 1024


def windows(data: SupervisedData, rows: Integers, lags: int) -> Floats:
    """[rows, lags, inputs], newest first. Before a series starts, its first input stands in."""
    earlier = np.maximum(rows[:, None] - np.arange(lags), data.start_of(rows)[:, None])
    return np.asarray(data.inputs.take(earlier, axis=0))


def lagged(data: SupervisedData, rows: Integers, lags: int) -> Floats:
    """The windows as rows, each followed by a 1."""
    return np.hstack([windows(data, rows, lags).reshape(len(rows), -1), np.ones((len(rows), 1))])


def in_chunks(data: SupervisedData, rows: Integers, lags: int) -> Iterator[tuple[Floats, Floats]]:
    """Yield the features and the targets of those rows, a chunk at a time."""
    for first in range(0, len(rows), _CHUNK):
        chunk = rows[first : first + _CHUNK]
        yield lagged(data, chunk, lags), data.targets[chunk]


def normal_equations(
    data: SupervisedData, rows: Integers, lags: int, targets: Integers
) -> tuple[Floats, Floats]:
    """XᵀX and XᵀY over those ascending rows, at a cost that is linear in the lags.

    Each row's window is the previous one shifted by a step, so XᵀX is nearly block Toeplitz. Only
    the rows at the ends of each unbroken run need a correction.
    """
    inputs = data.inputs.shape[1]
    size = lags * inputs + 1
    edge = np.zeros((size, inputs + 1 + targets.size))
    for features, wanted in in_chunks(data, rows, lags):
        edge += features.T @ np.hstack([features[:, :inputs], features[:, -1:], wanted[:, targets]])
    begins = (np.diff(rows, prepend=-2) > 1) | np.isin(rows, data.starts)
    gram = np.zeros((size, size))
    older, newer = slice(inputs, -1), slice(-1 - inputs)
    for entering, _ in in_chunks(data, rows[begins], lags):
        gram[older, older] += entering[:, older].T @ entering[:, older]
    for leaving, _ in in_chunks(data, rows[np.roll(begins, -1)], lags):
        gram[older, older] -= leaving[:, newer].T @ leaving[:, newer]
    gram[:, :inputs], gram[:, -1] = edge[:, :inputs], edge[:, inputs]
    gram[:inputs], gram[-1] = edge[:, :inputs].T, edge[:, inputs]
    for first in range(inputs, size - 1, inputs):
        gram[first : first + inputs, older] += gram[first - inputs : first, newer]
    return gram, edge[:, inputs + 1 :]


# These cover the common seasons: a week or a year of days, and a day or a week of hours.
_LAGS = (1, 2, 4, 8, 14, 28, 56, 112, 200, 400, 800)
_PENALTIES_PER_ROW = (1e-12, 1e-8, 1e-5, 1e-3, 1e-2, 1e-1, 1.0)


@dataclass(frozen=True)
class Linear:
    """output = weights × (the last `lags` inputs, newest first, and a 1)"""

    lags: int
    weights: Floats

    def running_from(self, data: SupervisedData, row: int) -> Respond:
        """Return a function that runs the model on from that row."""
        features, inputs = lagged(data, np.array([row]), self.lags)[0], data.inputs.shape[1]
        output = self.weights @ features

        def respond(block: InputBlock) -> Floats:
            outputs = np.empty((1, len(block.flags), output.size))
            for t in range(len(block.flags)):
                if block.flags[t] & FREE:
                    features[inputs:-1] = features[: -inputs - 1]
                    features[:inputs] = block.inputs[t]
                    features[: output.size] = output
                    output[:] = self.weights @ features
                outputs[0, t] = output
            return outputs

        return respond


def fit_linear(
    data: SupervisedData, rows: Integers, most_lags: int, scale: float
) -> dict[int, Floats]:
    """Fit weights [penalties, M, F] for each number of lags; NaN where a penalty is too small."""
    inputs, targets = data.inputs.shape[1], data.targets.shape[1]
    fits = {
        lags: np.full((len(_PENALTIES_PER_ROW), targets, lags * inputs + 1), np.nan)
        for lags in _LAGS
        if lags <= most_lags
    }
    for group in data.target_groups:
        present = rows[~np.isnan(data.targets[rows, group[0]])]
        gram, moments = normal_equations(data, present, max(fits), group)
        for lags, weights in fits.items():
            used = np.append(np.arange(lags * inputs), -1)
            system = np.asfortranarray(gram[np.ix_(used, used)].T)
            for each, share in zip(weights, _PENALTIES_PER_ROW, strict=True):
                with suppress(DivergenceError):
                    each[group] = solve_normal(system, moments[used], share * scale)
    return fits
