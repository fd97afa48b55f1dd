"""What a trial did over time, in one form for every kind."""

import math
from typing import Literal

from pydantic import BaseModel

from resweep_core.arrays import Floats

MAX_POINTS = 2000
"""The most points a kind puts in one line."""


class Line(BaseModel):
    name: str
    role: Literal["target", "output", "observation", "activity"]
    values: list[float | None]
    spread: list[float | None] | None = None
    """One standard deviation around each value."""


class Panel(BaseModel):
    title: str
    lines: list[Line]


class Trace(BaseModel):
    """Panels that share one time axis."""

    time_label: str
    time: list[float]
    panels: list[Panel]


def finite_values(values: Floats) -> list[float | None]:
    """Convert an array to a line's values, with None for NaN and infinity, which JSON lacks."""
    return [value if math.isfinite(value) else None for value in values.tolist()]
