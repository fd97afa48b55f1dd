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
    layers: int = 1
    delays: int = 0
    """Above 0, NG-RC of degree 2 takes the reservoir's place."""

    def __str__(self) -> str:
        model = f"{self.units:,} units, density {self.density}"
        if self.layers > 1:
            model = f"{self.layers} layers of {model}"
        if self.delays:
            model = f"NG-RC of degree 2, {self.delays} delays"
        return f"{self.method}, {model}, {self.steps:,} steps"

    def experiment(self) -> dict[str, Any]:
        reservoir = {"units": self.units, "density": self.density, "input_scale": INPUT_SCALE}
        reservoir |= {"layers": self.layers, "feedback_scale": INPUT_SCALE * self.feedback}
        return {
            "kind": "narma",
            "washout": WASHOUT,
            "train_steps": self.steps,
            "validation_steps": SCORED,
            "normalize": False,
            "reservoir": None if self.delays else reservoir,
            "ngrc": {"delays": self.delays, "degree": 2} if self.delays else None,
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


def features_by_reservoirpy(work, inputs, radius, seed):
    """Each node is run over the whole series by itself, with no model graph around it."""
    if work.delays:
        return nodes.NVAR(work.delays, 2).run(inputs)
    states = [_reservoir(work, radius, seed).run(inputs)]
    for layer in range(1, work.layers):
        # Each unit hears ten of the layer below, as ours do.
        above = _reservoir(work, radius, seed + 100 * layer, 0.5 / 10**0.5, 10 / work.units)
        states.append(above.run(states[-1]))
    return np.hstack(states)


def _reservoir(work, radius, seed, input_scale=INPUT_SCALE, input_density=1.0):
    return nodes.Reservoir(
        work.units,
        sr=radius,
        rc_connectivity=work.density,
        input_scaling=input_scale,
        input_connectivity=input_density,
        seed=seed,
    )


def by_reservoirpy(work, inputs, targets, radius, seed):
    trained, penalty = WASHOUT + work.steps, PENALTY[work.method]
    if work.delays or work.layers > 1:
        features = features_by_reservoirpy(work, inputs, radius, seed)
        readout = nodes.Ridge(penalty).fit(features[WASHOUT:trained], targets[WASHOUT:trained])
        return readout.run(features[trained:])
    reservoir = _reservoir(work, radius, seed)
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
