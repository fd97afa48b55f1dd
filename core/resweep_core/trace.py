"""What a trial did over time, in one form for every kind."""

import math
from typing import Literal

from pydantic import BaseModel

from resweep_core.arrays import Floats

MAX_POINTS = 2000
"""The most points a kind puts in one line."""
_ALL_PANELS = 12
_FEW_PANELS = 6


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
    dates: list[str] | None = None
    """The date of each `time`, in ISO 8601 on the data's own clock."""
    excerpts: list[str] = []
    """What the trace is limited to, such as "the first 500 of 2,000 steps"."""


def traced(count: int) -> list[int]:
    """Choose which outputs get a panel: all of a few, or an even spread of many."""
    shown = count if count <= _ALL_PANELS else _FEW_PANELS
    return [panel * (count - 1) // max(1, shown - 1) for panel in range(shown)]


def excerpt(shown: int, total: int, noun: str, which: str = "") -> list[str]:
    """Return an entry for `Trace.excerpts`, unless all is shown."""
    return [f"{which} {shown:,} of {total:,} {noun}".lstrip()] if shown < total else []


def finite_values(values: Floats) -> list[float | None]:
    """Convert an array to a line's values, with None for NaN and infinity, which JSON lacks."""
    return [value if math.isfinite(value) else None for value in values.tolist()]
