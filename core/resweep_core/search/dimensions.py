"""One swept field, as a map between its values and the interval from 0 to 1."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from resweep_core.search.settings import Axis

Positions = NDArray[np.float64]
"""Numbers from 0 to 1. Samplers work on these alone: a row for a point, a column for a field."""


@dataclass(frozen=True)
class Range:
    path: str
    low: float
    high: float
    log: bool
    whole: bool

    ordered = True

    @property
    def size(self) -> float:
        return int(self.high) - int(self.low) + 1 if self.whole else math.inf

    @property
    def values(self) -> Sequence[Any]:
        """All values of the range, which must be one of whole numbers."""
        return range(int(self.low), int(self.high) + 1)

    @property
    def extremes(self) -> list[Any]:
        return [int(self.low), int(self.high)] if self.whole else [self.low, self.high]

    def at(self, positions: Positions) -> list[Any]:
        start, end = self._ends
        values = (1 - positions) * start + positions * end
        values = np.clip(np.exp(values) if self.log else values, self.low, self.high)
        return [round(value) for value in values.tolist()] if self.whole else list(values.tolist())

    def holds(self, value: Any) -> bool:
        is_number_of_its_kind = is_number(value) and (not self.whole or value % 1 == 0)
        return is_number_of_its_kind and bool(self.low <= value <= self.high)

    def position(self, value: Any) -> float:
        start, end = self._ends
        return float(((math.log(value) if self.log else value) - start) / (end - start))

    def describe(self) -> dict[str, Any]:
        low, high = self.extremes
        return {"low": low, "high": high, "log": self.log}

    @cached_property
    def _ends(self) -> tuple[float, float]:
        # Widening each end by 0.5 makes the outermost whole numbers as likely as the others.
        start, end = self.low - self.whole / 2, self.high + self.whole / 2
        return (math.log(start), math.log(end)) if self.log else (start, end)


@dataclass(frozen=True)
class Choice:
    path: str
    values: Sequence[Any]
    """The distinct values, in rising order if they are numbers."""

    @property
    def size(self) -> float:
        return len(self.values)

    @cached_property
    def ordered(self) -> bool:
        return all(map(is_number, self.values))

    @property
    def extremes(self) -> list[Any]:
        """The values that checks try."""
        many = self.ordered and self.size > 16
        return [self.values[0], self.values[-1]] if many else list(self.values)

    def at(self, positions: Positions) -> list[Any]:
        indices = np.clip(positions * self.size, 0, self.size - 1).astype(np.int64)
        return [self.values[index] for index in indices.tolist()]

    def holds(self, value: Any) -> bool:
        return identity(value) in self._indices

    def position(self, value: Any) -> float:
        return (self._indices[identity(value)] + 0.5) / self.size

    def describe(self) -> dict[str, Any]:
        return {"values": list(self.values)}

    @cached_property
    def _indices(self) -> dict[Any, int]:
        return {identity(value): index for index, value in enumerate(self.values)}


Dimension = Range | Choice


def dimension(path: str, axis: Axis, whole: bool) -> Dimension:
    values: list[Any] | None = axis.values
    whole = whole or axis.integer
    if values is None:
        assert axis.low is not None
        assert axis.high is not None
        if axis.points is None:
            return Range(path, axis.low, axis.high, axis.log, whole)
        spaced = (np.geomspace if axis.log else np.linspace)(axis.low, axis.high, axis.points)
        # Rounding to twelve digits turns 0.30000000000000004 into 0.3.
        values = [round(value) if whole else float(f"{value:.12g}") for value in spaced.tolist()]
    if whole:
        values = [int(value) if is_number(value) and value % 1 == 0 else value for value in values]
    values = list({identity(value): value for value in values}.values())
    return Choice(path, sorted(values) if all(map(is_number, values)) else values)


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def identity(value: Any) -> Any:
    """Return a hashable key for a JSON value."""
    return (json.dumps(value, sort_keys=True),) if isinstance(value, dict | list) else value
