"""Draw a forecast after its history, with its prediction intervals."""

import io
from collections.abc import Sequence
from itertools import islice, product
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from resweep.views.figure import STYLE, TONES
from resweep.views.names import Format
from resweep_core.datasets.dataset import Label
from resweep_core.models.labelled import Labelled

_PANELS = 6


def render_forecast(forecast: Labelled, outputs: Sequence[str], format: Format) -> bytes:
    """Return the content of the image file, with a panel for each of the first few series."""
    labels = list(dict.fromkeys(forecast.series)) or [None]
    panels = list(islice(product(labels, outputs), _PANELS))
    # A user's names are not to be read as mathematics.
    style: Any = STYLE | {"text.parse_math": False}
    with matplotlib.rc_context(style):
        figure = Figure((7, 0.8 + 1.6 * len(panels)), layout="constrained")
        grid = figure.subplots(len(panels), squeeze=False).ravel()
        for axes, (label, column) in zip(grid, panels, strict=True):
            _draw(axes, forecast, label, column)
        grid[-1].set_xlabel("" if forecast.calendar else "step")
        figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper right", ncols=4)
        if (total := len(labels) * len(outputs)) > len(panels):
            figure.supxlabel(f"The first {len(panels)} of {total:,} series", fontsize=7)
        buffer = io.BytesIO()
        figure.savefig(buffer, format=format)
    return buffer.getvalue()


def _draw(axes: Axes, forecast: Labelled, label: Label, column: str) -> None:
    if forecast.history:
        axes.plot(
            *_line(forecast.history, label, column), color=TONES["ink"], lw=0.8, label="history"
        )
    times, values = _line(forecast, label, column)
    marker = "." if len(values) < 4 else ""
    axes.plot(times, values, color=TONES["hue-0"], lw=1.2, marker=marker, label="forecast")
    for name in forecast.columns:
        if (level := name.removeprefix(f"{column}_lo_")) != name:
            low, high = (
                _line(forecast, label, f"{column}_{side}_{level}")[1] for side in ("lo", "hi")
            )
            alpha = 0.1 + 0.9 * (1 - float(level) / 100)
            axes.fill_between(
                times,
                low,
                high,
                color=TONES["hue-0"],
                alpha=alpha,
                lw=0,
                label=f"{level}% interval",
            )
    axes.set_ylabel(column)
    if label is not None:
        axes.set_title(f"{forecast.series_name} {label}", loc="left")


def _line(table: Labelled, label: Label, column: str) -> tuple[Any, Any]:
    """Return the times, on the data's own clock, and the values of one series."""
    rows = np.array([each == label for each in table.series] or [True] * len(table.values))
    return table.local_times()[rows], table.values[rows, table.columns.index(column)]
