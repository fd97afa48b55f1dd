"""Views of the score against one parameter: all candidates as points, or a grid as curves."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from resweep.views.chart import HUES, Chart, Mark, NothingToDrawError, Scale, View, hue
from resweep.views.comparison import Entry, compare
from resweep.views.parameter import Parameter, parameters_of
from resweep.views.source import Source
from resweep.views.wording import settings
from resweep_core.search.dimensions import Choice, identity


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
    return View(
        caption=comparison.caption(comparison.spread_caption),
        charts=charts,
        stage=comparison.stage,
    )


@dataclass(frozen=True)
class _Curve:
    along: Parameter
    held: dict[str, Any]
    entries: list[Entry]


def curves(source: Source) -> View:
    """Draw each arm of a grid along one parameter, with a curve for each setting of the others.

    Arms that run along different parameters share the axis, as λ and SAL's target do.
    """
    choices = parameters_of(source.sweep, source.options.parameter)
    if any("values" not in axis for axis in source.sweep.axes.values()):
        raise NothingToDrawError("Curves are drawn of a grid; this sweep draws from ranges.")
    comparison = compare(source)
    arms: dict[frozenset[str], list[Entry]] = defaultdict(list)
    for entry in sorted(comparison.entries, key=lambda each: each.candidate.id):
        arms[frozenset(entry.candidate.params)].append(entry)
    found = [curve for arm in arms.values() for curve in _curves_of(arm, choices)]
    along = list({curve.along.path: curve.along for curve in found}.values())
    if not found or (len(along) > 1 and not all(each.dimension.ordered for each in along)):
        raise NothingToDrawError("The arms of this grid have no axis in common.")
    if len(found) > 2 * HUES:
        raise NothingToDrawError(
            f"This grid has {len(found):,} curves, too many to tell apart: see its heat map."
        )
    axis = comparison.axis(trim_outliers=False, spreads=comparison.draws_spread)
    series = []
    for index, (curve, name) in enumerate(zip(found, _names(found), strict=True)):
        x = curve.along.coordinate
        entries = sorted(curve.entries, key=lambda each: x(each.candidate) or 0)
        mark: Mark = "curve" if curve.along.dimension.ordered else "points"
        series.append(comparison.marks(entries, x, axis, mark, hue(index), name))
        if lost := [each for each in entries if each.score is None]:
            series.append(comparison.marks(lost, x, axis, "crosses", hue(index)))
    left_out = len(comparison.entries) - sum(len(curve.entries) for curve in found)
    paths = [each.path for each in along]
    return View(
        caption=comparison.caption(
            comparison.spread_caption,
            "A cross has no score." if any(each.mark == "crosses" for each in series) else None,
            f"{left_out:,} of them have no place on this axis." if left_out else None,
        ),
        charts=[Chart(x=_shared_scale(along), y=axis.scale(), series=series)],
        stage=comparison.stage,
        parameters=paths,
    )


def _curves_of(arm: list[Entry], choices: list[Parameter]) -> list[_Curve]:
    def suitability(parameter: Parameter) -> tuple[bool, bool, int]:
        count = len({parameter.position(each.candidate) for each in arm})
        return count > 1, parameter.dimension.ordered, count

    present = [each for each in choices if each.path in arm[0].candidate.params]
    if not present:
        return []
    along = max(present, key=suitability)
    found: dict[Any, _Curve] = {}
    for entry in arm:
        held = {path: value for path, value in entry.candidate.params.items() if path != along.path}
        found.setdefault(identity(held), _Curve(along, held, [])).entries.append(entry)
    return list(found.values())


def _names(found: list[_Curve]) -> list[str | None]:
    """Name each curve by the settings that tell it from the others."""
    if len(found) == 1:
        return [None]
    several_axes = len({curve.along.path for curve in found}) > 1
    names: list[str | None] = []
    for curve in found:
        peers = [each.held for each in found if each.along.path == curve.along.path]
        own = {
            path: value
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
