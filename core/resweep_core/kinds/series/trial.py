"""The trial of every series kind: an echo state network, its data and its metrics."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, Self

from resweep_core.evaluation.baselines import score_baselines
from resweep_core.evaluation.metrics import error_metrics
from resweep_core.evaluation.scoring import score_part, test_losses
from resweep_core.kinds.base import Trial
from resweep_core.kinds.series.export import export
from resweep_core.kinds.series.task import Task
from resweep_core.kinds.series.tracing import trace_of
from resweep_core.models.esn.settings import EsnSettings
from resweep_core.models.esn.training import (
    EchoStateNetwork,
    EsnState,
    choices_of,
    lane_groups,
    predictor_of,
    train,
)
from resweep_core.models.forecaster import ReservoirModel
from resweep_core.terms import Metrics, Part
from resweep_core.trace import Trace


class SeriesTrial(Trial[EsnState]):
    def __init__(
        self,
        esn: EchoStateNetwork,
        task: Task,
        metrics: Collection[str],
        about: Callable[[], dict[str, Any]],
    ) -> None:
        self.esn, self.schema, self.metrics, self._about = esn, task.schema, metrics, about
        self.task, self.together = task, esn.batch_size

    def rescaled(self, settings: EsnSettings, about: Callable[[], dict[str, Any]]) -> Self:
        """Return the trial of this seed and task for other settings of the same structure."""
        return type(self)(self.esn.rescaled(settings), self.task, self.metrics, about)

    def start(self) -> EsnState:
        return self.esn.start()

    def advance(self, state: EsnState, stop: int) -> int:
        return self.advance_together([self], [state], stop)[0]

    @classmethod
    def advance_together(
        cls, trials: Sequence[Self], states: Sequence[EsnState], stop: int
    ) -> list[int]:
        train([(trial.esn, state) for trial, state in zip(trials, states, strict=True)], stop)
        return [state.step for state in states]

    def score(self, state: EsnState, part: Part) -> Metrics | None:
        return self.score_together([self], [state], part)[0]

    @classmethod
    def score_together(
        cls, trials: Sequence[Self], states: Sequence[EsnState], part: Part
    ) -> list[Metrics | None]:
        members = [(trial.esn, state) for trial, state in zip(trials, states, strict=True)]
        schema, scale = trials[0].schema, trials[0].esn.data.target_scaling.scale
        is_plain = part == "validation" and not (schema.free_run or schema.extra_metrics)
        # Choosing a penalty measures the plain errors, so those need no further pass.
        choosing = [
            (esn, state)
            for esn, state in members
            if is_plain and esn.penalty == "auto" and not esn.learner.drawn.feedback
        ]
        errors: dict[EchoStateNetwork, Metrics] = {}
        for group in lane_groups(choosing):
            for (esn, _), choice in zip(group, choices_of(group), strict=True):
                errors[esn] = error_metrics(choice.sums[None], 0, scale)
        for group in lane_groups([member for member in members if member[0] not in errors]):
            scored = score_part(predictor_of(group), schema, part)
            errors.update(zip((esn for esn, _ in group), scored, strict=True))
        scores = (errors[esn] | esn.learner.metrics(state.learned) for esn, state in members)
        return [{name: each.get(name) for name in trials[0].metrics} for each in scores]

    def trace(self, state: EsnState, part: Part) -> Trace:
        return trace_of(predictor_of([(self.esn, state)]), self.schema, self.task.split, part)

    def baselines(self, state: EsnState) -> dict[str, Metrics]:
        if "capacity" in self.metrics:
            return {}  # A model that is handed the delayed inputs says nothing about memory.
        losses, shown = test_losses(predictor_of([(self.esn, state)])), {*self.metrics, "p_value"}
        return {
            baseline: {name: value for name, value in metrics.items() if name in shown}
            for baseline, metrics in score_baselines(self.esn.data, self.schema, losses).items()
        }

    def model(self, state: EsnState, part: Part) -> ReservoirModel:
        return export(self.esn, state, self.schema, self._about(), part)
