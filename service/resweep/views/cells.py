"""The figure of a comparison: each cell's mean and confidence interval against a compared field."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from resweep.results import ENDED, Cell
from resweep.store.cells import read_cells
from resweep.views.cell_table import caption, score_title
from resweep.views.chart import HUES, Chart, NothingToDrawError, Scale, Series, Tick, View, hue
from resweep.views.parameter import Parameter, parameter_of
from resweep.views.score_axis import fit_axis
from resweep.views.source import Source
from resweep.views.wording import label, number, sentences, settings, short_names
from resweep_core.errors import InputError
from resweep_core.search.dimensions import Choice, identity, is_number

_MAX_TICKS = 10
_MAX_CHARTS = 12


class _Point(NamedTuple):
    params: dict[str, Any]
    y: float
    low: float | None = None
    high: float | None = None


def cells(source: Source) -> View:
    """Draw a curve for each value of a second compared field, and a chart for each of the rest.

    A compared field among the options' parameters is the x axis. A tuned one takes the place of
    the score, which shows how its best value changes from cell to cell.
    """
    sweep, options = source.sweep, source.options
    if not (compare := sweep.compare):
        raise NothingToDrawError("This sweep has no `compare`, and so no cells.")
    for path in set(options.parameter) - {*compare, *sweep.axes}:
        known = ", ".join([*compare, *sweep.axes])
        raise InputError(f"{path!r} is not one of {known}", "parameter")
    found = read_cells(source.database, sweep.id, options.metric)
    fields = [_field(path, found) for path in compare]
    along = max(fields, key=lambda each: (each.path in options.parameter, *_suitability(each)))
    others = [each for each in fields if each is not along and each.dimension.size > 1]
    tuned = next((path for path in options.parameter if path not in compare), None)
    points, y, reading = _settings(source, found, tuned) if tuned else _scores(source, found)
    coloured = next((each for each in others if each.dimension.size <= HUES), None)
    held = [each.path for each in others if each is not coloured]
    panels: dict[Any, list[_Point]] = {}
    for point in points:
        panels.setdefault(identity([point.params.get(path) for path in held]), []).append(point)
    if len(panels) > _MAX_CHARTS:
        raise NothingToDrawError(f"These cells would fill {len(panels)} charts: see their table.")
    charts = [
        Chart(
            title=_named({path: panel[0].params.get(path) for path in held}),
            x=_scale(along),
            y=y,
            series=_series(panel, along, coloured),
        )
        for panel in panels.values()
    ]
    missing = len(found) - len(points)
    left_out = f"{missing} of {len(found)} cells have no value to draw." if missing else None
    notes = [sweep.note] if sweep.note else []
    return View(
        caption=sentences(reading, left_out), charts=charts, notes=notes, parameters=[along.path]
    )


def _scores(source: Source, found: Sequence[Cell]) -> tuple[list[_Point], Scale, str]:
    sweep, options = source.sweep, source.options
    points = [_Point(c.labels, e.mean, e.low, e.high) for c in found if (e := c.estimate)]
    if not points:
        raise NothingToDrawError(f"No cell has a score{'' if sweep.status in ENDED else ' yet'}.")
    low_is_best = sweep.metrics[options.metric or sweep.objective] == "min"
    title = score_title(sweep, found, options.metric)
    axis = fit_axis(title, [p.y for p in points], low_is_best, options.scale, trim_outliers=False)
    ends = [end for p in points for end in p[1:] if end is not None and (end > 0 or not axis.log)]
    axis = fit_axis(title, ends, low_is_best, "log" if axis.log else "linear", trim_outliers=False)
    points = [p._replace(low=p.low and axis.clipped(p.low)) for p in points]
    better = f"{'Lower' if low_is_best else 'Higher'} is better."
    return points, axis.scale(), sentences(caption(found), better)


def _settings(source: Source, found: Sequence[Cell], path: str) -> tuple[list[_Point], Scale, str]:
    parameter = parameter_of(source.sweep, path)
    placed = ((c, parameter.coordinate(c.best.candidate)) for c in found if c.best and c.estimate)
    if not (points := [_Point(cell.labels, y) for cell, y in placed if y is not None]):
        raise NothingToDrawError(f"No cell has a winner with a value of {path}.")
    scale = parameter.scale().model_copy(update={"title": f"best {path}"})
    return points, scale, f"The {path} of each cell's winner, within the range that was searched."


def _field(path: str, found: Sequence[Cell]) -> Parameter:
    values = list({identity(v): v for v in (cell.labels.get(path) for cell in found)}.values())
    return Parameter(Choice(path, sorted(values) if all(map(is_number, values)) else values))


def _suitability(field: Parameter) -> tuple[bool, bool, float]:
    return field.dimension.size > 1, field.dimension.ordered, field.dimension.size


def _scale(along: Parameter) -> Scale:
    values = along.dimension.values
    if not along.dimension.ordered:
        return Scale(title=along.path, range=(0, 1), ticks=along.ticks(len(values)))
    ticks = [Tick(at=each, label=label(each)) for each in values]
    return along.scale().model_copy(update={"ticks": ticks} if len(ticks) <= _MAX_TICKS else {})


def _series(points: list[_Point], along: Parameter, coloured: Parameter | None) -> list[Series]:
    values = coloured.dimension.values if coloured else [None]
    series = []
    for index, value in enumerate(values):
        own = [p for p in points if not coloured or p.params.get(coloured.path) == value]
        own.sort(key=lambda point: along.dimension.position(point.params.get(along.path)))
        shift = index - (len(values) - 1) / 2
        has_spread = any(point.low is not None for point in own)
        series.append(
            Series(
                mark="curve" if along.dimension.ordered else "points",
                tone=hue(index),
                name=_named({coloured.path: value}) if coloured else None,
                x=[_x(along, point.params.get(along.path), shift) for point in own],
                y=[point.y for point in own],
                low=[point.low for point in own] if has_spread else None,
                high=[point.high for point in own] if has_spread else None,
                text=[f"{number(p.y)}\n" + settings(p.params, "\n") for p in own],
            )
        )
    return [each for each in series if each.x]


def _x(along: Parameter, value: Any, shift: float) -> float:
    """Place a mark a little aside from those of other curves, so that no interval hides another."""
    dimension = along.dimension
    if not dimension.ordered:
        return dimension.position(value) + 0.08 * shift / dimension.size
    low, high = dimension.values[0], dimension.values[-1]
    if along.log:
        return float(value * math.exp(0.01 * shift * math.log(high / low)))
    return float(value + 0.01 * shift * (high - low))


def _named(params: dict[str, Any]) -> str:
    return settings({name: params[path] for path, name in short_names(params).items()})
