"""Running a whole sweep in this process, with no database, server or workers."""

import math
import time
from collections.abc import Sequence

from resweep_core.execution.batching import Sizing, batch
from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.execution.slices import Progress, Work, run_slice
from resweep_core.io.table import Tables
from resweep_core.search.decide import Search
from resweep_core.search.earlier import with_others
from resweep_core.search.history import Candidate, Decision, History, Phase, Verdict
from resweep_core.search.spec import Spec
from resweep_core.threads import map_in_threads

_STATE_BYTES = 512 << 20
"""The most training state that is kept between stages. Other trials are replayed."""

_TrialId = tuple[int, int]


class LocalSweep:
    """A sweep held in memory. It gives the same results as the service, to the last bit."""

    def __init__(self, spec: Spec, tables: Tables, threads: int = 1) -> None:
        self.spec, self.tables, self.search = spec, tables, Search(spec, tables)
        self.threads = threads
        self.candidates: dict[int, Candidate] = {}
        self.decisions: list[Decision] = []
        self.verdict: Verdict | None = None
        self.model: bytes | None = None
        """The winner's model file, if its kind has one."""
        self.train_steps = 0
        """The training that the search ran, without the confirmation."""
        self._confirmed: dict[_TrialId, Outcome] = {}
        self._states: dict[_TrialId, bytes] = {}
        self._deadline = time.monotonic() + (spec.time_budget or math.inf)

    @property
    def winner(self) -> Candidate | None:
        id = self.verdict.winner if self.verdict else None
        return None if id is None else self.candidates[id]

    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def run(self) -> None:
        """Run the rounds one after the other, each drawn as it would be if they overlapped."""
        history = History()
        begun: list[Decision] = []
        while True:
            first = self.search.decide(history)
            for decision in (first, *first.beside):
                self.decisions.append(decision)
                self.candidates |= {candidate.id: candidate for candidate in decision.candidates}
                self.verdict = decision.verdict or self.verdict
                begun += [decision] if decision.stage else []
            if not begun:
                return
            begun.sort(key=lambda each: each.stage.round if each.stage else 0)
            history = self._run_stage(begun.pop(0), begun)

    def _run_stage(self, decision: Decision, others: list[Decision]) -> History:
        """Run a decision's stage. If time runs out, the other stages are taken from their list."""
        stage, requests = decision.stage, decision.requests
        assert stage is not None
        is_search = stage.phase == "search"
        ids = sorted({request.candidate for request in requests})
        outcomes = self._run_trials(ids, requests, stage.phase)
        if stage.phase == "confirm":
            outcomes = self._confirmed = self._confirmed | outcomes
        for id in ids if is_search else ():
            trials = [(id, trial) for trial in range(len(requests) // len(ids))]
            if all(trial in outcomes for trial in trials):
                ended = [outcomes[trial] for trial in trials]
                self.candidates[id] = self.search.assess(stage, self.candidates[id], ended)
        if out_of_time := self.seconds_left() <= 0:
            ids += sorted({request.candidate for each in others for request in each.requests})
            others.clear()
        history = History(
            stage,
            [self.candidates[id] for id in ids],
            {} if is_search else outcomes,
            is_alone=not others,
            drawn=len(self.candidates),
            verdict=self.verdict,
            out_of_time=out_of_time,
        )
        return with_others(history, self.candidates.values(), self.spec.direction, self.search.lag)

    def _run_trials(
        self, ids: list[int], requests: Sequence[TrialRequest], phase: Phase
    ) -> dict[_TrialId, Outcome]:
        is_search = phase == "search"
        experiments = {id: self.search.experiment(self.candidates[id].params) for id in ids}
        sized = {id: each.at_size(requests[0].size) for id, each in experiments.items()}
        sizings = {id: Sizing(e.plan(self.tables), e.batch_key()) for id, e in sized.items()}
        earlier, self._states, room = self._states, {}, _STATE_BYTES
        if phase == "confirm":  # The test goes on from the states of its first seeds too.
            self._states = {trial: earlier[trial] for trial in earlier.keys() & self._confirmed}
        jobs = batch(requests, sizings, self.threads, math.inf)

        def run(job: list[TrialRequest]) -> list[tuple[_TrialId, Progress]]:
            if (seconds := self.seconds_left() if is_search else math.inf) <= 0:
                return []
            trials = [(each.candidate, each.trial) for each in job]
            works = [
                Work(request, experiments[request.candidate], earlier.pop(trial, None))
                for request, trial in zip(job, trials, strict=True)
            ]
            done = run_slice(self.spec.seed, works, self.tables, seconds)
            return list(zip(trials, done, strict=True))

        outcomes = {}
        for done in map_in_threads(run, jobs, self.threads):
            for trial, progress in done:
                self.train_steps += progress.steps if is_search else 0
                if progress.outcome is None:
                    continue
                outcomes[trial] = progress.outcome
                self.model = progress.outcome.model or self.model
                if progress.state and len(progress.state) <= room:
                    self._states[trial], room = progress.state, room - len(progress.state)
        return outcomes


def run_sweep(spec: Spec, tables: Tables | None = None, threads: int = 1) -> LocalSweep:
    """Run a sweep to its end. `tables` holds the datasets that its spec names, by id."""
    sweep = LocalSweep(spec, tables or {}, threads)
    sweep.run()
    return sweep
