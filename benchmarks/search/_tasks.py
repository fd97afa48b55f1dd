"""Series that resweep and its peer are both given, row for row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from reservoirpy import datasets

from resweep_core.arrays import Floats
from resweep_core.datasets.narma import narma
from resweep_core.randomness import TrialSeed

WASHOUT = 100
SCORED = 1000
"""Steps of validation data after the training, and then of test data."""


@dataclass(frozen=True)
class Task:
    inputs: Floats
    targets: Floats
    units: int
    train_steps: int

    def spec(self) -> dict[str, Any]:
        table = np.hstack([self.inputs, self.targets]).astype(np.float64)
        columns = list(range(table.shape[1]))
        experiment = {
            "kind": "regression",
            "data": {"file": table},
            "inputs": columns[: self.inputs.shape[1]],
            "targets": columns[self.inputs.shape[1] :],
            "washout": WASHOUT,
            "train_steps": self.train_steps,
            "validation_steps": SCORED,
            "test_steps": SCORED,
            "reservoir": {"units": self.units},
        }
        return {"experiment": experiment, "space": "auto"}


def ahead(series: Floats, horizon: int, units: int, train_steps: int) -> Task:
    return Task(series[:-horizon], series[horizon:], units, train_steps)


def laser() -> Task:
    return ahead(datasets.santafe_laser(), 1, 200, 3000)


def shared_tasks() -> dict[str, Task]:
    inputs, outputs = narma(TrialSeed(0), "data", 4100, 10)
    return {
        "NARMA10": Task(inputs[:, None], outputs[:, None], 200, 2000),
        "Lorenz-63, 10 ahead": ahead(datasets.lorenz(7200, h=0.02), 10, 300, 5000),
        "Mackey-Glass, 84 ahead": ahead(datasets.mackey_glass(5200, seed=0), 84, 200, 3000),
        "laser": laser(),
    }
