"""Run a whole sweep in this process, with a dict in place of the store."""

from dataclasses import dataclass, field
from itertools import groupby

from resweep_core.execution.slices import Work, run_slice
from resweep_core.search.decide import Search
from resweep_core.search.history import HISTORY_LIMIT, Decision, History, Verdict
from resweep_core.search.ranking import can_win, ranked


@dataclass
class Sweep:
    search: Search
    candidates: dict = field(default_factory=dict)
    decisions: list[Decision] = field(default_factory=list)
    verdict: Verdict | None = None
    train_steps: int = 0
    models: list[bytes] = field(default_factory=list)

    @property
    def winner(self):
        return self.candidates[self.verdict.winner]

    @property
    def saving(self):
        return sum(decision.full_steps for decision in self.decisions) / self.train_steps


def run_sweep(spec, tables=None, *, cache=True, steps_in_time=None):
    """`steps_in_time` stands for a time budget: that many search steps end before it is spent."""
    tables = tables or {}
    sweep, history, states = Sweep(Search(spec, tables)), History(), {}
    search = sweep.search
    while True:
        decision = search.decide(history)
        sweep.decisions.append(decision)
        sweep.candidates |= {candidate.id: candidate for candidate in decision.candidates}
        sweep.verdict = decision.verdict or sweep.verdict
        if (stage := decision.stage) is None:
            return sweep
        ids = sorted({request.candidate for request in decision.requests})
        late = steps_in_time is not None and len(sweep.decisions) > steps_in_time
        outcomes = {}
        if not (late and stage.phase == "search"):
            outcomes, states = _run(sweep, spec, tables, decision, states if cache else {})
        if stage.phase == "search":
            for id, keys in groupby(sorted(outcomes), key=lambda key: key[0]):
                ended = [outcomes[key] for key in keys]
                sweep.candidates[id] = search.assess(stage, sweep.candidates[id], ended)
        history = History(
            stage,
            [sweep.candidates[id] for id in ids],
            {} if stage.phase == "search" else outcomes,
            _earlier(sweep, set(ids)),
            len(sweep.candidates),
            sweep.verdict,
            out_of_time=late,
        )


def _run(sweep, spec, tables, decision, states):
    keys = [(request.candidate, request.trial) for request in decision.requests]
    works = [
        Work(request, sweep.search.experiment(sweep.candidates[key[0]].params), states.get(key))
        for key, request in zip(keys, decision.requests, strict=True)
    ]
    done = dict(zip(keys, run_slice(spec.seed, works, tables), strict=True))
    if decision.stage.phase == "search":
        sweep.train_steps += sum(progress.steps for progress in done.values())
    sweep.models += [progress.outcome.model for progress in done.values() if progress.outcome.model]
    outcomes = {key: progress.outcome for key, progress in done.items()}
    return outcomes, {key: progress.state for key, progress in done.items()}


def _earlier(sweep, current):
    others = [candidate for id, candidate in sweep.candidates.items() if id not in current]
    best = ranked(others, sweep.search.direction)
    completed = list(filter(can_win, best))
    chosen = best[:HISTORY_LIMIT] + completed[:HISTORY_LIMIT] + others[-HISTORY_LIMIT:]
    return [sweep.candidates[id] for id in sorted({candidate.id for candidate in chosen})]
