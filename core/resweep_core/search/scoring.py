"""How the outcomes of a candidate's trials become its score and its summaries."""

import math
from collections.abc import Sequence
from itertools import chain

from resweep_core.execution.requests import Outcome
from resweep_core.search.history import Summary
from resweep_core.search.ranking import loss
from resweep_core.search.settings import Aggregate
from resweep_core.terms import Direction, Metrics


def aggregated(
    outcomes: Sequence[Outcome], metric: str, direction: Direction, how: Aggregate
) -> float | None:
    """Aggregate a metric, counting a missing value as infinitely bad. Return None if infinite."""
    worst = math.inf if direction == "min" else -math.inf
    values = [outcome.metrics.get(metric) for outcome in outcomes]
    combine = _mean if how == "mean" else _median
    return _finite(combine([worst if value is None else value for value in values]))


def best_of(outcomes: Sequence[Outcome], metric: str, direction: Direction) -> int:
    """Return the index of the best trial."""
    if len(outcomes) == 1:
        return 0
    losses = [loss(outcome.metrics.get(metric), direction) for outcome in outcomes]
    return losses.index(min(losses))


def summaries(trials: Sequence[Metrics]) -> dict[str, Summary]:
    """Summarise each metric over the trials that gave it a value."""
    if len(trials) == 1:
        return {name: Summary(v, v, None, 0 if v is None else 1) for name, v in trials[0].items()}
    names = dict.fromkeys(chain.from_iterable(trials))
    return {name: _summary([metrics.get(name) for metrics in trials]) for name in names}


def _summary(given: list[float | None]) -> Summary:
    values = [value for value in given if value is not None]
    count = len(values)
    if count < 2:
        only = values[0] if values else None
        return Summary(only, only, None, count)
    mean, sd = _mean(values), 0.0
    if values.count(values[0]) < count:  # The mean of equal values may be rounded.
        sd = math.dist(values, [mean] * count) / math.sqrt(count - 1)
    return Summary(_finite(mean), _median(values), _finite(sd), count)


def _mean(values: list[float]) -> float:
    # Plain addition in trial order; `sum` rounds differently from Python 3.12 on.
    total = 0.0
    for value in values:
        total += value
    return total / len(values)


def _median(values: list[float]) -> float:
    ordered, middle = sorted(values), len(values) // 2
    return ordered[middle] if len(values) % 2 else ordered[middle - 1] / 2 + ordered[middle] / 2


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
