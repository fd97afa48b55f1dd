"""Choosing the earlier candidates that a decision sees, so that its cost stays bounded."""

from collections.abc import Iterable
from operator import attrgetter

from resweep_core.search.history import HISTORY_LIMIT, Candidate
from resweep_core.search.ranking import ranked
from resweep_core.terms import Direction

KEPT_LIMIT = 2 * HISTORY_LIMIT
"""A selection with this limit holds any later one, even after the finalists are taken out of it."""


def select_earlier(
    candidates: Iterable[Candidate], direction: Direction, limit: int = HISTORY_LIMIT
) -> list[Candidate]:
    """Select `limit` each of the best, the best completed and the latest, and sort them by id."""
    by_id = sorted(candidates, key=attrgetter("id"))
    if len(by_id) <= limit:
        return by_id
    best = ranked(by_id, direction)
    completed = [candidate for candidate in best if candidate.status == "completed"]
    chosen = {candidate.id for candidate in best[:limit] + completed[:limit] + by_id[-limit:]}
    return [candidate for candidate in by_id if candidate.id in chosen]
