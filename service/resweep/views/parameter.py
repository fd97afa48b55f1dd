"""A swept field as an axis of a chart."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from resweep.results import Candidate, Sweep
from resweep.views.chart import NothingToDrawError, Scale, Tick
from resweep.views.ticks import scale_between
from resweep.views.wording import label
from resweep_core.errors import InputError
from resweep_core.search.dimensions import Choice, Dimension, Range

_MARGIN = 0.04


@dataclass(frozen=True)
class Parameter:
    dimension: Dimension

    @property
    def path(self) -> str:
        return self.dimension.path

    @cached_property
    def log(self) -> bool:
        """Whether the axis is logarithmic. For listed values, it is if that spreads them evenly."""
        if isinstance(self.dimension, Range):
            return self.dimension.log
        values = self.dimension.values
        if not self.dimension.ordered or values[0] <= 0 or values[-1] < 20 * values[0]:
            return False
        return _widest_gap(np.log(np.array(values, float))) < _widest_gap(np.array(values, float))

    def position(self, candidate: Candidate) -> float | None:
        """Return the value's place from 0 to 1, or None if the candidate does not use the field."""
        if self.path not in candidate.params:
            return None
        return self.dimension.position(candidate.params[self.path])

    def coordinate(self, candidate: Candidate) -> float | None:
        """Return the candidate's place on the axis that `scale` gives."""
        if self.dimension.ordered:
            return candidate.params.get(self.path)
        return self.position(candidate)

    def scale(self) -> Scale:
        """Return an axis over the whole swept range, whichever values have been tried."""
        if not self.dimension.ordered:
            return Scale(title=self.path, range=(0, 1), ticks=self.ticks(12))
        low, high = self.dimension.extremes[0], self.dimension.extremes[-1]
        if self.log:
            margin = (high / low) ** _MARGIN
            return scale_between(self.path, low / margin, high * margin, log=True)
        margin = _MARGIN * (high - low) or 1
        return scale_between(self.path, low - margin, high + margin, log=False)

    def ticks(self, most: int) -> list[Tick]:
        """Return ticks from 0 to 1: the ends of a range, or up to `most` of the listed values."""
        values: Any = self.dimension.extremes
        if isinstance(self.dimension, Choice):
            values = self.dimension.values[:: math.ceil(self.dimension.size / most)]
        return [Tick(at=self.dimension.position(value), label=label(value)) for value in values]


def parameter_of(sweep: Sweep, path: str) -> Parameter:
    if (axis := sweep.axes.get(path)) is None:
        swept = ", ".join(sweep.axes) or "nothing"
        raise InputError(f"{path!r} is not swept; the sweep has {swept}", "parameter")
    if "values" in axis:
        return Parameter(Choice(path, axis["values"]))
    return Parameter(Range(path, axis["low"], axis["high"], axis["log"], whole=False))


def parameters_of(sweep: Sweep, paths: tuple[str, ...] = ()) -> list[Parameter]:
    """Return the named parameters, or else all that take more than one value."""
    found = [parameter_of(sweep, path) for path in dict.fromkeys(paths or sweep.axes)]
    if not (found := [each for each in found if paths or each.dimension.size > 1]):
        raise NothingToDrawError("This sweep varies no parameter.")
    return found


def _widest_gap(rising: Any) -> float:
    return float(np.diff(rising).max() / (rising[-1] - rising[0]))
