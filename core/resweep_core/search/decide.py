"""The search of one sweep, which decides from the finished stages what to train next."""

import statistics
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from resweep_core.errors import InputError
from resweep_core.execution.batching import Sizing
from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.io.table import Tables
from resweep_core.kinds.base import Experiment, Plan
from resweep_core.kinds.function import Function
from resweep_core.search import checks, fields, limits
from resweep_core.search.dimensions import identity
from resweep_core.search.discard import DiscardRule
from resweep_core.search.draw import RoundSampler
from resweep_core.search.full_size import FullSizeGuide
from resweep_core.search.history import Candidate, Decision, History, Stage
from resweep_core.search.patience import is_stalled
from resweep_core.search.problems import refuse
from resweep_core.search.ranking import can_win, ranked
from resweep_core.search.resolve import resolve
from resweep_core.search.schedule import round_steps, rungs_of
from resweep_core.search.space import Params
from resweep_core.search.spec import Spec
from resweep_core.search.start import Start
from resweep_core.search.strategy import strategy_of
from resweep_core.search.widening import widened
from resweep_core.search.winner import Confirmation

_FEW_TRIALS = 64


class Search:
    """A stateless search: the same history always gets the same decision."""

    def __init__(
        self, spec: Spec, tables: Tables, start: Start | None = None, cpus: int = 0
    ) -> None:
        """Raise InputError if the data does not fit the spec, or the sweep exceeds a limit.

        `cpus` is the size of a large cluster. Rounds are widened to fill it, if the spec allows.
        """
        if spec.compare:
            raise InputError("has a search for each cell: see `cell_documents`", "compare")
        self._spec, self._tables, self._start = spec, tables, start or Start()
        self._space = space = spec.search_space()
        usual = strategy_of(spec.search, space)
        limits.check_counts(spec, usual)
        refuse(
            checks.impossible_values(
                spec, space, lambda p: self._checked_plan(space.canonicalize(p)[1])
            )
        )
        examples = list(filter(self._fits, space.examples()))
        plans_at = cache(lambda size: [each.at_size(size).plan(tables) for each in examples])
        plans = plans_at(1.0)
        self._strategy = strategy = widened(usual, spec, space.size, cpus, plans_at)
        self.is_widened = strategy != usual
        self._rungs = rungs = rungs_of(strategy.discard, plans_at, strategy.candidates)
        self._task_fields = checks.swept_task_fields(space)
        guide = FullSizeGuide(space.subspaces[0], spec.direction)
        by_size = guide if rungs[0].is_small else None
        self._sampler = RoundSampler(space, strategy, spec.seed, spec.direction, by_size)
        self._discard_rule = DiscardRule(spec, rungs, strategy.discard, guide)
        self._confirmation = Confirmation(spec, self._discard_rule, self._plan)

        self.direction = spec.direction
        self.has_winner = not self._task_fields
        self.axes = space.describe()
        """Each swept path with its range or values."""
        # If a scale's whole section is swept too, submission may not have checked its values.
        scales = fields.scale_paths(type(spec.experiment))
        self._scales = {path for path in scales if path.rpartition(".")[0] not in self.axes}
        self.rounds, self.lag = strategy.rounds, strategy.lag
        self.shares = tuple(rung.share for rung in rungs)
        """The share of the training that is done at the end of each stage."""
        self.sizes = tuple(rung.size for rung in rungs)
        """The share of the units or series that the trials of each stage have."""
        self.stages = len(rungs)
        self.candidates = int(min(space.size, strategy.candidates * strategy.rounds))
        """The candidates of all rounds. Fewer are drawn if some points are the same experiment."""
        steps = (round_steps(strategy.candidates, rungs, plan, spec.seeds) for plan in plans)
        self.expected_steps = round(statistics.fmean(steps) * self.rounds)
        """The estimated training steps of the search. `confirm_steps` is for the confirmation."""
        confirm = spec.confirm if self.has_winner else None
        trials = min(confirm.finalists, self.candidates) * confirm.seeds if confirm else 0
        self.confirm_steps = round(statistics.fmean(plan.steps for plan in plans) * trials)

    def resolved_spec(self) -> dict[str, Any]:
        """Return a spec of this same sweep, with `auto` and the defaults written out."""
        return resolve(self._spec, self._space, self._strategy, self._tables, self.has_winner)

    def experiment(self, params: Params) -> Experiment:
        return self._space.experiment(params)

    def sizing(self, params: Params, size: float = 1.0) -> Sizing:
        return self._sizing(self.experiment(params).at_size(size))

    def assess(self, stage: Stage, candidate: Candidate, outcomes: Sequence[Outcome]) -> Candidate:
        """Update a candidate from a `search` stage's outcomes, given in trial order."""
        return self._discard_rule.assess(stage.number, candidate, outcomes)

    def decide(self, history: History) -> Decision:
        stage = history.stage
        if stage is None:
            return self._first_rounds()
        if stage.phase == "confirm":
            return self._confirmation.choose(stage.round, history)
        if stage.phase == "final":
            return self._confirmation.conclude(history)
        if history.out_of_time:
            return self._stop_early(stage, history)
        survivors, discarded = self._discard_rule.cut(
            stage.number, history.candidates, history.earlier
        )
        if survivors:
            following = Stage("search", stage.round, stage.number + 1)
            sizings = self._sizings(survivors, self.sizes[stage.number])
            decision = self._request_stage(following, sizings, discarded)
        else:
            decision = self._next_round(stage.round, history, _known(history))
        correlation = self._discard_rule.rank_correlation(stage.number, history.candidates)
        full_steps = decision.full_steps - self._lost_steps(stage, history.candidates)
        return replace(decision, rank_correlation=correlation, full_steps=full_steps)

    def _lost_steps(self, stage: Stage, candidates: Sequence[Candidate]) -> int:
        """Count the steps that candidates which failed or diverged in this stage never run."""
        plans = [self._plan(c.params) for c in candidates if c.status in ("failed", "diverged")]
        resumed = stage.number > 1 and not (before := self._rungs[stage.number - 2]).is_small
        done = sum(map(before.stop, plans)) if resumed else 0
        return (sum(plan.steps for plan in plans) - done) * self._spec.seeds

    def _first_rounds(self) -> Decision:
        first = self._next_round(0, History(), [])
        drawn, beside = list(first.candidates), []
        for _ in range(self.lag if first.stage else 0):
            history = History(later=drawn, is_alone=False, drawn=len(drawn))
            beside.append(self._next_round(0, history, []))
            drawn += beside[-1].candidates
        return replace(first, beside=beside)

    def _next_round(self, ended: int, history: History, known: list[Candidate]) -> Decision:
        """Draw the next round that has a valid candidate, or else end the search."""
        new: list[Candidate] = []
        latest = max((candidate.round for candidate in history.later), default=ended)
        stalled = is_stalled(known, ended, self._strategy.patience, self.direction)
        for round in range(latest + 1, 0 if stalled else self.rounds + 1):
            drawn, sizings = self._draw(round, known + new, history.drawn + len(new), history.later)
            new += drawn
            if sizings:
                full_steps = sum(each.plan.steps for each in sizings.values()) * self._spec.seeds
                decision = self._request_stage(Stage("search", round, 1), sizings, new)
                return replace(decision, full_steps=full_steps)
            if not drawn:
                break
        if not history.is_alone:
            return Decision(new)
        decision = self._end(ended, [*known, *history.later, *new], out_of_time=False)
        return replace(decision, candidates=[*new, *decision.candidates])

    def _draw(
        self, round: int, known: list[Candidate], first_id: int, later: Sequence[Candidate]
    ) -> tuple[list[Candidate], dict[int, Sizing]]:
        """Return the round's candidates, and the sizings of those that are valid."""
        count = min(self._strategy.candidates, self.candidates - first_id)
        seen = {_key(candidate.params) for candidate in (*known, *later)}
        drawn: list[Candidate] = []
        sizings: dict[int, Sizing] = {}
        sized: dict[Hashable, tuple[Params, Sizing]] = {}
        for params in self._start.points(round, lambda at: self._sampler.points(at, known)):
            id, sizing, reason = first_id + len(drawn), None, None
            try:
                if (shape := self._shape(params)) not in sized:
                    params, experiment = self._space.canonicalize(params)
                    if self.sizes[0] < 1:
                        self._checked_plan(experiment)
                    sized[shape] = params, self._sizing(experiment.at_size(self.sizes[0]))
                used, sizing = sized[shape]
                if len(used) < len(params):
                    params = {path: params[path] for path in used}
            except InputError as error:
                reason = str(error)
            if (key := _key(params)) in seen:
                continue
            seen.add(key)
            drawn.append(
                Candidate(id, round, params, "queued" if sizing else "failed", reason=reason)
            )
            if sizing:
                sizings[id] = sizing
            if len(drawn) == count:
                break
        return drawn, sizings

    def _request_stage(
        self, stage: Stage, sizings: dict[int, Sizing], changed: list[Candidate]
    ) -> Decision:
        rung, seeds = self._rungs[stage.number - 1], self._spec.seeds
        # With no confirmation the winner's model comes from a trial of the search.
        may_export = self.has_winner and not self._spec.confirm
        keep = stage.number < self.stages or (may_export and len(sizings) * seeds <= _FEW_TRIALS)
        keep = keep and not isinstance(self._spec.experiment, Function)  # It always starts anew.
        keep, trials = keep and not rung.is_small, range(rung.seeds(seeds))
        stops = map(cache(rung.stop), [sizing.plan for sizing in sizings.values()])
        requests = [
            TrialRequest(id, trial, stop, "validation", keep, False, False, rung.size)
            for id, stop in zip(sizings, stops, strict=True)
            for trial in trials
        ]
        return Decision(changed, stage, requests, sizings=sizings)

    def _stop_early(self, stage: Stage, history: History) -> Decision:
        unfinished = [c for c in history.candidates if c.status in ("queued", "running")]
        scored = ranked((c for c in unfinished if c.score is not None), self.direction)
        needs_leader = self.has_winner and scored and not any(map(can_win, _known(history)))
        changed = {
            c.id: replace(c, status="cancelled", reason="the time budget was spent")
            for c in unfinished
        }
        if needs_leader:
            changed[scored[0].id] = replace(scored[0], status="running")
            decision = self._confirmation.finish_leader(stage.round, scored[0])
        else:
            known = [changed.get(candidate.id, candidate) for candidate in _known(history)]
            decision = self._end(stage.round, known, out_of_time=True)
        return replace(decision, candidates=list(changed.values()))

    def _end(self, round: int, known: list[Candidate], out_of_time: bool) -> Decision:
        if self.has_winner:
            return self._confirmation.begin(round, known, out_of_time)
        note = f"Sweeping {', '.join(self._task_fields)} changes the task, so there is no winner."
        return self._confirmation.end_without_winner(known, note)

    def _plan(self, params: Params) -> Plan:
        return self._checked_plan(self.experiment(params))

    def _shape(self, params: Params) -> Hashable:
        """Return a key that is equal for points that differ only in the size of their scales."""
        shape = params.copy()
        for path, value in params.items():
            if path in self._scales and isinstance(value, float) and value > 0:
                shape[path] = 1.0
        return _key(shape)

    def _sizings(self, candidates: Sequence[Candidate], size: float) -> dict[int, Sizing]:
        shapes = [self._shape(each.params) for each in candidates]
        examples = dict(zip(shapes, candidates, strict=True))
        sized = {shape: self.sizing(each.params, size) for shape, each in examples.items()}
        return {each.id: sized[shape] for each, shape in zip(candidates, shapes, strict=True)}

    def _sizing(self, experiment: Experiment) -> Sizing:
        return Sizing(self._checked_plan(experiment), experiment.batch_key())

    def _checked_plan(self, experiment: Experiment) -> Plan:
        plan = experiment.plan(self._tables)
        limits.check_trial(plan)
        return plan

    def _fits(self, experiment: Experiment) -> bool:
        try:
            self._checked_plan(experiment)
        except InputError:
            return False
        return True


def _known(history: History) -> list[Candidate]:
    return sorted([*history.earlier, *history.candidates], key=lambda candidate: candidate.id)


def _key(params: Params) -> Hashable:
    try:
        return frozenset(params.items())
    except TypeError:  # A value is a list or a map.
        return frozenset([(path, identity(value)) for path, value in params.items()])
