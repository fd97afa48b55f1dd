"""Choosing the other candidates that a decision sees.

Their number is limited, which bounds the cost of a decision. They are chosen by round and never by
timing: with a lag, rounds overlap but end in order, and a new round sees only those that ended.
"""

from collections.abc import Iterable
from dataclasses import replace
from operator import attrgetter

from resweep_core.search.history import HISTORY_LIMIT, Candidate, History
from resweep_core.search.ranking import ranked
from resweep_core.terms import Direction

KEPT_LIMIT = 2 * HISTORY_LIMIT
"""Keeping this many is enough for every later selection, even one without the finalists."""


def ends_round(candidates: Iterable[Candidate]) -> bool:
    """Whether a stage with these results is its round's last. Older rounds must then end first."""
    return all(candidate.status != "running" for candidate in candidates)


def with_others(
    history: History, known: Iterable[Candidate], direction: Direction, lag: int
) -> History:
    """Add what a decision on the history's stage may see of all known candidates."""
    assert history.stage is not None
    round, current = history.stage.round, {candidate.id for candidate in history.candidates}
    others = [candidate for candidate in known if candidate.id not in current]
    if history.stage.phase != "search" or history.out_of_time:
        return replace(history, earlier=select_earlier(others, direction))
    if not ends_round(history.candidates):
        seen = (each for each in others if each.round < round - lag or each.round == round)
        return replace(history, earlier=select_earlier(seen, direction))
    earlier = select_earlier((each for each in others if each.round <= round), direction)
    later = sorted((each for each in others if each.round > round), key=attrgetter("id"))
    return replace(history, earlier=earlier, later=later)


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
