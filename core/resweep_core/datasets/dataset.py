"""A dataset: one or more series that have the same columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.datasets.calendar import Calendar


@dataclass(frozen=True, eq=False)
class Dataset:
    """Its arrays are shared between callers, and are never written."""

    names: tuple[str, ...]
    values: Floats
    """[steps, columns], with NaN where missing. The series lie end to end, each oldest first."""
    starts: tuple[int, ...] = (0,)
    """The first row of each series."""
    calendar: Calendar | None = None
    """The dates of the steps, if they have regular ones."""

    @cached_property
    def lengths(self) -> tuple[int, ...]:
        """The number of steps in each series."""
        return tuple(np.diff([*self.starts, len(self.values)]).tolist())
