"""The axis that scores are drawn on. It leaves out outliers, so that the rest can be seen."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from resweep.views.chart import Scale, Tick
from resweep.views.ticks import scale_between
from resweep.views.wording import number
from resweep_core.errors import InputError

_LOG_FROM_RATIO = 5
_OUTLIER_FACTOR = 4
"""The axis ends at this multiple of the distance from the best score to the third quartile."""
_FEW = 12
_MARGIN = 0.06
_LARGEST = 1e100
"""Beyond this, margins and spreads could overflow."""


@dataclass(frozen=True)
class ScoreAxis:
    title: str
    log: bool
    start: float
    """The axis shows the span from here to `end`. On a log axis, both are logarithms."""
    end: float
    low_is_best: bool

    def share(self, score: float) -> float:
        """Return the score's place on the axis, clipped to the range from 0 to 1."""
        return min(max(self._share(score), 0), 1)

    def at(self, share: float) -> float:
        level = self.start * (1 - share) + self.end * share
        return 10 ** min(max(level, -300), 300) if self.log else level

    def shows(self, score: float | None) -> bool:
        return score is not None and -1e-9 <= self._share(score) <= 1 + 1e-9

    def clipped(self, value: float, margin: float = 2 * _MARGIN) -> float:
        """Return the value, or a place just off the chart if it lies further out."""
        share = self._share(value)
        return (
            value
            if -margin <= share <= 1 + margin
            else self.at(-margin if share < 0 else 1 + margin)
        )

    @property
    def worst_edge(self) -> float:
        """Where candidates that are off the scale are marked."""
        return self.at(1 + _MARGIN / 2 if self.low_is_best else -_MARGIN / 2)

    def scale(self) -> Scale:
        return scale_between(self.title, self.at(-_MARGIN), self.at(1 + _MARGIN), self.log)

    def ticks(self, count: int) -> list[Tick]:
        """Return evenly spaced ticks, placed from 0 to 1."""
        return [Tick(at=at, label=number(self.at(at))) for at in np.linspace(0, 1, count).tolist()]

    def _share(self, score: float) -> float:
        if self.log and score <= 0:
            return -math.inf
        return ((math.log10(score) if self.log else score) - self.start) / (self.end - self.start)


def is_crowded_low(values: Iterable[float]) -> bool:
    """Whether the median is nearer the middle of a log axis than that of a linear one."""
    rising = sorted(values)
    low, median, high = rising[0], rising[len(rising) // 2], rising[-1]
    if not 0 < low < high:
        return False
    linear = (median - low) / (high - low)
    log = math.log(median / low) / math.log(high / low)
    return linear + log < 1


def fit_axis(
    title: str,
    scores: Iterable[float],
    low_is_best: bool,
    scale: Literal["linear", "log"] | None,
    *,
    spreads: Iterable[tuple[float, float]] = (),
    trim_outliers: bool = True,
) -> ScoreAxis:
    """Fit an axis to one or more scores. It widens for `spreads`, by at most its own length."""
    values = np.clip(np.fromiter(scores, float), -_LARGEST, _LARGEST)
    if scale == "log" and values.min() <= 0:
        raise InputError("a log axis needs scores above 0", "scale")
    sign = 1 if low_is_best else -1
    if trim_outliers and len(values) > _FEW:
        may_be_log = scale != "linear" and values.min() > 0
        losses = sign * (np.log10(values) if may_be_log else values)
        span = _OUTLIER_FACTOR * (np.quantile(losses, 0.75) - losses.min())
        values = values[losses <= losses.min() + span] if span else values
    # A log axis spreads out the low scores, which helps only where those are the good ones.
    is_wide = low_is_best and 0 < _LOG_FROM_RATIO * values.min() < values.max()
    log = scale == "log" if scale else bool(is_wide)
    levels = np.log10(values) if log else values
    start, end = float(levels.min()), float(levels.max())
    room = end - start or abs(start) / 2 or 0.5
    ends = np.array([value for spread in spreads for value in spread if value > 0 or not log])
    ends = np.clip(np.log10(ends) if log else ends, start - room / 2, end + room / 2)
    start, end = float(ends.min(initial=start)), float(ends.max(initial=end))
    if start == end:
        start, end = start - room / 2, end + room / 2
    return ScoreAxis(title, log, start, end, low_is_best)
