"""Small direct forecasters, tuned in this process."""

import numpy as np
import pandas as pd

from resweep_core.io.reading import read_table
from resweep_core.models.base import Model
from resweep_core.search.driver import run_sweep
from resweep_core.search.parsing import parse_spec


def swept(frame, data=None, search=True, **fields):
    table = read_table(frame.to_csv(index=False).encode())
    experiment = {"kind": "forecast", "method": "direct", **fields}
    spec = {"experiment": experiment | {"data": {"dataset": table.id, **(data or {})}}}
    if search:
        spec |= {"space": "auto", "search": {"candidates": 8, "rounds": 1}}
    return run_sweep(parse_spec(spec), {table.id: table})


def tuned(frame, data=None, search=True, **fields):
    """The winner's model, after a trip through its file."""
    return Model.from_bytes(swept(frame, data, search, **fields).model)


def dated(freq="D", start="2022-01-03", **columns):
    frame = pd.DataFrame(columns)
    frame.insert(0, "time", pd.date_range(start, periods=len(frame), freq=freq))
    return frame


def noise(size, sd=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, sd, size)


def weekly(size):
    return np.resize([0.0, 1, 2, 3, 5, 9, 7], size)


def daily(size):
    return np.sin(np.arange(size) * np.pi / 12) ** 3
