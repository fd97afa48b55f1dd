"""Finding the readings that lie outside the interval predicted for them a step before."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Flags, Floats, Integers
from resweep_core.models.direct.forecaster import Forecaster
from resweep_core.models.direct.history import Joined


class Checked(NamedTuple):
    """A row for each step that was checked."""

    series: Integers
    steps: Integers
    table: Floats
    """[rows, targets, 4]: the reading, its forecast, and the lower and the upper bound."""
    is_outside: Flags
    """[rows, targets]"""


def find_outliers(
    forecaster: Forecaster, joined: Sequence[Joined], memory: int, level: float
) -> Checked:
    """Check the newer data of each series, but for the first steps of one with no history."""
    series = [each.series._replace(values=each.series.values.copy()) for each in joined]
    steps = [
        np.arange(max(each.given, min(memory, len(own.values) // 2), 1), len(own.values))
        for each, own in zip(joined, series, strict=True)
    ]
    which, rows = np.repeat(np.arange(len(series)), list(map(len, steps))), np.concatenate(steps)
    actual = np.vstack([each.values[own] for each, own in zip(series, steps, strict=True)])
    actual = actual[:, : forecaster.recipe.roles.targets]
    # An outlier misleads the next forecasts, so the second pass has its forecast in its place.
    for _ in range(2):
        expected = forecaster.predict(series, [own - 1 for own in steps], 1, [level])[:, 0]
        is_outside = (actual < expected[:, :, 1]) | (actual > expected[:, :, 2])
        for row, column in np.argwhere(is_outside & ~np.roll(is_outside, 1, axis=0)):
            series[which[row]].values[rows[row], column] = expected[row, column, 0]
    return Checked(which, rows, np.dstack([actual, expected]), is_outside)
