"""Where the stages of a sweep end, and how many candidates go on from each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from resweep_core.kinds.base import Plan
from resweep_core.search.settings import Discard


@dataclass(frozen=True)
class Rung:
    share: float
    """Of the training, at its end."""
    threshold: float | None = None

    def stop(self, plan: Plan) -> int:
        """The step at which it ends, for a candidate of this size."""
        return plan.preparation + min(plan.training, max(1, round(self.share * plan.training)))


def rungs_of(discard: Discard | None, plans: Sequence[Plan]) -> list[Rung]:
    """A cut that is too early for any of these plans is dropped for all, with its threshold.

    Otherwise a large reservoir would lose to a small one only because it learns later.
    """
    if discard is None:
        return [Rung(1.0)]
    *cuts, last = map(Rung, discard.shares, discard.thresholds)
    return [cut for cut in cuts if all(_foretells(cut, plan) for plan in plans)] + [last]


def kept(count: int, discard: Discard | None) -> int:
    """The most that go on, of `count` in a stage."""
    if discard is None:
        return count
    # Rounded first, since 0.1 × 30 is a little over 3 in floating point.
    return max(1, math.ceil(round(discard.keep * count, 9)))


def round_steps(count: int, stages: Sequence[Rung], discard: Discard | None, plan: Plan) -> int:
    """The training of one seed in one round, if only `keep` discards."""
    steps = start = 0
    for stage in stages:
        steps += count * (stage.stop(plan) - start)
        start, count = stage.stop(plan), kept(count, discard)
    return steps


def _foretells(cut: Rung, plan: Plan) -> bool:
    return max(1, plan.earliest_cut) <= round(cut.share * plan.training) < plan.training
