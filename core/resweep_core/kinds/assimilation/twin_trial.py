"""A twin experiment: the filter tracks a simulated truth, and is scored against it."""

from dataclasses import replace
from functools import partial

import numpy as np

from resweep_core.caching import shared_value
from resweep_core.datasets.state_space import ForecastModel, Tuning
from resweep_core.kinds.assimilation.reporting import (
    TRACED_CYCLES,
    health,
    mean_norm,
    norms,
    trace_of,
)
from resweep_core.kinds.assimilation.tasks import TwinTask
from resweep_core.kinds.base import Trial
from resweep_core.models.filters.cycle import Filter, Run
from resweep_core.models.filters.settings import SurrogateSettings
from resweep_core.models.filters.surrogate import fit_surrogate
from resweep_core.randomness import TrialSeed
from resweep_core.terms import Metrics, Part
from resweep_core.trace import Trace

TwinState = dict[Part, Run]


class TwinTrial(Trial[TwinState]):
    """A step is a cycle of the validation run, which is scored as far as it has come."""

    def __init__(
        self, task: TwinTask, tuning: Tuning, fit: SurrogateSettings | None, seed: TrialSeed
    ) -> None:
        self.task, self.seed = task, seed
        model: ForecastModel = task.twin
        self.fit_error = None
        if fit:
            surrogate = shared_value((fit, seed), partial(fit_surrogate, fit, seed))
            model, self.fit_error = replace(surrogate.forecast), surrogate.fit_error
        self.filter = Filter(model, tuning, np.full(len(task.twin.variables), task.obs_var))

    def start(self) -> TwinState:
        return {"validation": self._begin("validation")}

    def _begin(self, part: Part) -> Run:
        return self.filter.begin(self.task.cycles, self.seed.stream(f"{part} filter"))

    def advance(self, state: TwinState, stop: int) -> int:
        run = state["validation"]
        self.filter.follow(run, self.task.draw(self.seed, "validation").observations[:stop])
        return run.done

    def score(self, state: TwinState, part: Part) -> Metrics | None:
        draw = self.task.draw(self.seed, part)
        if part not in state:
            state[part] = self._begin(part)
        run, tuning = state[part], self.filter.tuning
        if part == "test" and not self.filter.follow(run, draw.observations, seconds=1):
            return None
        rows, estimates = slice(self.task.burn_in, run.done), run.estimates
        truth = draw.truth[rows]
        errors = norms(estimates.analysis[rows] - truth)
        metrics = health(estimates, rows, tuning, np.ones(1))
        metrics["rmse_analysis"] = float(errors.mean())
        metrics["rmse_forecast"] = mean_norm(estimates.forecast[rows] - truth)
        metrics["fit_error"] = self.fit_error
        if self.task.twin.chaotic:
            metrics["lost_fraction"] = float(np.mean(errors > np.sqrt(truth.var(0).mean()) / 2))
        if tuning.method != "enkf":
            metrics["log_likelihood"] = float(estimates.log_likelihood[: run.done].sum())
        return metrics

    def trace(self, state: TwinState, part: Part) -> Trace:
        """The last cycles, where a filter that has lost the truth shows it."""
        run, twin, draw = state[part], self.task.twin, self.task.draw(self.seed, part)
        first = max(0, run.done - TRACED_CYCLES)
        rows, estimates = slice(first, run.done), run.estimates
        return trace_of(
            twin.variables,
            range(first + 1, run.done + 1),
            estimates.analysis[rows],
            np.sqrt(estimates.variance[rows]),
            draw.observations[rows],
            draw.truth[rows],
        )

    def baselines(self, state: TwinState) -> dict[str, Metrics]:
        """`climatology` ignores the observations, and always answers the system's mean."""
        usual = self.task.draw(self.seed, "validation").truth[self.task.burn_in :].mean(axis=0)
        error = mean_norm(self.task.draw(self.seed, "test").truth[self.task.burn_in :] - usual)
        return {"climatology": {"rmse_analysis": error, "rmse_forecast": error}}
