"""A cache of training states between slices and stages. A trial with no state is replayed."""

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from resweep_core.execution.batching import Starts
from resweep_core.execution.requests import TrialRequest

_Trial = tuple[int, int]


class Place(NamedTuple):
    """The dispatcher's own memory, or one node's room for large states."""

    name: str
    budget: float


IN_DISPATCHER = Place("dispatcher", 512 << 20)


class Saved(NamedTuple):
    state: Any
    """Bytes, or a reference to them."""
    size: int
    place: Place
    loss: float | None
    """The trial's loss. In the middle of a request it is None, and the state is never evicted."""
    request: TrialRequest


class States:
    """States by owner. Over budget, the owner that holds most loses its worst-scoring state."""

    def __init__(self) -> None:
        self._saved: dict[Hashable, dict[_Trial, Saved]] = defaultdict(dict)
        self._bytes: dict[Place, Counter[Hashable]] = defaultdict(Counter)
        # Heaps of trials. An entry whose state has since changed is skipped when it comes up.
        self._worst: dict[Hashable, dict[Place, list[tuple[float, int, _Trial]]]] = {}
        self._arrivals = itertools.count()

    def get(self, owner: Hashable, requests: Sequence[TrialRequest]) -> list[Any]:
        """Return the state from which each request resumes, or None."""
        saved = self._saved[owner]
        found = [saved.get(request[:2]) for request in requests]
        return [
            each.state if each and _can_resume(each, request) else None
            for each, request in zip(found, requests, strict=True)
        ]

    def starts(self, owner: Hashable) -> Starts:
        return {trial: saved.request.stop for trial, saved in self._saved[owner].items()}

    def put(self, owner: Hashable, saved: Saved) -> None:
        self._remove(owner, trial := saved.request[:2])
        self._saved[owner][trial] = saved
        if saved.loss is None:
            return
        heap = self._worst.setdefault(owner, {}).setdefault(saved.place, [])
        heapq.heappush(heap, (-saved.loss, -next(self._arrivals), trial))
        held = self._bytes[saved.place]
        held[owner] += saved.size
        while held.total() > saved.place.budget:
            self._evict(max(held, key=held.__getitem__), saved.place)

    def discard(self, owner: Hashable, requests: Iterable[TrialRequest]) -> None:
        for trial in self._saved[owner].keys() & [request[:2] for request in requests]:
            self._remove(owner, trial)

    def keep_for(self, owner: Hashable, candidates: Container[int]) -> None:
        """Drop an owner's states, except those of these candidates."""
        for trial in [trial for trial in self._saved[owner] if trial[0] not in candidates]:
            self._remove(owner, trial)
        for heap in self._worst.get(owner, {}).values():
            heap[:] = sorted(entry for entry in heap if entry[2] in self._saved[owner])

    def keep_owners(self, owners: Collection[Hashable]) -> None:
        for owner in [owner for owner in self._saved if owner not in owners]:
            del self._saved[owner]
            self._worst.pop(owner, None)
            for held in self._bytes.values():
                del held[owner]

    def forget(self, place: Place) -> None:
        """Drop the states of a node that is gone or silent, since replay is faster than waiting."""
        for owner, states in self._saved.items():
            for trial in [trial for trial, saved in states.items() if saved.place == place]:
                self._remove(owner, trial)

    def _evict(self, owner: Hashable, place: Place) -> None:
        negated_loss, _, trial = heapq.heappop(self._worst[owner][place])
        saved = self._saved[owner].get(trial)
        if saved and saved.place == place and saved.loss == -negated_loss:
            self._remove(owner, trial)

    def _remove(self, owner: Hashable, trial: _Trial) -> None:
        saved = self._saved[owner].pop(trial, None)
        if saved and saved.loss is not None:
            self._bytes[saved.place][owner] -= saved.size


def _can_resume(saved: Saved, request: TrialRequest) -> bool:
    if saved.loss is None:  # It may hold half of the scoring of the request that it was left in.
        return saved.request == request
    # One from a later stage is met if a sweep was paused before that stage was stored.
    return saved.request.stop <= request.stop
