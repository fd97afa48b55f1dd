"""Views of the score against one parameter: all candidates as points, or a grid as curves."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from resweep.views.chart import HUES, Chart, Mark, NothingToDrawError, Scale, Series, View, hue
from resweep.views.comparison import Comparison, Entry, compare, name_of_crosses
from resweep.views.parameter import Parameter, parameters_of
from resweep.views.score_axis import ScoreAxis
from resweep.views.source import Source
from resweep.views.wording import settings, short_names
from resweep_core.search.dimensions import Choice, identity

_MAX_PANELS = 12


def parameters(source: Source) -> View:
    drawn = parameters_of(source.sweep, source.options.parameter)
    comparison = compare(source)
    axis, best = comparison.axis(), comparison.best()
    charts = [
        Chart(
            x=each.scale(), y=axis.scale(), series=comparison.scatter(each.coordinate, axis, best)
        )
        for each in drawn
    ]
    is_joined = any(
        each.path not in entry.candidate.params for each in drawn for entry in comparison.entries
    )
    return View(
        caption=comparison.caption(
            comparison.spread_caption,
            "Each chart has the candidates that set its parameter." if is_joined else None,
        ),
        charts=charts,
        stage=comparison.stage,
    )


@dataclass(frozen=True)
class _Curve:
    along: Parameter
    held: dict[str, Any]
    entries: list[Entry]


def curves(source: Source) -> View:
    """Draw each subspace of a grid along one parameter, with a curve per setting of the rest.

    Subspaces that run along different parameters share the axis, as λ and SAL's target do. Where
    curves differ in several parameters, one of them gives the colours and the others the panels.
    """
    choices = parameters_of(source.sweep, source.options.parameter)
    if any("values" not in axis for axis in source.sweep.axes.values()):
        raise NothingToDrawError("Curves are drawn of a grid; this sweep draws from ranges.")
    comparison = compare(source)
    subspaces: dict[frozenset[str], list[Entry]] = defaultdict(list)
    for entry in sorted(comparison.entries, key=lambda each: each.candidate.id):
        subspaces[frozenset(entry.candidate.params)].append(entry)
    found = [curve for subspace in subspaces.values() for curve in _curves_of(subspace, choices)]
    along = list({curve.along.path: curve.along for curve in found}.values())
    if not found or (len(along) > 1 and not all(each.dimension.ordered for each in along)):
        raise NothingToDrawError("The parts of this joined grid have no axis in common.")
    short = short_names(source.sweep.axes)
    panels = _panels(found, short) if len(subspaces) == 1 else {"": found}
    if len(panels) > _MAX_PANELS or max(map(len, panels.values())) > 2 * HUES:
        raise NothingToDrawError(
            f"This grid has {len(found):,} curves, too many to tell apart: see its heat map."
        )
    axis = comparison.axis(trim_outliers=False, spreads=comparison.draws_spread)
    names = iter(_names([curve for panel in panels.values() for curve in panel], short))
    hues: dict[str | None, int] = {}
    charts: dict[tuple[str, int], Chart] = {}
    for title, panel in panels.items():
        for curve, name in zip(panel, names, strict=False):
            index = hues.setdefault(name, len(hues))
            # Once the hues are used up, the curves go on in a chart of their own.
            empty = Chart(title=title, x=_shared_scale(along), y=axis.scale())
            chart = charts.setdefault((title, index // HUES), empty)
            chart.series += _marks(comparison, curve, axis, hue(index), name)
    left_out = len(comparison.entries) - sum(len(curve.entries) for curve in found)
    lost = name_of_crosses(each for curve in found for each in curve.entries if each.lack)
    return View(
        caption=comparison.caption(
            comparison.spread_caption,
            lost and f"Crosses mark {lost} candidates.",
            f"{left_out:,} of them have no place on this axis." if left_out else None,
        ),
        charts=list(charts.values()),
        stage=comparison.stage,
        parameters=[each.path for each in along],
    )


def _marks(
    comparison: Comparison, curve: _Curve, axis: ScoreAxis, tone: str, name: str | None
) -> list[Series]:
    x = curve.along.coordinate
    entries = sorted(curve.entries, key=lambda each: x(each.candidate) or 0)
    mark: Mark = "curve" if curve.along.dimension.ordered else "points"
    line = comparison.marks(entries, x, axis, mark, tone, name)
    lost = [each for each in entries if each.lack]
    return [line, comparison.marks(lost, x, axis, "crosses", tone)] if lost else [line]


def _panels(found: list[_Curve], short: dict[str, str]) -> dict[str, list[_Curve]]:
    """Group the curves of one subspace by title. In a group they differ in one parameter only."""
    counts = {path: len({identity(each.held[path]) for each in found}) for path in found[0].held}
    across = sorted((path for path in counts if counts[path] > 1), key=counts.__getitem__)[:-1]
    panels = defaultdict(list)
    for curve in found:
        title = settings({short[path]: curve.held[path] for path in across}, "\n")
        held = {path: value for path, value in curve.held.items() if path not in across}
        panels[title].append(replace(curve, held=held))
    return panels


def _curves_of(subspace: list[Entry], choices: list[Parameter]) -> list[_Curve]:
    def suitability(parameter: Parameter) -> tuple[bool, bool, int]:
        count = len({parameter.position(each.candidate) for each in subspace})
        return count > 1, parameter.dimension.ordered, count

    present = [each for each in choices if each.path in subspace[0].candidate.params]
    if not present:
        return []
    along = max(present, key=suitability)
    found: dict[Any, _Curve] = {}
    for entry in subspace:
        held = {path: value for path, value in entry.candidate.params.items() if path != along.path}
        found.setdefault(identity(held), _Curve(along, held, [])).entries.append(entry)
    return list(found.values())


def _names(found: list[_Curve], short: dict[str, str]) -> list[str | None]:
    """Name each curve by the settings that tell it from the others."""
    if len(found) == 1:
        return [None]
    several_axes = len({curve.along.path for curve in found}) > 1
    names: list[str | None] = []
    for curve in found:
        peers = [each.held for each in found if each.along.path == curve.along.path]
        own = {
            short[path]: value
            for path, value in curve.held.items()
            if any(path not in other or other[path] != value for other in peers)
        }
        parts = [curve.along.path if several_axes else "", settings(own)]
        unset = sorted({path for other in peers for path in other} - set(curve.held))
        names.append(", ".join(filter(None, parts)) or f"without {', '.join(unset)}")
    return names


def _shared_scale(along: list[Parameter]) -> Scale:
    if len(along) == 1:
        return along[0].scale()
    values = sorted({value for each in along for value in each.dimension.values})
    return Parameter(Choice(" or ".join(each.path for each in along), values)).scale()
