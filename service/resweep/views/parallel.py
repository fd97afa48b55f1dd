"""Parallel coordinates: each candidate as a line across its parameters to its score."""

from collections.abc import Sequence
from itertools import compress

from resweep.views.chart import SHADES, Chart, Scale, Series, Tick, View
from resweep.views.comparison import Entry, compare, name_of_crosses
from resweep.views.parameter import Parameter, parameters_of
from resweep.views.score_axis import ScoreAxis
from resweep.views.source import Source

_MAX_LINES = 300
_UNSET = -0.15
"""Where a line passes under the axis of a parameter that its candidate does not have."""


def parallel(source: Source) -> View:
    drawn = parameters_of(source.sweep, source.options.parameter)
    comparison = compare(source, limit=min(source.options.limit, _MAX_LINES))
    axis, ranked = comparison.axis(), sorted(comparison.entries, key=comparison.loss)
    series = []
    for shade in reversed(range(SHADES)):  # The best are drawn last, on top.
        band = ranked[len(ranked) * shade // SHADES : len(ranked) * (shade + 1) // SHADES]
        name = {0: "best fifth", SHADES - 1: "worst fifth"}.get(shade)
        series.append(_lines(band, drawn, axis, f"shade-{shade}", name))
    if best := comparison.best():
        series.append(_lines([best], drawn, axis, "winner", source.best_name))
    ticks = [each.ticks(6) for each in drawn]
    unset = [any(each.path not in entry.candidate.params for entry in ranked) for each in drawn]
    for own in compress(ticks, unset):
        own.append(Tick(at=_UNSET, label="not set"))
    series += _vertical_axes([*ticks, axis.ticks(3)])
    titles = [
        *(each.path.replace(".", ".\n") for each in drawn),
        axis.title.replace(" after", "\nafter"),
    ]
    chart = Chart(
        x=Scale(
            range=(-0.3, len(drawn) + 0.45),
            ticks=[Tick(at=index, label=title) for index, title in enumerate(titles)],
        ),
        y=Scale(range=(-0.06 + _UNSET * any(unset), 1.06), ticks=[]),
        series=[each for each in series if each.x],
    )
    off = name_of_crosses(each for each in ranked if not axis.shows(each.score))
    caption = comparison.caption(off and f"Some lines end at the scale's worst end: {off}.")
    return View(caption=caption, charts=[chart], stage=comparison.stage)


def _lines(
    entries: Sequence[Entry],
    drawn: Sequence[Parameter],
    axis: ScoreAxis,
    tone: str,
    name: str | None,
) -> Series:
    series = Series(mark="curve", tone=tone, name=name, thin=tone != "winner", x=[], y=[])
    for entry in entries:
        end = axis.share(axis.worst_edge if entry.score is None else entry.score)
        for x, y in enumerate([*(each.position(entry.candidate) for each in drawn), end]):
            series.add(x, _UNSET if y is None else y, entry.text, entry.candidate.id)
        series.add(None, None)
    return series


def _vertical_axes(ticks: list[list[Tick]]) -> list[Series]:
    lines = Series(mark="line", tone="ink", thin=True, x=[], y=[])
    labels = Series(mark="labels", tone="ink", x=[], y=[])
    for index, its_ticks in enumerate(ticks):
        lines.x += [index, index, None]
        lines.y += [0, 1, None]
        for tick in its_ticks:
            labels.add(index, tick.at, tick.label)
    return [lines, labels]
