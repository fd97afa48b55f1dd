"""What is asked of a trial, and what comes back."""

from dataclasses import dataclass, field
from typing import Literal

from resweep_core.kind import Metrics, Part
from resweep_core.trace import Trace


@dataclass(frozen=True, slots=True)
class Order:
    """Train one trial of one candidate up to step `stop`, then score it on `part`.

    Scoring on the test part also measures the baselines.
    """

    candidate: int
    trial: int
    stop: int
    part: Part = "validation"
    keep_state: bool = False
    """A later order may go on from here, so the state is worth caching."""
    wants_model: bool = False
    wants_trace: bool = False


@dataclass(frozen=True, slots=True)
class Outcome:
    """The end of an order. Its metrics are finite or None; without them there is a reason."""

    status: Literal["completed", "diverged", "failed"]
    metrics: Metrics = field(default_factory=dict)
    reason: str | None = None
    baselines: dict[str, Metrics] = field(default_factory=dict)
    model: bytes | None = None
    trace: Trace | None = None
