"""Telling when a search has stopped improving."""

from collections.abc import Iterable

from resweep_core.search.history import Candidate
from resweep_core.search.ranking import MIN_GAIN, can_win, loss
from resweep_core.terms import Direction


def is_stalled(
    candidates: Iterable[Candidate], ended: int, patience: int | None, direction: Direction
) -> bool:
    """Whether the `patience` rounds up to `ended` have improved the best score by under 1%."""
    if patience is None:
        return False
    losses = [(each.round, loss(each.score, direction)) for each in candidates if can_win(each)]
    before = min((own for round, own in losses if round <= ended - patience), default=None)
    if before is None:
        return False
    return before - min(own for _, own in losses) <= MIN_GAIN * abs(before)
