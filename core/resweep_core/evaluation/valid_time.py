"""The valid time: how long a model that runs on its own output stays close to the data."""

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.supervised import SupervisedData
from resweep_core.kernels.inputs import LEARN
from resweep_core.kernels.metrics import count_valid
from resweep_core.models.free_run import Respond, free_run
from resweep_core.terms import Part

_FREE_RUNS = 10


def free_run_starts(data: SupervisedData, part: Part, length: int) -> Integers:
    """Pick evenly spread rows from which a free run stays within the part and one series."""
    rows = data.rows(part)
    possible = np.arange(rows.start, rows.stop - length + 1)
    possible = possible[data.start_of(possible + length - 1) <= possible]
    possible = possible[data.flags[possible] & LEARN != 0]
    chosen = np.linspace(0, possible.size - 1, min(_FREE_RUNS, possible.size), dtype=int)
    return np.asarray(possible[chosen])


def valid_steps(respond: Respond, data: SupervisedData, start: int, length: int) -> Floats:
    """Count the steps for which each model stays valid, if only the row `start` is given to it."""
    rows = slice(start, start + length)
    valid, seen = np.zeros(1), 0
    for outputs in free_run(respond, data.inputs[rows], data.flags[start]):
        targets = data.targets[rows][seen : seen + outputs.shape[1]]
        valid = valid + (valid == seen) * count_valid(outputs, targets, data.target_sd)
        seen += len(targets)
        if valid.max() < seen:
            break
    return valid
