"""Find the parameters of a winner that lie at the edge of their range, and values beyond it."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from pydantic import ValidationError

from resweep.results import Candidate, Sweep
from resweep.views.parameter import Parameter, parameter_of
from resweep.views.wording import label
from resweep_core.errors import InputError
from resweep_core.search.dimensions import Choice, Dimension

_EDGE = 0.05
_NEW_VALUES = 2


class Edge(NamedTuple):
    parameter: Parameter
    side: int
    """It is -1 at the bottom of the range, and 1 at its top."""
    beyond: list[float]
    """Allowed values past that end: more values for a list, or a new end for a range."""


def edges(sweep: Sweep, best: Candidate) -> Iterator[Edge]:
    """Yield each parameter that is at an end of its range, if its field allows wider values."""
    for path, value in best.params.items():
        if path not in sweep.axes:  # An average of candidates has no place on an axis.
            continue
        parameter = parameter_of(sweep, path)
        if side := _side(parameter.dimension, value):
            is_allowed = _check_of(sweep, best, path)
            is_whole = all(isinstance(each, int) for each in _listed(sweep.axes[path]))
            if beyond := _beyond(parameter, side, is_whole, is_allowed):
                yield Edge(parameter, side, beyond)


def edge_notes(sweep: Sweep, best: Candidate) -> Iterator[str]:
    for parameter, side, _ in edges(sweep, best):
        low, *_, high = map(label, parameter.dimension.extremes)
        value, end = best.params[parameter.path], parameter.dimension.extremes[-(side > 0)]
        place = "at" if math.isclose(value, end, rel_tol=0.2) else "near"
        yield (
            f"{parameter.path} = {label(value)} is {place} the "
            f"{'bottom' if side < 0 else 'top'} of its range, {low} to {high}: a wider range may "
            "hold a better model."
        )


def _listed(axis: dict[str, Any]) -> list[Any]:
    return list(axis.get("values") or (axis["low"], axis["high"]))


def _beyond(
    parameter: Parameter, side: int, is_whole: bool, is_allowed: Callable[[float], bool]
) -> list[float]:
    """Go on at a list's last spacing, or by half of a range. Failing that, go less far."""
    dimension = parameter.dimension
    is_list = isinstance(dimension, Choice)
    end, inner = (dimension.values if is_list else dimension.extremes)[::-side][:2]
    doubles = is_list and dimension.values[0] > 0 and _has_even_ratios(list(dimension.values))

    def moved(distance: float) -> float:
        if parameter.log or doubles:
            value = end * math.exp(min(distance * math.log(end / inner), 20))
        else:
            value = end + distance * (end - inner)
        return _rounded(value, end, is_whole)

    def usable(values: list[float]) -> list[float]:
        return [each for each in values if side * (each - end) > 0 and is_allowed(each)]

    distances = range(1, _NEW_VALUES + 1) if is_list else [0.5]
    if found := usable([moved(each) for each in distances]):
        return found
    # Most fields that have a bound end at 0 or 1.
    bounds: list[float] = [1] if parameter.log else [0, 1]
    nearer = [*bounds, _rounded(end / 2, end, is_whole), moved(0.25), moved(0.1), moved(0.01)]
    return usable(nearer)[:1]


def _has_even_ratios(values: list[float]) -> bool:
    return math.isclose(values[1] / values[0], values[-1] / values[-2], rel_tol=1e-6)


def _rounded(value: float, end: float, is_whole: bool) -> float:
    """Keep three digits of the distance from the end, so that the value is easy to read."""
    if is_whole or value == end:
        return round(value) if is_whole else value
    smallest = min(abs(value - end), max(abs(value), 1e-9 * abs(end)) if value else math.inf)
    return round(value, 2 - math.floor(math.log10(smallest)))


def _check_of(sweep: Sweep, best: Candidate, path: str) -> Callable[[float], bool]:
    # Imported here, since no other view needs the kinds.
    from resweep_core.search.spec import Spec

    def is_allowed(value: float) -> bool:
        try:
            Spec.model_validate(sweep.resolved_spec).experiment_at({**best.params, path: value})
        except (InputError, ValidationError):  # The spec of an old sweep may be valid no longer.
            return False
        return True

    return is_allowed


def _side(dimension: Dimension, value: float) -> int:
    """Return -1 at the bottom of the range, 1 at its top, and otherwise 0."""
    if not dimension.ordered or dimension.size < 3:
        return 0
    if isinstance(dimension, Choice):
        return int(value == dimension.values[-1]) - int(value == dimension.values[0])
    position = dimension.position(value)
    return (position > 1 - _EDGE) - (position < _EDGE)
