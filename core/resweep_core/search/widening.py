"""Wider rounds for a large cluster, where the spec leaves their size open."""

import math
from dataclasses import replace

from resweep_core.search.limits import MAX_CANDIDATES, MAX_ROUND_CANDIDATES
from resweep_core.search.spec import Spec
from resweep_core.search.strategy import Strategy

_TRIALS_PER_CPU = 8
"""The trials in a round's first stage. Later stages are narrower, and the next round fills in."""


def widened(strategy: Strategy, spec: Spec, points: float, cpus: int) -> Strategy:
    """Return a strategy whose rounds keep `cpus` busy. `points` is the size of the space."""
    if strategy.sampler == "grid" or spec.search.candidates is not None:
        return strategy
    most = min(MAX_ROUND_CANDIDATES, MAX_CANDIDATES // strategy.rounds, points)
    candidates = int(min(most, math.ceil(_TRIALS_PER_CPU * cpus / spec.seeds)))
    if candidates <= strategy.candidates:
        return strategy
    rounds = math.ceil(min(strategy.rounds, points / candidates))
    lag = spec.search.lag if "lag" in spec.search.model_fields_set else int(rounds > 1)
    return replace(strategy, candidates=candidates, rounds=rounds, lag=lag)
