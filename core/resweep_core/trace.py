"""What a trial did over time, in one form for every kind."""

from typing import Literal

from pydantic import BaseModel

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
