"""A twin experiment: the filter tracks a simulated truth, and is scored against it."""

from dataclasses import replace
from functools import partial

import numpy as np

from resweep_core.caching import shared_value
from resweep_core.datasets.state_space import StateSpaceModel, Tuning
from resweep_core.evaluation.paired import paired_p_value
from resweep_core.io.table import Tables
from resweep_core.kinds.assimilation.reporting import (
    TRACED_CYCLES,
    diagnostics,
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
from resweep_core.trace import Trace, excerpt

TwinState = dict[Part, Run]


class TwinTrial(Trial[TwinState]):
    """Training advances the validation run cycle by cycle. A score covers the cycles so far."""

    def __init__(
        self,
        task: TwinTask,
        tuning: Tuning,
        fit: SurrogateSettings | None,
        seed: TrialSeed,
        tables: Tables,
    ) -> None:
        self.task, self.seed = task, seed
        model: StateSpaceModel = task.twin
        self.fit_error = None
        if fit:
            surrogate = shared_value((fit, seed), partial(fit_surrogate, fit, seed, tables))
            model, self.fit_error = replace(surrogate.dynamics), surrogate.fit_error
        self.filter = Filter(model, tuning, np.full(len(task.twin.variables), task.obs_var))

    def start(self) -> TwinState:
        return {"validation": self._begin("validation")}

    def _begin(self, part: Part) -> Run:
        return self.filter.new_run(self.task.cycles, self.seed.stream(f"{part} filter"))

    def advance(self, state: TwinState, stop: int) -> int:
        run = state["validation"]
        self.filter.run(run, self.task.draw(self.seed, "validation").observations[:stop])
        return run.done

    def score(self, state: TwinState, part: Part) -> Metrics | None:
        draw = self.task.draw(self.seed, part)
        if part not in state:
            state[part] = self._begin(part)
        run, tuning = state[part], self.filter.tuning
        if part == "test" and not self.filter.run(run, draw.observations, seconds=1):
            return None
        rows, estimates = slice(self.task.burn_in, run.done), run.estimates
        truth = draw.truth[rows]
        errors = norms(estimates.analysis[rows] - truth)
        metrics = diagnostics(estimates, rows, tuning, np.ones(1))
        metrics["rmse_analysis"] = float(errors.mean())
        metrics["rmse_forecast"] = mean_norm(estimates.forecast[rows] - truth)
        metrics["fit_error"] = self.fit_error
        if self.task.twin.chaotic:
            metrics["lost_fraction"] = float(np.mean(errors > np.sqrt(truth.var(0).mean()) / 2))
        if tuning.method != "enkf":
            metrics["log_likelihood"] = float(estimates.log_likelihood[: run.done].sum())
        return metrics

    def trace(self, state: TwinState, part: Part) -> Trace:
        """Show the last cycles, which reveal whether the filter has lost track of the truth."""
        run, twin, draw = state[part], self.task.twin, self.task.draw(self.seed, part)
        first = max(0, run.done - TRACED_CYCLES)
        rows, estimates = slice(first, run.done), run.estimates
        return trace_of(
            twin.variables,
            range(first + 1, run.done + 1),
            excerpt(run.done - first, run.done, "cycles", "the last"),
            estimates.analysis[rows],
            np.sqrt(estimates.variance[rows]),
            draw.observations[rows],
            draw.truth[rows],
        )

    def baselines(self, state: TwinState) -> dict[str, Metrics]:
        """`climatology` ignores the observations, and always answers the system's mean."""
        rows = slice(self.task.burn_in, None)
        mean = self.task.draw(self.seed, "validation").truth[rows].mean(axis=0)
        truth = self.task.draw(self.seed, "test").truth[rows]
        own, errors = norms(state["test"].estimates.analysis[rows] - truth), norms(truth - mean)
        metrics: Metrics = dict.fromkeys(("rmse_analysis", "rmse_forecast"), float(errors.mean()))
        return {"climatology": metrics | {"p_value": paired_p_value(own, errors, 1)}}
