"""A stage that is running, and the work of deciding on the next one, which any thread may do."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from resweep.store.records import StageRow
from resweep_core.execution.batching import Item, batch
from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.search.decide import Search
from resweep_core.search.history import Candidate, Decision, Sizing, Stage


class OpenStage:
    """A stage from its first request until the search has decided on its results."""

    def __init__(
        self, row: StageRow, sizings: Mapping[int, Sizing], trial_counts: Mapping[int, int]
    ) -> None:
        self.row, self.stage = row, Stage(row.phase, row.round, row.stage)
        self.sizings = sizings
        """Those of all its candidates, in the order of their ids."""
        self.requests_left = row.requests
        self.outcomes: dict[int, dict[int, Outcome]] = {id: {} for id in sizings}
        """By candidate and trial, until they are taken."""
        self.stops: dict[int, int] = {}
        """The step at which a candidate's trials have left their states."""
        self._trial_counts = trial_counts

    def record(self, outcomes: Sequence[tuple[TrialRequest, Outcome]]) -> list[int]:
        """Note the outcomes, and return the candidates whose trials have now all ended."""
        self.requests_left -= len(outcomes)
        finished = []
        for request, outcome in outcomes:
            trials = self.outcomes[id := request.candidate]
            trials[request.trial] = outcome
            if len(trials) == self._trial_counts[id]:
                finished.append(id)
                if request.keep_state:
                    self.stops[id] = request.stop
        return finished

    def take_outcomes(self, candidate: int) -> list[Outcome]:
        trials = self.outcomes.pop(candidate)
        return [trials[trial] for trial in sorted(trials)]


class Room(NamedTuple):
    """What batching needs to know about the workers."""

    cpus: int
    bytes_per_cpu: float


def open_stage(
    search: Search,
    decision: Decision,
    index: int,
    before: OpenStage | None,
    candidates: Mapping[int, Candidate],
    room: Room,
) -> tuple[OpenStage, list[list[TrialRequest]]]:
    """Return the stage that a decision begins, and the requests of each of its jobs."""
    stage, requests = decision.stage, decision.requests
    assert stage is not None
    counts = Counter([request.candidate for request in requests])
    sized = {**before.sizings, **decision.sizings} if before else decision.sizings
    sizings = size(search, (candidates[id] for id in sorted(counts)), sized)
    stops = before.stops if before else {}
    items = [
        Item(request, *sizings[request.candidate], stops.get(request.candidate, 0))
        for request in requests
    ]
    row = StageRow(index, stage.phase, stage.round, stage.number, len(counts), len(requests))
    return OpenStage(row, sizings, counts), batch(items, *room)


def size(
    search: Search, wanted: Iterable[Candidate], known: Mapping[int, Sizing]
) -> dict[int, Sizing]:
    return {each.id: known.get(each.id) or search.sizing(each.params) for each in wanted}
