"""What can be drawn, and as what. Apart from the rest, so that `resweep --help` stays quick."""

from typing import Literal

ViewName = Literal[
    "progress",
    "stages",
    "curves",
    "parameters",
    "heatmap",
    "parallel",
    "importance",
    "winner",
    "trace",
]
Format = Literal["png", "svg", "pdf"]
