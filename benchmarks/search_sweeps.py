"""What the benchmarks of the search share: their sweeps, and a way to run them."""

import atexit
from contextlib import ExitStack
from functools import cache
from typing import Any, NamedTuple

from harness import running_server, sweep

import resweep
from resweep.results import Summary

Document = dict[str, Any]


class Result(NamedTuple):
    score: float
    """The winner's, in the search."""
    test: Summary | None
    """Of the winner's objective, if it was confirmed."""
    train_steps: int
    busy_seconds: float
    wall_seconds: float
    completed: list[tuple[float, float]]
    """For each completed candidate: the seconds into the sweep at which it was, and its score."""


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


@cache
def _client() -> resweep.Client:
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(running_server())


def run(spec: Document) -> Result:
    """All sweeps of a benchmark share one warm server."""
    ended = sweep(_client(), spec)
    if ended.best is None:
        raise SystemExit(f"a sweep has no winner: {ended.sweep.note}")
    best, usage = ended.best, ended.sweep.usage
    assert best.candidate.score is not None
    return Result(
        best.candidate.score,
        best.test[ended.sweep.objective] if best.test else None,
        usage.train_steps,
        usage.busy_seconds,
        usage.wall_seconds,
        [
            (candidate.scored_after or 0.0, candidate.score)
            for candidate in ended.candidates
            if candidate.status == "completed" and candidate.score is not None
        ],
    )
