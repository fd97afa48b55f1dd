"""A stage that is running, and the work of deciding on the next one, which any thread may do."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from resweep.store.records import StageRow
from resweep_core.execution.batching import Sizing, Starts, batch
from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.search.decide import Search
from resweep_core.search.earlier import with_others
from resweep_core.search.history import Candidate, Decision, History, Stage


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
        self.first_seeds: Mapping[tuple[int, int], Outcome] = {}
        """In the second stage of the confirmation, the outcomes of its first."""
        self.awaits_older_round = False
        self._trial_counts = trial_counts

    @property
    def share_done(self) -> float:
        return 1 - self.requests_left / self.row.requests

    def share_of_seeds(self, seeds: int) -> float:
        """Return the share of a confirmation on so many seeds that is done, in both its stages."""
        before = len({trial for _, trial in self.first_seeds})
        own = self.row.requests / self.row.candidates
        return (before + own * self.share_done) / max(seeds, before + own)

    def record(self, outcomes: Sequence[tuple[TrialRequest, Outcome]]) -> list[int]:
        """Note the outcomes, and return the candidates whose trials have now all ended."""
        self.requests_left -= len(outcomes)
        finished = []
        for request, outcome in outcomes:
            trials = self.outcomes[id := request.candidate]
            trials[request.trial] = outcome
            if len(trials) == self._trial_counts[id]:
                finished.append(id)
        return finished

    def outcomes_to_decide_on(self) -> dict[tuple[int, int], Outcome]:
        ended = {} if self.stage.phase == "search" else self.outcomes
        return {**self.first_seeds, **{(id, t): ended[id][t] for id in ended for t in ended[id]}}

    def take_outcomes(self, candidate: int) -> list[Outcome]:
        trials = self.outcomes.pop(candidate)
        return [trials[trial] for trial in sorted(trials)]


class Room(NamedTuple):
    """What batching needs to know about the workers and the cached states."""

    cpus: int
    bytes_per_cpu: float
    starts: Starts


class Opening(NamedTuple):
    """A decision, with the stage that it begins and the requests of each job."""

    decision: Decision
    stage: OpenStage | None
    batches: list[list[TrialRequest]]


def decide(
    search: Search,
    ended: Sequence[OpenStage],
    known: dict[int, Candidate],
    history: History,
    room: Room,
    latest_index: int,
) -> list[Opening]:
    """Decide on a stage that has ended, on all that time has cut short, or at first on none.

    `history` lacks the stage and its candidates. The new candidates are added to `known`.
    """
    before = ended[0] if ended else None
    if before is not None:
        history = replace(
            history,
            stage=before.stage,
            candidates=[known[id] for stage in ended for id in stage.sizings],
            outcomes=before.outcomes_to_decide_on(),
        )
        history = with_others(history, known.values(), search.direction, search.lag)
    first, openings = search.decide(history), []
    for decision in (first, *first.beside):
        known |= {candidate.id: candidate for candidate in decision.candidates}
        if (stage := decision.stage) is None:
            openings.append(Opening(decision, None, []))
            continue
        index = latest_index + 1
        if search.lag and stage.phase == "search":  # The order in which they begin is not fixed.
            index = (stage.round - 1) * search.stages + stage.number
        openings.append(_open(search, decision, stage, index, before, known, room))
    return openings


def _open(
    search: Search,
    decision: Decision,
    stage: Stage,
    index: int,
    before: OpenStage | None,
    candidates: Mapping[int, Candidate],
    room: Room,
) -> Opening:
    requests = decision.requests
    counts = Counter([request.candidate for request in requests])
    sizings = {
        id: decision.sizings.get(id) or search.sizing(candidates[id].params)
        for id in sorted(counts)
    }
    row = StageRow(index, stage.phase, stage.round, stage.number, len(counts), len(requests))
    begun = OpenStage(row, sizings, counts)
    if before and stage.phase == "confirm":
        begun.first_seeds = before.outcomes_to_decide_on()
    return Opening(decision, begun, batch(requests, sizings, *room))
