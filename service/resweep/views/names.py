"""The names of views and file formats, kept apart so that `resweep --help` imports little."""

from os import PathLike
from pathlib import Path
from typing import Literal, get_args

ViewName = Literal[
    "cells",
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
    "forecast",
    "backtest",
]
TableFormat = Literal["csv", "md", "tex"]
Format = Literal["png", "svg", "pdf"]


def figure_format(path: str | PathLike[str]) -> Format | None:
    """Return the format that a file's name asks for, or None if it is not one of a figure."""
    formats: dict[str, Format] = {f".{each}": each for each in get_args(Format)}
    return formats.get(Path(path).suffix.lower())
