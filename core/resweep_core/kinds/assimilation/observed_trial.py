"""Filtering a user's series, scored by how well each observation was predicted."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from resweep_core.datasets.state_space import Tuning
from resweep_core.evaluation.baselines import score_baselines
from resweep_core.evaluation.metrics import ErrorSums
from resweep_core.kinds.assimilation.reporting import TRACED_CYCLES, health, trace_of
from resweep_core.kinds.assimilation.tasks import Observations
from resweep_core.kinds.base import Trial
from resweep_core.models.filters.cycle import Filter, Run
from resweep_core.models.filters.em import EmLoop, EmState
from resweep_core.models.filters.model import FilterModel
from resweep_core.terms import Metrics, Part
from resweep_core.trace import Trace

_ERRORS = ("nmse", "rmse")
_WARM_UP = 100


@dataclass
class ObservedState:
    em: EmState
    runs: dict[Part, Run] = field(default_factory=dict)


class ObservedTrial(Trial[ObservedState]):
    """A step is a cycle of a pass over the training part. A score uses the last finished pass."""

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
        return Filter(self.em.forecast(state.em), self.tuning, state.em.obs_var)

    def _window(self, part: Part) -> tuple[range, int]:
        """Return a part's rows, and the earlier row at which the filter starts its warm-up."""
        rows = self.observed.data.rows(part)
        return rows, max(0, rows.start - max(_WARM_UP, self.observed.data.ends.washout))

    def score(self, state: ObservedState, part: Part) -> Metrics | None:
        data, ensemble_filter = self.observed.data, self._filter(state)
        rows, first = self._window(part)
        if part not in state.runs:
            rng = self.em.seed.stream(f"{part} filter")
            state.runs[part] = ensemble_filter.begin(rows.stop - first, rng)
        run, observations = state.runs[part], self.observed.values[first : rows.stop]
        restarts = set((data.starts - first).tolist())
        if not ensemble_filter.follow(run, observations, restarts, seconds=1):
            return None

        targets, scale = data.targets[first : rows.stop], data.target_scaling.scale
        scored = np.isfinite(targets).any(axis=1) & (np.arange(first, rows.stop) >= rows.start)
        sums = ErrorSums(1, scale.size)
        sums.add(run.estimates.forecast[scored][None], targets[scored])
        errors = sums.metrics(0, scale)
        metrics = {name: errors[name] for name in _ERRORS}
        metrics |= health(run.estimates, scored, self.tuning, scale)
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
            scaling.undo(estimates.analysis[cycles]),
            np.sqrt(estimates.variance[cycles]) * scaling.scale,
            scaling.undo(self.observed.values[shown.start : shown.stop]),
        )

    def baselines(self, state: ObservedState) -> dict[str, Metrics]:
        scores = score_baselines(self.observed.data, self.observed.schema)
        return {name: {key: each[key] for key in _ERRORS} for name, each in scores.items()}

    def model(self, state: ObservedState, part: Part) -> FilterModel:
        data, learned = self.observed.data, state.em
        ending = self.observed.values[data.starts[-1] :][-_WARM_UP:]
        return FilterModel(
            self.em.forecast(learned),
            learned.obs_var,
            data.target_scaling,
            ending,
            self.about | {"filter": self.tuning._asdict()},
        )
