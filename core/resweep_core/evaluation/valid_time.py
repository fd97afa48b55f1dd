"""The valid time: how long a model that runs on its own output stays close to the data."""

import numpy as np
from numpy.typing import ArrayLike

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.supervised import SupervisedData
from resweep_core.kernels.inputs import LEARN
from resweep_core.kernels.metrics import count_valid
from resweep_core.models.free_run import Respond, free_run
from resweep_core.terms import Metrics, Part

_FREE_RUNS = 10
_CHUNK = 128
_TIE_BREAK = 1e-8
_MIN_SQUARED_ERROR = 1e-34


def free_run_starts(data: SupervisedData, part: Part, length: int) -> Integers:
    """Pick evenly spread rows from which a free run stays within the part and one series."""
    rows = data.rows(part)
    possible = np.arange(rows.start, rows.stop - length + 1)
    possible = possible[data.start_of(possible + length - 1) <= possible]
    possible = possible[data.flags[possible] & LEARN != 0]
    chosen = np.linspace(0, possible.size - 1, min(_FREE_RUNS, possible.size), dtype=int)
    return np.asarray(possible[chosen])


def valid_steps(respond: Respond, data: SupervisedData, start: int, schema: DataSchema) -> Floats:
    """Count the steps for which each model stays valid, if only the row `start` is given to it.

    Runs that stay valid to the end would all tie. To rank them by their errors, each gains under a
    millionth of a step, in proportion to the logarithm of its margin below the bound.
    """
    rows, bound = slice(start, start + schema.free_run), schema.valid_error
    valid, largest, seen = np.zeros(1), np.empty(0), 0
    for outputs in free_run(respond, data.inputs[rows], data.flags[start], _CHUNK):
        targets = data.targets[rows][seen : seen + outputs.shape[1]]
        largest = largest if seen else np.full(len(outputs), _MIN_SQUARED_ERROR)
        counts = count_valid(outputs, targets, data.target_sd, bound, largest)
        valid = valid + (valid == seen) * counts
        seen += len(targets)
        if valid.max() < seen:
            break
    margin = np.maximum(np.log(bound**2 / largest), 0)
    return np.asarray(valid + (valid == schema.free_run) * _TIE_BREAK * margin)


def valid_time(runs: ArrayLike, schema: DataSchema) -> Metrics:
    """Return the metrics of one model's `valid_steps` from several starts."""
    steps = np.asarray(runs)
    return {
        "valid_time": float(steps.mean()) * (schema.dt * (schema.lyapunov or 1.0)),
        "valid_to_end": float(np.mean(steps >= schema.free_run)),
    }
