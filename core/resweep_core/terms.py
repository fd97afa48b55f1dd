"""The basic types that every layer of the core shares."""

from typing import Literal

Direction = Literal["min", "max"]
Part = Literal["validation", "test"]
Metrics = dict[str, float | None]
"""Values by metric name; None where a metric does not apply."""
