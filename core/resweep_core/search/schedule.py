"""Where the stages of a sweep end, and how many candidates go on from each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from resweep_core.kinds.base import Plan
from resweep_core.search.settings import Discard


@dataclass(frozen=True)
class Rung:
    """The end of a stage, as in successive halving."""

    share: float
    """The share of the training that is done there."""
    threshold: float | None = None

    def stop(self, plan: Plan) -> int:
        """Return the step at which a candidate with this plan stops."""
        return plan.preparation + min(plan.training, max(1, round(self.share * plan.training)))


def rungs_of(discard: Discard | None, plans: Sequence[Plan]) -> list[Rung]:
    """List the rungs, leaving out those that come too early for any of the plans.

    Otherwise a large reservoir would lose to a small one only because it learns later.
    """
    if discard is None:
        return [Rung(1.0)]
    *cuts, last = map(Rung, discard.shares, discard.thresholds)
    return [cut for cut in cuts if all(_is_informative(cut, plan) for plan in plans)] + [last]


def kept(count: int, discard: Discard | None) -> int:
    """Return how many of the `count` candidates in a stage may go on."""
    if discard is None:
        return count
    # Rounded first, since 0.1 × 30 is a little over 3 in floating point.
    return max(1, math.ceil(round(discard.keep * count, 9)))


def round_steps(count: int, rungs: Sequence[Rung], discard: Discard | None, plan: Plan) -> int:
    """Count the training steps of one seed in one round, if only `keep` discards."""
    steps = start = 0
    for rung in rungs:
        steps += count * (rung.stop(plan) - start)
        start, count = rung.stop(plan), kept(count, discard)
    return steps


def _is_informative(cut: Rung, plan: Plan) -> bool:
    return max(1, plan.earliest_cut) <= round(cut.share * plan.training) < plan.training
