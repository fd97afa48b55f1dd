"""Choosing ridge penalties on validation data, in one pass over the states."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.inputs import InputBlock
from resweep_core.kernels.lanes import Lanes
from resweep_core.kernels.metrics import add_errors, error_sums, squared_errors
from resweep_core.kernels.reservoir import record
from resweep_core.models.ridge import Ridge

_TOLERANCE = 0.005
"""Of the penalties whose errors are this close to the least, the largest is the most robust."""


class Choice(NamedTuple):
    penalty: float
    weights: Floats
    sums: Floats
    """The `error_sums` of these weights on the validation data."""


def choose_penalties(
    lanes: Lanes,
    fits: Sequence[Ridge],
    blocks: Iterable[tuple[InputBlock, Floats]],
    states: Floats,
    target_sd: Floats,
    fits_increment: bool,
) -> list[Choice]:
    """Choose for each lane's fit the penalty with the least squared error.

    `blocks` yields inputs and targets, and `states` is a `feature_buffer` that holds one block.
    """
    paths = [fit.path() for fit in fits]
    sums = [error_sums(len(penalties), target_sd.size) for penalties, _ in paths]
    for block, targets in blocks:
        record(lanes, block, states)
        for features, (_, weights), own in zip(states, paths, sums, strict=False):
            rows = features[: len(targets) * lanes.sites]
            products = weights.reshape(-1, weights.shape[2]) @ rows.T
            outputs = products.reshape(*weights.shape[:2], -1).mT.reshape(-1, *targets.shape)
            if fits_increment:
                outputs = outputs + block.inputs[:, : targets.shape[1]]
            add_errors(np.ascontiguousarray(outputs), targets, own)
    choices = []
    for (penalties, weights), own in zip(paths, sums, strict=True):
        errors = (squared_errors(own) / target_sd**2).sum(axis=1)
        best = np.argmax(errors <= np.fmin.reduce(errors) * (1 + _TOLERANCE))
        choices.append(Choice(float(penalties[best]), weights[best].copy(), own[best].copy()))
    return choices
