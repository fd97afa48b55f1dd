"""The messages between a dispatcher and a worker.

Their long lists travel as plain tuples, which pickle several times faster than any class.
"""

from dataclasses import dataclass
from typing import Any

from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.execution.slices import Progress

State = Any
"""A trial's training state: bytes, or a reference to them in Ray's object store."""


@dataclass(frozen=True, slots=True)
class SliceRequest:
    """One slice of a job."""

    spec: str
    """The spec as JSON, which is also the key of a worker's cache of sweeps."""
    datasets: dict[str, Any]
    """By id, a reference with which a worker fetches the dataset."""
    trials: list[TrialRequest]
    params: list[dict[str, Any]]
    states: list[State | None]
    seconds: float
    slots: int
    """How many states may be returned apart from the report. It is 0 if they are small."""

    def __reduce__(self) -> tuple[Any, ...]:
        rest = self.params, self.states, self.seconds, self.slots
        return _request, (self.spec, self.datasets, list(map(tuple, self.trials)), *rest)


@dataclass(frozen=True, slots=True)
class SliceReport:
    progress: list[Progress]
    seconds: float
    in_slots: list[tuple[int, int]]
    """For each state that is returned apart from this report, its trial's position and its size."""
    environment: dict[str, str]
    """The worker's versions and CPU, which are stored with the sweep."""
    compile_seconds: float = 0.0
    """The part of `seconds` that went to compiling or loading kernels."""

    def __reduce__(self) -> tuple[Any, ...]:
        rows = [(p.outcome and tuple(p.outcome), p.state, p.steps) for p in self.progress]
        return _report, (rows, self.seconds, self.in_slots, self.environment, self.compile_seconds)


def _request(spec: str, datasets: dict[str, Any], rows: list[Any], *rest: Any) -> SliceRequest:
    return SliceRequest(spec, datasets, [tuple.__new__(TrialRequest, row) for row in rows], *rest)


def _report(rows: list[Any], *rest: Any) -> SliceReport:
    progress = [Progress(o and tuple.__new__(Outcome, o), state, steps) for o, state, steps in rows]
    return SliceReport(progress, *rest)
