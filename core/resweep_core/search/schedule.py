"""Where the stages of a sweep end, and how many candidates go on from each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from resweep_core.kinds.base import Plan
from resweep_core.search.settings import Discard

_MIN_SURVIVORS = 3
"""A small model ranks candidates only roughly, so at least this many get their full size."""


@dataclass(frozen=True)
class Rung:
    """The end of a stage, as in successive halving."""

    share: float
    """The share of the training that is done there."""
    threshold: float | None = None
    keep: float = 1.0
    """The share of its candidates that may go on."""
    size: float = 1.0
    """The share of the units or series that its trials have."""

    @property
    def is_small(self) -> bool:
        return self.size < 1

    def stop(self, plan: Plan) -> int:
        """Return the step at which a candidate with this plan stops."""
        return plan.preparation + min(plan.training, max(1, round(self.share * plan.training)))

    def seeds(self, seeds: int) -> int:
        """Return how many of a candidate's seeds it trains."""
        return 1 if self.is_small else seeds

    def kept(self, count: int) -> int:
        """Return how many of its `count` candidates may go on."""
        # Rounded first, since 0.1 × 30 is a little over 3 in floating point.
        wanted = math.ceil(round(self.keep * count, 9))
        return max(wanted, min(count, _MIN_SURVIVORS) if self.is_small else 1)


def rungs_of(
    discard: Discard | None, plans_at: Callable[[float], Sequence[Plan]], count: int
) -> list[Rung]:
    """List the rungs of a round of `count` candidates, given sample plans at each size.

    Those that come too early for any of the plans are left out. Otherwise a large reservoir would
    lose to a small one only because it learns later.
    """
    if discard is None:
        return [Rung(1.0)]
    pairs = zip(discard.shares, discard.thresholds, strict=True)
    *cuts, last = (Rung(share, threshold, discard.keep) for share, threshold in pairs)
    small = _small_rungs(discard, plans_at, cuts) if count > 2 * _MIN_SURVIVORS else []
    for rung in small:
        count = rung.kept(count)
    needed = []
    for cut in reversed(_informative(cuts, plans_at(1.0))):
        count = cut.kept(count)
        # After the stages by size, skip a cut that leaves too few, unless it has a threshold.
        if not small or count >= _MIN_SURVIVORS or cut.threshold is not None:
            needed.append(cut)
    return [*small, *reversed(needed), last]


def round_steps(count: int, rungs: Sequence[Rung], plan: Plan, seeds: int) -> float:
    """Count the training steps of one round, if only `keep` discards."""
    steps, start = 0.0, 0
    for rung in rungs:
        steps += count * rung.seeds(seeds) * (rung.stop(plan) - start) * rung.size
        start, count = 0 if rung.is_small else rung.stop(plan), rung.kept(count)
    return steps


def _small_rungs(
    discard: Discard, plans_at: Callable[[float], Sequence[Plan]], cuts: Sequence[Rung]
) -> list[Rung]:
    """List the stages by size in which every model has at most half the units of the next."""
    rungs: list[Rung] = []
    larger = plans_at(1.0)
    for size in reversed(discard.sizes or ()):
        plans = plans_at(size)
        if all(0 < 2 * own.units <= other.units for own, other in zip(plans, larger, strict=True)):
            share = min((cut.share for cut in _informative(cuts, plans)), default=1.0)
            rungs, larger = [Rung(share, size=size), *rungs], plans
    return [replace(rung, keep=discard.size_keep ** (1 / len(rungs))) for rung in rungs]


def _informative(cuts: Sequence[Rung], plans: Sequence[Plan]) -> list[Rung]:
    return [
        cut
        for cut in cuts
        if all(max(1, p.earliest_cut) <= round(cut.share * p.training) < p.training for p in plans)
    ]
