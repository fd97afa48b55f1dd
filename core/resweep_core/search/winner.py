"""Confirming the best candidates on new seeds, and scoring the winner on test data."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.kinds.base import Plan
from resweep_core.search import scoring
from resweep_core.search.discard import DiscardRule
from resweep_core.search.history import Candidate, Decision, History, Phase, Stage, Verdict
from resweep_core.search.ranking import MIN_GAIN, can_win, loss, ranked
from resweep_core.search.space import Params
from resweep_core.search.spec import Spec
from resweep_core.terms import Metrics


@dataclass(frozen=True)
class Confirmation:
    spec: Spec
    discard_rule: DiscardRule
    plan: Callable[[Params], Plan]

    def begin(self, round: int, candidates: Sequence[Candidate], out_of_time: bool) -> Decision:
        """Request the finalists' new trials. If time is up, the best candidate is the only one."""
        confirm = self.spec.confirm
        count = confirm.finalists if confirm and not out_of_time else 1
        finalists = ranked(filter(can_win, candidates), self.spec.direction)[:count]
        if not finalists:
            return self.end_without_winner(candidates)
        if confirm is None:
            return self._export(round, finalists[0])
        stage = self._stage("confirm", round)
        if out_of_time or not (average := self._average(round, candidates, confirm.average)):
            trials = self._first_trials if len(finalists) > 1 else self._new_trials
            return Decision(stage=stage, requests=self._requests(finalists, trials))
        requests = self._requests(finalists[:1], self._new_trials)
        requests += self._requests([average], range(self._new_trials.stop))
        return Decision([average], stage, requests)

    def _average(self, round: int, candidates: Sequence[Candidate], most: int) -> Candidate | None:
        """Make a new candidate that averages the best ones, if their kind has averages."""
        best = ranked(filter(can_win, candidates), self.spec.direction)[:most]
        members = [self.spec.experiment_at(each.params) for each in best]
        if len(members) < 2 or any(each.budget().average == 1 for each in members):
            return None
        id = max(candidate.id for candidate in candidates) + 1
        return Candidate(id, round, self.spec.experiment.average_of(members), "running")

    def finish_leader(self, round: int, leader: Candidate) -> Decision:
        """Finish and confirm the leading candidate, when time ran out before any completed."""
        requests = self._requests([leader], range(self._new_trials.stop))
        return Decision(stage=self._stage("confirm", round), requests=requests)

    def choose(self, round: int, history: History) -> Decision:
        """After the `confirm` stage, test the finalist that scored best on the new seeds."""
        stage, trials = len(self.discard_rule.rungs), range(self.spec.seeds)
        running = (each for each in history.candidates if each.status == "running")
        assessed = [
            self.discard_rule.assess(stage, c, _outcomes_of(history, c, trials)) for c in running
        ]
        # An average wins unless it fails, since the best single score is biased by selection.
        finalists = list(filter(can_win, assessed)) or list(filter(can_win, history.candidates))
        if not finalists:
            decision = self.end_without_winner(assessed)
        elif self.spec.confirm is None:
            decision = self._export(round, finalists[0])
        elif (finalists[0].id, self._new_trials[-1]) not in history.outcomes:
            first, rest = self._first_trials, self._new_trials[len(self._first_trials) :]
            outcomes = {each.id: _outcomes_of(history, each, first) for each in finalists}
            requests = self._requests(self._contenders(finalists, outcomes), rest)
            decision = Decision(stage=self._stage("confirm", round), requests=requests)
        else:
            outcomes = {c.id: _outcomes_of(history, c, self._new_trials) for c in finalists}
            finalists = ranked(finalists, self.spec.direction)
            winner = min(finalists, key=lambda finalist: self._sort_key(outcomes[finalist.id]))
            decision = self._test(round, winner, outcomes[winner.id])
        return replace(decision, candidates=assessed)

    def _contenders(
        self, finalists: Sequence[Candidate], outcomes: Mapping[int, Sequence[Outcome]]
    ) -> list[Candidate]:
        """Return the leader on the first seeds, and the finalists that could still beat it.

        A finalist stays if its mean gain over the leader, plus one standard error, is over 1%.
        """
        spec, trials = self.spec, self._first_trials
        if any(len(self._scored(own)) < len(trials) for own in outcomes.values()):
            return list(finalists)
        leader = min(
            ranked(finalists, spec.direction), key=lambda c: self._sort_key(outcomes[c.id])
        )
        losses = {
            id: np.array([loss(each.metrics[spec.metric], spec.direction) for each in own])
            for id, own in outcomes.items()
        }

        def may_win(finalist: Candidate) -> bool:
            gains = losses[leader.id] - losses[finalist.id]
            upper_bound = gains.mean() + gains.std(ddof=1) / math.sqrt(len(trials))
            return bool(upper_bound > MIN_GAIN * abs(losses[leader.id].mean()))

        return [each for each in finalists if each is leader or may_win(each)]

    def conclude(self, history: History) -> Decision:
        """After the `final` stage, add the test scores to the verdict."""
        verdict = history.verdict
        assert verdict is not None
        if self.spec.confirm is None:
            return Decision(verdict=verdict)
        outcomes = [history.outcomes[key] for key in sorted(history.outcomes)]
        notes = [verdict.note] if verdict.note else []
        if reasons := [outcome.reason for outcome in outcomes if outcome.status != "completed"]:
            share = f"{len(reasons)} of the winner's {len(outcomes)} trials"
            notes.append(f"The test scores leave out {share}: {reasons[0]}.")
        test = scoring.summaries([outcome.metrics for outcome in outcomes])
        note, baselines = " ".join(notes) or None, self._baselines(outcomes)
        return Decision(verdict=replace(verdict, note=note, test=test, baselines=baselines))

    @property
    def _new_trials(self) -> range:
        count = self.spec.confirm.seeds if self.spec.confirm else 0
        return range(self.spec.seeds, self.spec.seeds + count)

    @property
    def _first_trials(self) -> range:
        return self._new_trials[: self.spec.confirm.first_seeds if self.spec.confirm else 0]

    def _stage(self, phase: Phase, round: int) -> Stage:
        return Stage(phase, round, len(self.discard_rule.rungs))

    def _requests(self, finalists: Sequence[Candidate], trials: range) -> list[TrialRequest]:
        stops = {finalist.id: self.plan(finalist.params).steps for finalist in finalists}
        return [
            TrialRequest(id, trial, stops[id], keep_state=True) for id in stops for trial in trials
        ]

    def _export(self, round: int, winner: Candidate) -> Decision:
        """Request the model of the winner's best trial, without looking at test data."""
        if not self.spec.experiment.has_test:
            return Decision(verdict=Verdict(winner.id))
        stop = self.plan(winner.params).steps
        request = TrialRequest(winner.id, winner.best_trial, stop, wants_model=True)
        return Decision(
            stage=self._stage("final", round), requests=[request], verdict=Verdict(winner.id)
        )

    def _test(self, round: int, winner: Candidate, outcomes: Sequence[Outcome]) -> Decision:
        trials, lost = self._new_trials, len(outcomes) - len(self._scored(outcomes))
        reason = next((o.reason for o in outcomes if o.reason), f"{self.spec.metric} has no value")
        if lost == len(outcomes):
            note = f"No finalist had a score on any new seed: {reason}."
            return Decision(verdict=Verdict(None, note))
        warning = f"The winner had no score on {lost} of {len(trials)} new seeds: {reason}."
        verdict = Verdict(winner.id, warning if lost else None, self._score(outcomes))
        if not self.spec.experiment.has_test:
            return Decision(verdict=verdict)
        best = trials[scoring.best_of(outcomes, self.spec.metric, self.spec.direction)]
        stop = self.plan(winner.params).steps
        return Decision(
            stage=self._stage("final", round),
            requests=[
                TrialRequest(winner.id, t, stop, "test", wants_model=t == best) for t in trials
            ],
            verdict=verdict,
        )

    def _sort_key(self, outcomes: Sequence[Outcome]) -> tuple[float, int, float]:
        """Return a key, lowest first. Without a score, fewer diverged trials rank better."""
        scored, direction = self._scored(outcomes), self.spec.direction
        rest = self._score(scored) if scored else None
        return loss(self._score(outcomes), direction), -len(scored), loss(rest, direction)

    def _scored(self, outcomes: Sequence[Outcome]) -> list[Outcome]:
        return [o for o in outcomes if o.metrics.get(self.spec.metric) is not None]

    def _score(self, outcomes: Sequence[Outcome]) -> float | None:
        spec = self.spec
        return scoring.aggregated(outcomes, spec.metric, spec.direction, spec.aggregate)

    def _baselines(self, outcomes: Sequence[Outcome]) -> dict[str, Metrics]:
        """Aggregate each baseline over the winner's trials, whose test data may differ."""
        baselines: dict[str, Metrics] = {}
        for name in dict.fromkeys(name for outcome in outcomes for name in outcome.baselines):
            found = scoring.summaries([outcome.baselines.get(name, {}) for outcome in outcomes])
            baselines[name] = {
                metric: summary.mean if self.spec.aggregate == "mean" else summary.median
                for metric, summary in found.items()
            }
        return baselines

    def end_without_winner(self, candidates: Sequence[Candidate], why: str = "") -> Decision:
        """End the sweep. It fails if even the candidate that got furthest has no score."""
        best = ranked(candidates, self.spec.direction)[0]
        cause = f"The furthest was candidate {best.id} ({best.status}): {best.reason}."
        if best.score is None:
            error = f"No candidate ended with a finite {self.spec.metric}. {cause}"
            return Decision(verdict=Verdict(None, error), error=error)
        return Decision(verdict=Verdict(None, why or f"No candidate was completed. {cause}"))


def _outcomes_of(history: History, candidate: Candidate, trials: range) -> list[Outcome]:
    return [history.outcomes[candidate.id, trial] for trial in trials]
