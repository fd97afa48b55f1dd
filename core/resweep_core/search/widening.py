"""Wider rounds for a large cluster, where the spec leaves their size open."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean

from resweep_core.kinds.base import Plan
from resweep_core.search.limits import MAX_CANDIDATES, MAX_ROUND_CANDIDATES
from resweep_core.search.schedule import round_steps, rungs_of
from resweep_core.search.spec import Spec
from resweep_core.search.strategy import Strategy

_DISPATCH_SECONDS = 4e-4
"""The dispatcher's time for each trial that a round starts with, through all its stages."""


def widened(
    strategy: Strategy,
    spec: Spec,
    points: float,
    cpus: int,
    plans_at: Callable[[float], Sequence[Plan]],
) -> Strategy:
    """Return a strategy whose rounds use `cpus` workers. `points` is the size of the space.

    Even a narrow round lasts as long as one full trial. So a round is widened only until either
    the workers or the dispatcher would need that long for it.
    """
    if not cpus or strategy.sampler == "grid" or spec.search.candidates is not None:
        return strategy
    plans, rungs = plans_at(1.0), rungs_of(strategy.discard, plans_at, cpus)
    steps_per_candidate = fmean(round_steps(cpus, rungs, plan, spec.seeds) for plan in plans) / cpus
    for_workers = cpus * fmean(plan.steps for plan in plans) / max(1, steps_per_candidate)
    for_dispatcher = fmean(plan.seconds for plan in plans) / (_DISPATCH_SECONDS * spec.seeds)
    most = min(MAX_ROUND_CANDIDATES, MAX_CANDIDATES // strategy.rounds, points)
    candidates = int(min(most, for_workers, for_dispatcher))
    if candidates <= strategy.candidates:
        return strategy
    rounds = math.ceil(min(strategy.rounds, points / candidates))
    lag = spec.search.lag if "lag" in spec.search.model_fields_set else int(rounds > 1)
    return replace(strategy, candidates=candidates, rounds=rounds, lag=lag)
