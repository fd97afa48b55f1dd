"""Filtering a user's series, scored by how well each observation was predicted."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from resweep_core.datasets.state_space import Tuning
from resweep_core.datasets.supervised import moments
from resweep_core.evaluation.baselines import score_baselines
from resweep_core.evaluation.metrics import ErrorSums
from resweep_core.evaluation.scoring import step_losses
from resweep_core.kinds.assimilation.reporting import TRACED_CYCLES, diagnostics, trace_of
from resweep_core.kinds.assimilation.tasks import Observations
from resweep_core.kinds.base import Trial
from resweep_core.models.filters.cycle import Filter, Run
from resweep_core.models.filters.em import EmLoop, EmState
from resweep_core.models.filters.model import FilterModel
from resweep_core.terms import Metrics, Part
from resweep_core.trace import Trace, excerpt

_ERRORS = ("nmse", "rmse")
_WARM_UP = 100


@dataclass
class ObservedState:
    em: EmState
    runs: dict[Part, Run] = field(default_factory=dict)


class ObservedTrial(Trial[ObservedState]):
    """Training makes passes of EM over the training part. A score uses the last finished pass."""

    def __init__(
        self, observed: Observations, em: EmLoop, tuning: Tuning, about: dict[str, Any]
    ) -> None:
        self.observed, self.em, self.tuning, self.about = observed, em, tuning, about

    def start(self) -> ObservedState:
        return ObservedState(self.em.start())

    def advance(self, state: ObservedState, stop: int) -> int:
        if state.em.step < stop:
            state.runs.clear()
            self.em.advance(state.em, stop)
        return state.em.step

    def _filter(self, state: ObservedState) -> Filter:
        return Filter(self.em.dynamics(state.em), self.tuning, state.em.obs_var)

    def _window(self, part: Part) -> tuple[range, int]:
        """Return a part's rows, and the earlier row at which the filter starts its warm-up."""
        rows = self.observed.data.rows(part)
        return rows, max(0, rows.start - max(_WARM_UP, self.observed.data.ends.washout))

    def score(self, state: ObservedState, part: Part) -> Metrics | None:
        data, ensemble_filter = self.observed.data, self._filter(state)
        rows, first = self._window(part)
        if part not in state.runs:
            rng = self.em.seed.stream(f"{part} filter")
            state.runs[part] = ensemble_filter.new_run(rows.stop - first, rng)
        run, observations = state.runs[part], self.observed.values[first : rows.stop]
        restarts = set((data.starts - first).tolist())
        if not ensemble_filter.run(run, observations, restarts, seconds=1):
            return None

        targets, scale = data.targets[first : rows.stop], data.target_scaling.scale
        scored = np.isfinite(targets).any(axis=1) & (np.arange(first, rows.stop) >= rows.start)
        sums = ErrorSums(1, scale.size)
        sums.add(run.estimates.forecast[scored][None], targets[scored])
        errors = sums.metrics(0, scale)
        metrics = {name: errors[name] for name in _ERRORS}
        metrics |= diagnostics(run.estimates, scored, self.tuning, scale)
        metrics["obs_sd"] = float(np.sqrt(np.mean(state.em.obs_var * scale**2)))
        if self.tuning.method != "enkf":
            units = np.isfinite(observations[scored]).sum(axis=0) @ np.log(scale)
            metrics["log_likelihood"] = float(run.estimates.log_likelihood[scored].sum() - units)
        return metrics

    def trace(self, state: ObservedState, part: Part) -> Trace:
        (rows, first), estimates = self._window(part), state.runs[part].estimates
        shown, scaling = rows[:TRACED_CYCLES], self.observed.data.target_scaling
        cycles = slice(shown.start - first, shown.stop - first)
        return trace_of(
            self.observed.schema.target_names,
            shown,
            excerpt(len(shown), len(rows), "cycles", "the first"),
            scaling.undo(estimates.analysis[cycles]),
            np.sqrt(estimates.variance[cycles]) * scaling.scale,
            scaling.undo(self.observed.values[shown.start : shown.stop]),
        )

    def baselines(self, state: ObservedState) -> dict[str, Metrics]:
        data, (rows, first) = self.observed.data, self._window("test")
        forecasts = state.runs["test"].estimates.forecast[rows.start - first :]
        losses = step_losses([(forecasts, data.targets[rows])], data.target_sd)
        return {
            name: {key: scores[key] for key in (*_ERRORS, "p_value")}
            for name, scores in score_baselines(data, self.observed.schema, losses).items()
        }

    def model(self, state: ObservedState, part: Part) -> FilterModel:
        """Train again from the start on all of the data, with no value hidden."""
        dataset, em = self.observed.schema.dataset, self.em
        assert dataset
        sites = em.network.shape.sites if em.network.settings.local else 0
        scaling, obs_var = moments(dataset.values, sites), em.known_obs_var
        if obs_var is not None:
            obs_var = obs_var * (self.observed.data.target_scaling.scale / scaling.scale) ** 2
        values = scaling.apply(dataset.values)
        on_all = replace(em, observations=values, starts=dataset.starts, known_obs_var=obs_var)
        dynamics, obs_var = on_all.fit(state.em.step // len(em.observations))
        last = values[dataset.starts[-1] :][-_WARM_UP:]
        about = self.about | {"filter": self.tuning._asdict()}
        return FilterModel(dynamics, obs_var, scaling, last, about)
