"""How far a direct forecast looks ahead by default, and how much data it holds out."""

import numpy as np

from resweep_core.arrays import Integers
from resweep_core.datasets.dataset import Dataset
from resweep_core.datasets.splits import HoldOut, Split, split_dataset

LEAST_TRAINING = 4
"""The fewest steps that training needs besides one window."""


def usual_length(lengths: Integers) -> int:
    """Return the median length of the series, where longer ones count for more."""
    return int(np.median(np.repeat(lengths, np.minimum(lengths, 1000))))


def default_steps(lengths: Integers, seasons: tuple[float, ...]) -> int:
    """Return the default horizon: two short seasons, one medium one, or a quarter of a long one."""
    period = seasons[0] if seasons else 6
    steps = round(2 * period if period < 12 else period if period <= 48 else period / 4)
    return min(steps, max(1, usual_length(lengths) // 8))


def held_out_steps(lengths: Integers, steps: int) -> tuple[int, int]:
    """Return the default sizes of the validation and the test part, in steps of one series.

    Each holds a whole window if the data allows. The test is small, so that the search sees
    recent data.
    """
    usual = usual_length(lengths)
    validation = min(max(steps, usual // 5), usual // 3)
    test = min(max(steps, usual // 10), usual // 4)
    # A short series must keep one whole window to train on.
    share = min(1, (usual - steps - LEAST_TRAINING) / max(1, validation + test))
    return max(2, int(share * validation)), max(2, int(share * test))


def forecast_split(
    dataset: Dataset, steps: int, hold_out: HoldOut, sizes: tuple[int | None, ...] = (None,) * 3
) -> Split:
    """Cut a dataset for a direct forecast of that many steps. A size of None gets its default."""
    if sizes[0] is None and hold_out == "time":
        lengths = np.array(dataset.lengths)
        validation, test = held_out_steps(lengths, steps)
        held = [int(np.minimum(lengths, each).sum()) for each in (test, test + validation)]
        sizes = (None, sizes[1] or held[1] - held[0], sizes[2] or held[0])
    return split_dataset(dataset, 0, sizes, hold_out)
