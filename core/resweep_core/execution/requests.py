"""The request for a trial, and its outcome."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from resweep_core.terms import Metrics, Part
from resweep_core.trace import Trace


class TrialRequest(NamedTuple):
    """Train one trial of one candidate up to step `stop`, then score it on `part`.

    Scoring on the test part also measures the baselines.
    """

    candidate: int
    trial: int
    stop: int
    part: Part = "validation"
    keep_state: bool = False
    """Whether to cache the final state, because a later request may resume from it."""
    wants_model: bool = False
    wants_trace: bool = False
    size: float = 1.0
    """The share of the model's units that the trial uses. A small trial's state is not kept."""


class Outcome(NamedTuple):
    """The result of a request: metrics that are finite or None, or else the reason for none."""

    status: Literal["completed", "diverged", "failed"]
    metrics: Metrics = {}  # noqa: RUF012  Outcomes are only read.
    reason: str | None = None
    baselines: Mapping[str, Metrics] = {}
    model: bytes | None = None
    trace: Trace | None = None
