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
    patience: int | None = None


def sampler_of(settings: SearchSettings, space: Space) -> Sampler:
    if settings.sampler:
        return settings.sampler
    listed = all(isinstance(each, Choice) for each in space.subspaces[0].dimensions)
    counted = settings.candidates is not None or settings.rounds is not None
    return "grid" if len(space.subspaces) > 1 or (listed and not counted) else "gp"


def discard_of(settings: SearchSettings, sampler: Sampler) -> Discard | None:
    if "discard" in settings.model_fields_set or sampler == "grid":
        return settings.discard
    return Discard()


def strategy_of(settings: SearchSettings, space: Space) -> Strategy:
    """Fill in the defaults of a checked spec. A finite space caps the counts."""
    sampler = sampler_of(settings, space)
    discard, budget = discard_of(settings, sampler), space.base.budget()
    if discard and discard.sizes is None:
        is_open = not discard.model_fields_set & {"stages", "keep", "threshold", "require"}
        discard = discard.model_copy(update={"sizes": list(budget.sizes if is_open else ())})
    if discard and budget.size_keep and "size_keep" not in discard.model_fields_set:
        discard = discard.model_copy(update={"size_keep": budget.size_keep})
    if sampler == "grid":
        return Strategy(sampler, int(space.size), 1, discard)
    left_open = settings.sampler is None and settings.candidates is None
    has_rounds = left_open or settings.sampler in ("gp", "tpe", "cma")
    rounds = settings.rounds or (budget.rounds if has_rounds else 1)
    candidates = settings.candidates or (budget.candidates if rounds > 1 else _ONE_ROUND_CANDIDATES)
    if space.size < candidates * rounds:
        candidates = min(candidates, int(space.size))
        rounds = math.ceil(space.size / candidates)
    is_open = settings.rounds is None and "patience" not in settings.model_fields_set
    patience = budget.patience if is_open and rounds > budget.patience else settings.patience
    return Strategy(sampler, candidates, rounds, discard, settings.lag, patience)
