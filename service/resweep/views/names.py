"""The names of views and file formats, kept apart so that `resweep --help` imports little."""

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
    "confusion",
    "trace",
]
Format = Literal["png", "svg", "pdf"]
