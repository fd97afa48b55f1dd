"""The search settings of a spec, with every default filled in."""

import math
from dataclasses import dataclass

from resweep_core.search.dimensions import Choice
from resweep_core.search.settings import Discard, Sampler, SearchSettings
from resweep_core.search.space import Space

_ONE_ROUND_CANDIDATES = 128


@dataclass(frozen=True)
class Strategy:
    sampler: Sampler
    candidates: int
    """In each round."""
    rounds: int
    discard: Discard | None
    lag: int = 0


def sampler_of(settings: SearchSettings, space: Space) -> Sampler:
    if settings.sampler:
        return settings.sampler
    listed = all(isinstance(each, Choice) for each in space.arms[0].dimensions)
    counted = settings.candidates is not None or settings.rounds is not None
    return "grid" if len(space.arms) > 1 or (listed and not counted) else "sobol"


def discard_of(settings: SearchSettings, sampler: Sampler) -> Discard | None:
    if "discard" in settings.model_fields_set or sampler == "grid":
        return settings.discard
    return Discard()


def strategy_of(settings: SearchSettings, space: Space) -> Strategy:
    """Fill in the defaults of a checked spec. A finite space caps the counts."""
    sampler = sampler_of(settings, space)
    discard = discard_of(settings, sampler)
    if sampler == "grid":
        return Strategy(sampler, int(space.size), 1, discard)
    budget = space.base.budget()
    left_open = settings.sampler is None and settings.candidates is None
    rounds = settings.rounds or (budget.rounds if left_open or sampler in ("tpe", "cma") else 1)
    candidates = settings.candidates or (budget.candidates if rounds > 1 else _ONE_ROUND_CANDIDATES)
    if space.size < candidates * rounds:
        candidates = min(candidates, int(space.size))
        rounds = math.ceil(space.size / candidates)
    return Strategy(sampler, candidates, rounds, discard, settings.lag)
