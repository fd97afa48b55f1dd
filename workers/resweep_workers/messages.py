"""The messages between a dispatcher and a worker."""

from dataclasses import dataclass
from typing import Any

from resweep_core.execution.requests import TrialRequest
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
    large: list[int]
    """The positions of the trials whose states are returned apart from the report."""


@dataclass(frozen=True, slots=True)
class SliceReport:
    progress: list[Progress]
    seconds: float
    large_bytes: list[int]
    """The sizes of the states that are returned apart from this report."""
    environment: dict[str, str]
    """The worker's versions and CPU, which are stored with the sweep."""
