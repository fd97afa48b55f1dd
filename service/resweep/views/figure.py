"""Draw a view with matplotlib, as a figure for a paper."""

import io
import math
from typing import Any, cast

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import NullFormatter

from resweep.views.chart import Cells, Chart, Scale, Series, View
from resweep.views.names import Format

# Okabe and Ito's hues, which readers with any kind of colour blindness can tell apart.
_HUES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#e69f00", "#7a57d1", "#8a6a55")
_SHADES = ("#123f94", "#3c7fdd", "#86b4e8", "#b9c9dd", "#d3d7de")
TONES = {
    "ink": "#1a1a1a",
    "muted": "#a6a6a6",
    "winner": "#f5a100",
    "warning": "#d6455d",
    **{f"hue-{index}": colour for index, colour in enumerate(_HUES)},
    **{f"shade-{index}": colour for index, colour in enumerate(_SHADES)},
}
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "savefig.dpi": 300,
    "date.converter": "concise",
    "text.usetex": False,
    "text.parse_math": True,
    # Text stays text that can be edited, and journals refuse the default Type 3 fonts.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
}
_SYMBOLS = "osD^vPX<"
_PAGE_INCHES = 7.0
_COLUMNS = 3
_LETTERS_AN_INCH = 16
_LEGEND_ROW_INCHES = 0.15


def render(view: View, format: Format, size: tuple[float, float] | None = None) -> bytes:
    """Return the content of the image file. `size` is in inches; the view must have charts."""
    with matplotlib.rc_context(STYLE):
        buffer = io.BytesIO()
        _figure(view, size).savefig(buffer, format=format)
    return buffer.getvalue()


def _figure(view: View, size: tuple[float, float] | None) -> Figure:
    count = len(view.charts)
    columns = 1 if view.stacked else 2 if count == 4 else min(count, _COLUMNS)
    rows = math.ceil(count / columns)
    figure = Figure(size or _size(view, rows), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, sharey=not view.stacked).ravel()
    legend: dict[tuple[str, str], Artist] = {}
    for axes, chart in zip(grid, view.charts, strict=False):
        _draw_chart(axes, chart, legend)
    for axes in grid[count:]:
        axes.remove()
    for index, axes in enumerate(grid[:count]):
        if index % columns:
            axes.set_ylabel("")
    if view.stacked:
        figure.align_ylabels()
    if legend:
        names = [_escape_math(name) for name, _ in legend]
        across = _legend_columns(names, figure.get_figwidth())
        figure.legend([*legend.values()], names, loc="outside upper center", ncols=across)
        if size is None:
            rows = math.ceil(len(names) / across)
            figure.set_figheight(figure.get_figheight() + _LEGEND_ROW_INCHES * (rows - 1))
    return figure


def _size(view: View, rows: int) -> tuple[float, float]:
    if view.stacked:
        return _PAGE_INCHES, max(0.7 + 1.1 * rows, 2.4)
    if len(view.charts) > 1:
        return _PAGE_INCHES, max(0.4 + 1.9 * rows, 2.7)
    has_labels = any(series.mark == "labels" for series in view.charts[0].series)
    return (_PAGE_INCHES, 3.2) if has_labels else (4.5, 3.2)


def _legend_columns(names: list[str], inches: float) -> int:
    """Count the columns that fit. Widths are in letters, plus seven for a marker and its gap."""
    room, widths = inches * _LETTERS_AN_INCH, [len(name) + 7 for name in names]
    return len(names) if sum(widths) <= room else max(int(room / max(widths)), 1)


def _draw_chart(axes: Axes, chart: Chart, legend: dict[tuple[str, str], Artist]) -> None:
    axes.set_title(_escape_math(chart.title))
    axes.set(xscale="log" if chart.x.log else "linear", yscale="log" if chart.y.log else "linear")
    if chart.x.range:
        axes.set_xlim(chart.x.range)
    if chart.y.range:
        axes.set_ylim(chart.y.range)
    if chart.cells:
        _draw_cells(axes, chart.cells)
    for series in chart.series:
        artist = _draw_series(axes, series)
        if series.name:
            legend.setdefault((series.name, series.tone), artist)
    _label(axes.xaxis, chart.x)
    _label(axes.yaxis, chart.y)
    axes.spines["left"].set_visible(chart.y.ticks != [])


def _label(axis: Axis, scale: Scale) -> None:
    axis.set_label_text(_escape_math(scale.title))
    if scale.dates:
        axis.axis_date()
    if scale.ticks is not None:
        labels = [_escape_math(tick.label) for tick in scale.ticks]
        axis.set_ticks([tick.at for tick in scale.ticks], labels)
        axis.set_minor_formatter(NullFormatter())


def _draw_series(axes: Axes, series: Series) -> Artist:
    x, y, colour = np.array(series.x, float), np.array(series.y, float), TONES[series.tone]
    if series.low and series.high:
        low, high = np.array(series.low, float), np.array(series.high, float)
        if series.mark == "line":
            axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
        elif series.mark == "columns":
            axes.vlines(x, low, high, color=TONES["ink"], linewidth=0.8)
        else:
            axes.vlines(x, low, high, color=colour, alpha=0.6, linewidth=0.7)
    texts = [_escape_math(text or "") for text in series.text or ()]
    match series.mark:
        case "bars":
            bars = axes.barh(y, x, height=0.6, color=colour)
            axes.bar_label(bars, texts, padding=2)
            return cast(Artist, bars[0])
        case "columns":
            return cast(Artist, axes.bar(x, y, width=0.5, color=colour)[0])
        case "labels":
            halo = [withStroke(linewidth=2, foreground="white")]
            for text, at in zip(texts, zip(x, y, strict=True), strict=True):
                axes.annotate(
                    text,
                    at,
                    (3, 0),
                    textcoords="offset points",
                    va="center",
                    size=6.5,
                    path_effects=halo,
                )
    return axes.plot(x, y, color=colour, **_line_style(series))[0]


def _line_style(series: Series) -> dict[str, Any]:
    dots = {"linestyle": "none", "marker": "o", "markeredgewidth": 0}
    match series.mark:
        case "points":
            return {**dots, "markersize": 2 if series.thin else 3.5, "alpha": 0.85}
        case "crosses":
            return {**dots, "marker": "x", "markersize": 3.5, "markeredgewidth": 0.8}
        case "star":
            edge = {"markeredgewidth": 0.5, "markeredgecolor": TONES["ink"]}
            return {**dots, **edge, "marker": "*", "markersize": 10, "clip_on": False}
        case "labels":
            return {**dots, "markersize": 2}
        case "steps":
            return {"linewidth": 1, "drawstyle": "steps-post"}
        case "curve" if not series.thin:
            # Symbols keep the curves apart in grey print.
            index = int(series.tone[-1]) if series.tone.startswith("hue") else 0
            return {"linewidth": 1.1, "marker": _SYMBOLS[index], "markersize": 3.2}
    return {"linewidth": 0.6, "alpha": 0.8} if series.thin else {"linewidth": 1}


def _draw_cells(axes: Axes, cells: Cells) -> None:
    shades, colours = np.array(cells.shades, float), "viridis_r" if cells.low_is_best else "viridis"
    mesh = axes.pcolormesh(cells.x_edges, cells.y_edges, shades, cmap=colours, vmin=0, vmax=1)
    bar = axes.figure.colorbar(mesh, ax=axes, aspect=30)
    _label(bar.ax.yaxis, cells.scale)


def _escape_math(text: str) -> str:
    """Escape dollar signs, between which matplotlib reads text as mathematics."""
    return text.replace("$", r"\$")
