"""Turning a readout's scores into probabilities, by temperature scaling."""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from resweep_core.arrays import Floats, Integers


class Calibration(NamedTuple):
    """The probabilities are softmax(slope × scores + offsets)."""

    slope: float
    offsets: Floats

    @classmethod
    def fit(cls, scores: Floats, classes: Integers, counts: Integers, balanced: bool) -> Self:
        """Fit to held-out scores. `counts` has the number of training cases in each class.

        The offsets are a fitted multiple of the log of each class's share, so equal classes get
        equal ones. As in Platt's method, targets are smoothed, which keeps the slope finite where
        no case is wrong.
        """
        log_shares = np.log(np.maximum(counts, 0.5) / counts.sum())
        terms = np.stack([scores, np.broadcast_to(log_shares, scores.shape)])
        smoothing = 1 / (len(classes) + 2)
        targets = np.full(scores.shape, smoothing / (len(counts) - 1))
        targets[np.arange(len(classes)), classes] = 1 - smoothing

        def loss_and_gradient(factors: Floats) -> tuple[float, Floats]:
            logs = log_softmax(np.tensordot(factors, terms, 1), axis=1)
            return -np.sum(targets * logs), np.tensordot(terms, np.exp(logs) - targets, 2)

        # A slope above 0 keeps the order of the scores, even if they look no better than chance.
        bounds = [(0.01, 1000), (-1, 1)]
        slope, factor = minimize(loss_and_gradient, [1.0, 0.0], jac=True, bounds=bounds).x
        return cls(float(slope), (factor - balanced) * log_shares)

    def log_probabilities(self, scores: Floats) -> Floats:
        return np.asarray(log_softmax(self.slope * scores + self.offsets, axis=1))
