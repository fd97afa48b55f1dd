"""A heat map of the score over two parameters."""

import math
import statistics
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from resweep.results import Candidate
from resweep.views.chart import Cells, Chart, NothingToDrawError, Scale, Series, Values, View
from resweep.views.comparison import Comparison, compare
from resweep.views.importance import importances
from resweep.views.parameter import Parameter, parameters_of
from resweep.views.score_axis import fit_axis
from resweep.views.source import Source
from resweep.views.ticks import scale_between
from resweep.views.wording import number
from resweep_core.errors import InputError
from resweep_core.search.dimensions import Range
from resweep_core.wording import counted

_MOST_VALUES = 40
_MOST_BINS = 20


@dataclass(frozen=True)
class _Side:
    """One axis of the heat map: a range in its own units, or listed values evenly spaced."""

    parameter: Parameter
    bins: int

    def index(self, candidate: Candidate) -> int | None:
        position = self.parameter.position(candidate)
        return None if position is None else min(int(position * self.bins), self.bins - 1)

    def at(self, positions: list[float]) -> list[float]:
        dimension = self.parameter.dimension
        return dimension.at(np.array(positions)) if isinstance(dimension, Range) else positions

    @property
    def edges(self) -> list[float]:
        return self.at([index / self.bins for index in range(self.bins + 1)])

    def scale(self) -> Scale:
        path, ends = self.parameter.path, (self.edges[0], self.edges[-1])
        if isinstance(self.parameter.dimension, Range):
            return scale_between(path, *ends, self.parameter.log)
        return Scale(title=path, range=ends, ticks=self.parameter.ticks(12))


def heatmap(source: Source) -> View:
    if len(source.options.parameter) > 2:
        raise InputError("a heat map takes two parameters", "parameter")
    comparison = compare(source)
    x, y = (_side(each, len(comparison.unbiased)) for each in _pair(source, comparison))
    losses: dict[tuple[int, int], list[float]] = defaultdict(list)
    for entry in comparison.unbiased:
        column, row = x.index(entry.candidate), y.index(entry.candidate)
        if column is not None and row is not None:
            losses[column, row].append(comparison.loss(entry))
    sign = 1 if comparison.low_is_best else -1
    medians = {cell: sign * statistics.median(found) for cell, found in losses.items()}
    scores = {cell: median for cell, median in medians.items() if math.isfinite(median)}
    if not scores:
        raise NothingToDrawError("No candidate with a score has both of these parameters.")
    axis = fit_axis(comparison.title, scores.values(), comparison.low_is_best, comparison.scale)
    shades: list[Values] = [[None] * x.bins for _ in range(y.bins)]
    text: list[list[str | None]] = [[None] * x.bins for _ in range(y.bins)]
    for (column, row), score in scores.items():
        shades[row][column] = axis.share(score)
        text[row][column] = f"{number(score)} ({counted(len(losses[column, row]), 'candidate')})"
    cells = Cells(
        x_edges=x.edges,
        y_edges=y.edges,
        shades=shades,
        text=text,
        scale=Scale(title=comparison.title, ticks=axis.ticks(5)),
        low_is_best=comparison.low_is_best,
    )
    series = _overlay(comparison, x, y, [cell for cell in medians if cell not in scores])
    return View(
        caption=comparison.caption(
            "A cell is the median of its candidates; a blank one has none.",
            None if all(map(axis.shows, scores.values())) else "The darkest go beyond the scale.",
            unbiased=True,
        ),
        charts=[Chart(x=x.scale(), y=y.scale(), cells=cells, series=series)],
        stage=comparison.stage,
        parameters=[x.parameter.path, y.parameter.path],
    )


def _pair(source: Source, comparison: Comparison) -> list[Parameter]:
    """Return the parameters that were asked for, filled up to two with the most important."""
    swept = parameters_of(source.sweep)
    asked = (
        parameters_of(source.sweep, source.options.parameter) if source.options.parameter else []
    )
    if len(asked) < 2:
        shares = importances(comparison, swept)[1]
        weights = dict(zip((each.path for each in swept), shares, strict=True))
        others = [each for each in swept if each.path not in source.options.parameter]
        asked += sorted(others, key=lambda each: -weights[each.path])
    if len(asked) < 2:
        raise NothingToDrawError("A heat map takes two parameters; this sweep varies one.")
    return asked[:2]


def _side(parameter: Parameter, candidates: int) -> _Side:
    if parameter.dimension.size <= _MOST_VALUES:
        return _Side(parameter, int(parameter.dimension.size))
    return _Side(parameter, min(max(round(math.sqrt(candidates / 3)), 3), _MOST_BINS))


def _overlay(
    comparison: Comparison, x: _Side, y: _Side, lost: list[tuple[int, int]]
) -> list[Series]:
    series = []
    if lost:
        xs = x.at([(column + 0.5) / x.bins for column, _ in lost])
        ys = y.at([(row + 0.5) / y.bins for _, row in lost])
        series.append(Series(mark="crosses", tone="warning", name="diverged", x=[*xs], y=[*ys]))
    if best := comparison.best():
        across, up = x.parameter.position(best.candidate), y.parameter.position(best.candidate)
        if across is not None and up is not None:
            series.append(
                Series(
                    mark="star",
                    tone="winner",
                    name=comparison.source.best_name,
                    x=[*x.at([across])],
                    y=[*y.at([up])],
                    text=[best.text],
                    candidates=[best.candidate.id],
                )
            )
    return series
