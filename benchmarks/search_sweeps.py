"""What the benchmarks of the search share: two NARMA10 sweeps, and a way to run them."""

import tempfile
from typing import Any, NamedTuple

import resweep

Document = dict[str, Any]


class Result(NamedTuple):
    params: Document
    """Of the winner."""
    score: float
    test: float | None
    """The winner's median test nmse, if it was confirmed."""
    train_steps: int


def force_sweep(train_steps: int) -> Document:
    """The paper's network, with its scales and FORCE's settings left to the search."""
    return {
        "experiment": {
            "kind": "narma",
            "washout": 0,
            "train_steps": train_steps,
            "validation_steps": 3000,
            "test_steps": 3000,
            "normalize": False,
            "reservoir": {"units": 200, "density": 0.2, "bias_scale": 0},
            "readout": {"method": "force", "intercept": False},
        },
        "space": {
            "reservoir.spectral_radius": {"low": 0.1, "high": 1.4},
            "reservoir.input_scale": {"low": 0.01, "high": 2, "log": True},
            "reservoir.feedback_scale": {"low": 0.01, "high": 2, "log": True},
            "readout.rate": {"low": 0.1, "high": 1},
            "readout.regularization": {"low": 1e-3, "high": 100, "log": True},
        },
        "seeds": 1,
    }


def ridge_sweep(train_steps: int) -> Document:
    experiment = {"kind": "narma", "train_steps": train_steps, "reservoir": {"units": 200}}
    return {"experiment": experiment, "space": "auto", "seeds": 1}


def run(spec: Document) -> Result:
    """On the server in RESWEEP_SERVER, or else on this machine."""
    with tempfile.TemporaryDirectory() as home:
        ended = resweep.run(spec, home=home, progress=False)
    if ended.best is None:
        raise SystemExit(f"a sweep has no winner: {ended.sweep.note}")
    winner, test = ended.best.candidate, ended.best.test
    assert winner.score is not None
    test_nmse = test["nmse"].median if test else None
    return Result(winner.params, winner.score, test_nmse, ended.sweep.usage.train_steps)
