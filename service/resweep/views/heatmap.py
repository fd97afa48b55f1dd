"""A heat map of the score over two parameters."""

import math
import statistics
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from resweep.results import Candidate
from resweep.views.chart import Cells, Chart, NothingToDrawError, Scale, Series, Values, View
from resweep.views.comparison import Comparison, Entry, compare, name_of_crosses
from resweep.views.importance import importances
from resweep.views.parameter import Parameter, parameters_of
from resweep.views.score_axis import fit_axis
from resweep.views.source import Source
from resweep.views.ticks import scale_between
from resweep.views.wording import number
from resweep_core.errors import InputError
from resweep_core.search.dimensions import Range
from resweep_core.wording import counted

_MAX_VALUES = 40
_MAX_BINS = 20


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
    paths = [x.parameter.path, y.parameter.path]
    members: dict[tuple[int, int], list[Entry]] = defaultdict(list)
    for entry in comparison.unbiased:
        column, row = x.index(entry.candidate), y.index(entry.candidate)
        if column is not None and row is not None:
            members[column, row].append(entry)
    sign = 1 if comparison.low_is_best else -1
    medians = {
        cell: sign * statistics.median(map(comparison.loss, found))
        for cell, found in members.items()
    }
    scores = {cell: median for cell, median in medians.items() if math.isfinite(median)}
    if not scores:
        lack = "In every cell, half the candidates or more have no score."
        apart = f"No candidate has both {paths[0]} and {paths[1]}, so they make no heat map."
        return View(caption=lack if members else apart, parameters=paths)
    axis = fit_axis(comparison.title, scores.values(), comparison.low_is_best, comparison.scale)
    shades: list[Values] = [[None] * x.bins for _ in range(y.bins)]
    text: list[list[str | None]] = [[None] * x.bins for _ in range(y.bins)]
    for (column, row), score in scores.items():
        shades[row][column] = axis.share(score)
        text[row][column] = f"{number(score)} ({counted(len(members[column, row]), 'candidate')})"
    cells = Cells(
        x_edges=x.edges,
        y_edges=y.edges,
        shades=shades,
        text=text,
        scale=Scale(title=comparison.title, ticks=axis.ticks(5)),
        low_is_best=comparison.low_is_best,
    )
    lost = {cell: found for cell, found in members.items() if cell not in scores}
    series = _overlay(comparison, x, y, lost)
    left_out = len(comparison.unbiased) - sum(map(len, members.values()))
    return View(
        caption=comparison.caption(
            "A cell is the median of its candidates; a blank one has none.",
            None if all(map(axis.shows, scores.values())) else "The darkest go beyond the scale.",
            f"It leaves out {left_out:,} without one of these parameters." if left_out else None,
            unbiased=True,
        ),
        charts=[Chart(x=x.scale(), y=y.scale(), cells=cells, series=series)],
        stage=comparison.stage,
        parameters=paths,
    )


def _pair(source: Source, comparison: Comparison) -> tuple[Parameter, Parameter]:
    """Return the parameters that were asked for, filled up to two with the most important.

    The subspaces of a joined grid differ in their parameters. Pairs that share one come first.
    """
    swept, paths = parameters_of(source.sweep), set(source.options.parameter)
    ranked = parameters_of(source.sweep, source.options.parameter) if paths else []
    if len(ranked) < 2:
        shares = importances(comparison, swept)[1]
        weights = dict(zip((each.path for each in swept), shares, strict=True))
        others = [each for each in swept if each.path not in paths]
        ranked += sorted(others, key=lambda each: -weights[each.path])
    if not (pairs := [(x, y) for x, y in combinations(ranked, 2) if paths <= {x.path, y.path}]):
        raise NothingToDrawError("A heat map takes two parameters; this sweep varies one.")
    subspaces = {frozenset(each.candidate.params) for each in comparison.entries}
    return max(
        pairs, key=lambda pair: any({pair[0].path, pair[1].path} <= paths for paths in subspaces)
    )


def _side(parameter: Parameter, candidates: int) -> _Side:
    if parameter.dimension.size <= _MAX_VALUES:
        return _Side(parameter, int(parameter.dimension.size))
    return _Side(parameter, min(max(round(math.sqrt(candidates / 3)), 3), _MAX_BINS))


def _overlay(
    comparison: Comparison, x: _Side, y: _Side, lost: dict[tuple[int, int], list[Entry]]
) -> list[Series]:
    series = []
    if lost:
        xs = x.at([(column + 0.5) / x.bins for column, _ in lost])
        ys = y.at([(row + 0.5) / y.bins for _, row in lost])
        name = name_of_crosses(each for found in lost.values() for each in found if each.lack)
        series.append(Series(mark="crosses", tone="warning", name=name, x=[*xs], y=[*ys]))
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
