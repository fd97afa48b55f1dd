"""One NARMA10 trial in rclib and in ReservoirPy, each in its fastest mode, on one thread."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import rclib
from reservoirpy import nodes
from threadpoolctl import threadpool_limits

from resweep_core.datasets.narma import narma
from resweep_core.randomness import TrialSeed

WASHOUT = 100
SCORED = 1000
INPUT_SCALE = 0.5
PENALTY = {"ridge": 1e-6, "force": 1.5}


@dataclass(frozen=True)
class Work:
    """What every side is asked to do: build a reservoir, train it, and score it."""

    method: str
    units: int
    density: float
    steps: int
    feedback: bool = False

    def __str__(self) -> str:
        return f"{self.method}, {self.units:,} units, density {self.density}, {self.steps:,} steps"

    def experiment(self) -> dict[str, Any]:
        reservoir = {"units": self.units, "density": self.density, "input_scale": INPUT_SCALE}
        return {
            "kind": "narma",
            "washout": WASHOUT,
            "train_steps": self.steps,
            "validation_steps": SCORED,
            "normalize": False,
            "reservoir": reservoir | {"feedback_scale": INPUT_SCALE * self.feedback},
            "readout": {"method": self.method, "regularization": PENALTY[self.method]},
        }


def by_rclib(work, inputs, targets, radius, seed):
    """rclib has no feedback, so it does a little less than the others where that is on."""
    model, trained = rclib.ESN(), WASHOUT + work.steps
    model.add_reservoir(
        rclib.reservoirs.RandomSparse(
            work.units, radius, work.density, 1.0, INPUT_SCALE, include_bias=True, seed=seed
        )
    )
    penalty = PENALTY[work.method]
    if work.method == "ridge":
        model.set_readout(rclib.readouts.Ridge(penalty, include_bias=True))
    else:
        model.set_readout(rclib.readouts.Rls(1.0, penalty, include_bias=True))
    model.fit(inputs[:trained], targets[:trained], washout_len=WASHOUT)
    return model.predict(inputs[work.steps :])[WASHOUT:]


def by_reservoirpy(work, inputs, targets, radius, seed):
    trained, penalty = WASHOUT + work.steps, PENALTY[work.method]
    reservoir = nodes.Reservoir(
        work.units,
        sr=radius,
        rc_connectivity=work.density,
        input_scaling=INPUT_SCALE,
        input_connectivity=1.0,
        seed=seed,
    )
    readout = nodes.Ridge(penalty) if work.method == "ridge" else nodes.RLS(penalty)
    model = reservoir >> readout
    if work.feedback:
        model &= reservoir << readout
    if work.method == "ridge":
        model.fit(inputs[:trained], targets[:trained], warmup=WASHOUT)
    else:
        model.partial_fit(inputs[:trained], targets[:trained])
    return model.run(inputs[trained:])


PEERS = {"rclib": by_rclib, "ReservoirPy": by_reservoirpy}


def peer_trials(peer: str, work: Work, radii: list[float]) -> tuple[float, float]:
    """The median seconds and nmse of a trial. Making the data is not charged to the peer."""
    seconds, errors = [], []
    for seed, radius in enumerate(radii):
        inputs, targets = narma(TrialSeed(seed), "data", WASHOUT + work.steps + SCORED)
        with threadpool_limits(1):
            began = time.perf_counter()
            outputs = PEERS[peer](work, inputs[:, None], targets[:, None], radius, seed)
            seconds.append(time.perf_counter() - began)
        errors.append(np.mean((outputs[:, 0] - targets[-SCORED:]) ** 2) / targets[-SCORED:].var())
    return float(np.median(seconds)), float(np.median(errors))
