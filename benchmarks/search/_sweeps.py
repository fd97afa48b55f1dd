"""What the benchmarks of the search share: their sweeps, and a way to run them."""

import atexit
import math
import time
from contextlib import ExitStack
from functools import cache
from typing import Any, NamedTuple

import resweep
from benchmarks.harness import running_server, timed_sweep
from resweep.results import Summary

Document = dict[str, Any]


class Leader(NamedTuple):
    seconds: float
    """From sending the sweep until its score was known."""
    score: float
    params: Document


class Result(NamedTuple):
    score: float
    """The winner's, in the search."""
    test: Summary | None
    """Of the winner's objective, if it was confirmed."""
    train_steps: int
    busy_seconds: float
    seconds: float
    """From sending the sweep until hearing that it has ended."""
    leaders: list[Leader]
    """Each candidate that was, for a while, the best."""
    sign: int
    """Turns the objective so that lower is better."""

    def seconds_to(self, score: float) -> float:
        good = (each for each in self.leaders if self.sign * each.score <= self.sign * score)
        return min((each.seconds for each in good), default=math.inf)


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


@cache
def client() -> resweep.Client:
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(running_server())


def run(spec: Document) -> Result:
    """All sweeps of a benchmark share one warm server."""
    sent_at = time.time()
    id, seconds = timed_sweep(client(), spec)
    ended = client().report(id)
    if ended.best is None:
        raise SystemExit(f"a sweep has no winner: {ended.sweep.note}")
    best, usage = ended.best, ended.sweep.usage
    sign, leaders = 1 if ended.sweep.direction == "min" else -1, []
    completed = [c for c in ended.candidates if c.status == "completed" and c.score is not None]
    for each in sorted(completed, key=lambda c: (c.scored_after, sign * c.score)):
        if not leaders or sign * each.score < sign * leaders[-1].score:
            at = ended.sweep.started_at.timestamp() - sent_at + each.scored_after
            leaders.append(Leader(at, each.score, each.params))
    test = best.test[ended.sweep.objective] if best.test else None
    return Result(
        best.candidate.score, test, usage.train_steps, usage.busy_seconds, seconds, leaders, sign
    )
