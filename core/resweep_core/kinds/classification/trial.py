"""One trial of a classification: pool the states, fit the readout, calibrate it, and score it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.cases import BLOCK, Cases, blocks
from resweep_core.evaluation.classes import class_metrics, confusion, mcnemar_p_value
from resweep_core.kernels.rings import Singles
from resweep_core.kinds.base import Trial
from resweep_core.kinds.classification.task import Task
from resweep_core.models.classifier.bank import Bank
from resweep_core.models.classifier.calibration import Calibration
from resweep_core.models.classifier.model import ClassifierModel
from resweep_core.models.classifier.readout import (
    CaseFeatures,
    Dual,
    Hyperparameters,
    Primal,
    Readout,
    best_by_squared_error,
)
from resweep_core.models.classifier.resampled import Resampled
from resweep_core.models.classifier.settings import MAX_DUAL_CASES, RingBank
from resweep_core.randomness import TrialSeed
from resweep_core.terms import Metrics, Part
from resweep_core.trace import MAX_POINTS, Line, Panel, Trace, excerpt

_SAMPLE_VALUES = 2_000_000
"""About how many values the bank's scales and thresholds are taken from."""


class _Features(Protocol):
    @property
    def importances(self) -> Floats: ...

    def features(self, cases: Cases) -> Singles: ...


class _Fit(NamedTuple):
    choice: Hyperparameters
    readout: Readout
    calibration: Calibration
    validation: tuple[Floats, Integers]
    """The log probabilities of the validated cases, and their true classes."""


@dataclass
class _State:
    source: _Features
    training: CaseFeatures
    validation: CaseFeatures
    blocks_done: int = 0
    fit: _Fit | None = None
    test: list[Floats] = field(default_factory=list)
    """The log probabilities of the blocks of test cases that are done."""


class ClassificationTrial(Trial[_State]):
    def __init__(
        self, task: Task, settings: RingBank, balanced: bool, seed: TrialSeed, about: dict[str, Any]
    ) -> None:
        self.task, self.settings, self.balanced, self.seed = task, settings, balanced, seed
        self.about = about | {"seed": seed.sweep, "trial": seed.trial}
        # All trials of a sweep have the same parts, so none trains on the winner's test cases.
        self.parts = parts = task.parts(TrialSeed(seed.sweep).stream("parts"))
        self.blocks = [(each, False) for each in blocks(parts.training)]
        self.blocks += [(each, True) for each in blocks(parts.validation)]
        self.test_cases, classes = task.test or (task.cases, task.classes)
        tested = np.arange(len(classes)) if task.test else parts.test
        self.test_blocks, self.test_classes = blocks(tested), classes[tested]
        self.counts = np.bincount(np.delete(task.classes, parts.test), minlength=len(task.labels))

    def start(self) -> _State:
        cases, random = self.task.cases, self.seed.stream("bank")
        shuffled = random.permutation(self.parts.training)
        readings = np.cumsum(cases.lengths[shuffled]) * len(cases.channels)
        sample = cases.take(shuffled[: max(16, np.searchsorted(readings, _SAMPLE_VALUES))])
        units = self.settings.units_for(self.task.training_cases)
        return self._state(Bank.draw(self.settings, units, sample, random))

    def _state(self, source: _Features) -> _State:
        return _State(source, CaseFeatures(len(self.counts)), CaseFeatures(len(self.counts)))

    def advance(self, state: _State, stop: int) -> int:
        # The plan's number of cases is not exact, so the blocks share it evenly.
        steps, count = self.task.training_cases, len(self.blocks)
        while state.blocks_done * steps // count < min(stop, steps):
            chosen, is_validation = self.blocks[state.blocks_done]
            self._add(
                state.source,
                chosen,
                state.validation if is_validation else state.training,
                is_validation,
            )
            state.blocks_done += 1
        return state.blocks_done * steps // count

    def _add(self, source: _Features, chosen: Integers, to: CaseFeatures, is_scored: bool) -> None:
        features, classes = source.features(self.task.cases.take(chosen)), self.task.classes[chosen]
        if self.task.uses_dual or (is_scored and len(to.rows) * BLOCK < MAX_DUAL_CASES):
            to.keep(features, classes)
        if not self.task.uses_dual:
            to.add_to_gram(features, classes)

    def _fit(self, state: _State) -> _Fit:
        if state.fit:
            return state.fit
        importances, solver = (
            state.source.importances,
            self._solver(state.training, state.validation),
        )
        if isinstance(solver, Dual):
            scored = state.training
            tried = solver.left_out(importances, self.task.groups[self.parts.training])
        else:
            scored = state.validation
            tried = Primal([state.training]).held_out(importances, np.vstack(scored.rows))
        choice, scores = best_by_squared_error(tried, scored.targets)
        classes = np.concatenate(scored.classes)
        calibration = Calibration.fit(scores, classes, self.counts, self.balanced)
        validation = calibration.log_probabilities(scores), classes
        state.fit = _Fit(choice, solver.fit(choice), calibration, validation)
        return state.fit

    def _solver(self, *parts: CaseFeatures) -> Dual | Primal:
        return Dual(parts) if self.task.uses_dual else Primal(parts)

    def _test_one_block(self, state: _State) -> bool:
        """Predict the next block of test cases. Return False if none was left."""
        if len(state.test) == len(self.test_blocks):
            return False
        fit, cases = self._fit(state), self.test_cases.take(self.test_blocks[len(state.test)])
        scores = fit.readout.scores(state.source.features(cases))
        state.test.append(fit.calibration.log_probabilities(scores))
        return True

    def _predictions(self, state: _State, part: Part) -> tuple[Floats, Integers]:
        if part == "validation" or not self.test_blocks:
            return self._fit(state).validation
        while self._test_one_block(state):
            pass
        return np.vstack(state.test), self.test_classes

    def score(self, state: _State, part: Part) -> Metrics | None:
        if part == "test" and not self.test_blocks:
            return dict.fromkeys(class_metrics(*self._fit(state).validation))
        if part == "test" and self._test_one_block(state):
            return None
        return class_metrics(*self._predictions(state, part))

    def baselines(self, state: _State) -> dict[str, Metrics]:
        if not self.test_blocks:
            return {}
        own, classes = self._predictions(state, "test")
        linear = self._state(Resampled.like(self.task.cases.take(self.blocks[0][0])))
        self.advance(linear, self.task.training_cases)
        log_shares = np.log(np.maximum(self.counts, 0.5) / self.counts.sum())
        found = {
            "commonest_class": np.broadcast_to(log_shares, own.shape),
            "linear": self._predictions(linear, "test")[0],
        }
        is_right = own.argmax(axis=1) == classes
        return {
            name: class_metrics(logs, classes)
            | {"p_value": mcnemar_p_value(is_right, logs.argmax(axis=1) == classes)}
            for name, logs in found.items()
        }

    def trace(self, state: _State, part: Part) -> Trace:
        logs, classes = self._predictions(state, part)
        of_true = np.exp(logs[np.arange(len(classes)), classes])
        shown = np.lexsort((-of_true, classes))[:: -(-len(classes) // MAX_POINTS)]
        by_class = [
            Line(name="true", role="target", values=classes[shown].tolist()),
            Line(name="predicted", role="observation", values=logs[shown].argmax(axis=1).tolist()),
        ]
        probability = Line(name="of the true class", role="output", values=of_true[shown].tolist())
        return Trace(
            time_label="cases, sorted by class",
            time=np.arange(len(shown)).tolist(),
            panels=[
                Panel(title="class number", lines=by_class),
                Panel(title="probability", lines=[probability]),
            ],
            excerpts=excerpt(len(shown), len(classes), "cases"),
        )

    def model(self, state: _State, part: Part) -> ClassifierModel:
        """The readout is fitted again with the cases of `data` that were held out for the test."""
        assert isinstance(state.source, Bank)
        fit, held_out = self._fit(state), CaseFeatures(len(self.counts))
        readout = fit.readout
        if len(self.parts.test):
            for chosen in blocks(self.parts.test):
                self._add(state.source, chosen, held_out, is_scored=False)
            readout = self._solver(state.training, state.validation, held_out).fit(fit.choice)
        counts = confusion(*self._predictions(state, part)).tolist()
        about = self.about | {
            "confusion": {"part": part if self.test_blocks else "validation", "counts": counts},
            "regularization": fit.choice.penalty,
        }
        return ClassifierModel(state.source, readout, fit.calibration, about)
