"""Ranking candidates by the stage that they reached, then by score, then by number."""

import sys
from collections.abc import Iterable, Sequence
from operator import attrgetter

import numpy as np

from resweep_core.search.history import Candidate
from resweep_core.terms import Direction

WORST = sys.float_info.max
"""The loss of a candidate with no score. It is finite, so that any database can sort by it."""
MIN_GAIN = 0.01
"""The smallest relative improvement of a score that is worth further training."""


def loss(score: float | None, direction: Direction) -> float:
    """Return the score with its sign chosen so that lower is better."""
    if score is None:
        return WORST
    return score if direction == "min" else -score


def rank(candidate: Candidate, direction: Direction) -> tuple[int, float, int]:
    """A sort key, best first. Scores from early stages are never compared with later ones."""
    return -candidate.stage, loss(candidate.score, direction), candidate.id


def ranked(candidates: Iterable[Candidate], direction: Direction) -> list[Candidate]:
    """Sort by `rank`. Three stable sorts on numbers are quicker than one on tuples."""
    ordered = sorted(candidates, key=attrgetter("id"))
    ordered.sort(key=lambda candidate: loss(candidate.score, direction))
    ordered.sort(key=attrgetter("stage"), reverse=True)
    return ordered


def best_first(candidates: Iterable[Candidate], direction: Direction) -> list[Candidate]:
    """Sort as `ranked` does, but a candidate that diverged or missed a requirement goes last."""
    return sorted(candidates, key=lambda c: (not can_win(c), c.score is None, *rank(c, direction)))


def thinned(best_first: Sequence[Candidate], count: int) -> Sequence[Candidate]:
    """Select at most `count` candidates: the best quarter, and an even sample of the rest."""
    if len(best_first) <= count:
        return best_first
    best = count // 4
    others = np.linspace(best, len(best_first) - 1, count - best).astype(np.int64)
    return [*best_first[:best], *(best_first[place] for place in others)]


def can_win(candidate: Candidate) -> bool:
    return candidate.status == "completed" and candidate.score is not None
