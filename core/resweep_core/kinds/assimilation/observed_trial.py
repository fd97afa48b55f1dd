"""Filtering a user's series. With no truth, the score is how well each observation was foreseen."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.datasets.splits import Split
from resweep_core.datasets.supervised import Series, Signals, prepare
from resweep_core.errors import InputError
from resweep_core.evaluation.baselines import score_baselines
from resweep_core.evaluation.metrics import ErrorSums
from resweep_core.kinds.assimilation.reporting import TRACED_CYCLES, health, trace_of
from resweep_core.kinds.base import Trial
from resweep_core.kinds.series.schema import Outline
from resweep_core.models.filters.cycle import Filter, Run, Tuning
from resweep_core.models.filters.em import Course, Knowledge
from resweep_core.models.filters.first_guess import LEAST_VALUES
from resweep_core.models.filters.model import FilterModel
from resweep_core.terms import Metrics, Part
from resweep_core.trace import Trace

_ERRORS = ("nmse", "rmse")
_WARM_UP = 100


@dataclass(frozen=True)
class Record:
    """A user's series, standardised by its training part."""

    outline: Outline
    series: Series
    """The same as a forecasting task: its targets are what is scored, hidden values included."""
    observations: Floats
    """What the filter sees."""

    @classmethod
    def of(cls, outline: Outline, split: Split, values: Floats, shown: Floats) -> "Record":
        """Training sees all the values; the later parts see only those `shown`."""
        assert outline.lengths
        seen = np.vstack([values[: split.train], shown[split.train :]])
        starts = np.cumsum((0, *outline.lengths[:-1]))
        earlier = np.roll(seen, 1, axis=0)
        earlier[starts] = np.nan
        series = prepare(Signals(earlier, values), starts, split, True, values.shape[1])
        counts = np.isfinite(series.targets[: split.train]).sum(axis=0)
        if counts.min() < LEAST_VALUES:
            raise InputError(
                f"the training part has {counts.min()} values of "
                f"{outline.target_names[counts.argmin()]!r}; a filter needs {LEAST_VALUES}",
                "train_steps",
            )
        return cls(outline, series, np.ascontiguousarray(series.target_scaling.apply(seen)))

    @property
    def nbytes(self) -> int:
        return self.series.nbytes + self.observations.nbytes


@dataclass
class ObservedState:
    known: Knowledge
    runs: dict[Part, Run] = field(default_factory=dict)


class ObservedTrial(Trial[ObservedState]):
    """A step is a cycle of a pass over the training part. A score uses the last finished pass."""

    def __init__(
        self, record: Record, course: Course, tuning: Tuning, about: dict[str, Any]
    ) -> None:
        self.record, self.course, self.tuning, self.about = record, course, tuning, about

    def start(self) -> ObservedState:
        return ObservedState(self.course.start())

    def advance(self, state: ObservedState, stop: int) -> int:
        if state.known.step < stop:
            state.runs.clear()
            self.course.advance(state.known, stop)
        return state.known.step

    def _filter(self, state: ObservedState) -> Filter:
        return Filter(self.course.forecast(state.known), self.tuning, state.known.obs_var)

    def _window(self, part: Part) -> tuple[range, int]:
        """A part's rows, and where the filter starts so as to have settled by the first."""
        rows = self.record.series.rows(part)
        return rows, max(0, rows.start - max(_WARM_UP, self.record.series.split.washout))

    def score(self, state: ObservedState, part: Part) -> Metrics | None:
        series, ensemble_filter = self.record.series, self._filter(state)
        rows, first = self._window(part)
        if part not in state.runs:
            rng = self.course.seed.stream(f"{part} filter")
            state.runs[part] = ensemble_filter.begin(rows.stop - first, rng)
        run, observations = state.runs[part], self.record.observations[first : rows.stop]
        restarts = set((series.starts - first).tolist())
        if not ensemble_filter.follow(run, observations, restarts, seconds=1):
            return None

        targets, scale = series.targets[first : rows.stop], series.target_scaling.scale
        scored = np.isfinite(targets).any(axis=1) & (np.arange(first, rows.stop) >= rows.start)
        sums = ErrorSums(1, scale.size)
        sums.add(run.estimates.forecast[scored][None], targets[scored])
        errors = sums.metrics(0, scale)
        metrics = {name: errors[name] for name in _ERRORS}
        metrics |= health(run.estimates, scored, self.tuning, scale)
        metrics["obs_sd"] = float(np.sqrt(np.mean(state.known.obs_var * scale**2)))
        if self.tuning.method != "enkf":
            units = np.isfinite(observations[scored]).sum(axis=0) @ np.log(scale)
            metrics["log_likelihood"] = float(run.estimates.log_likelihood[scored].sum() - units)
        return metrics

    def trace(self, state: ObservedState, part: Part) -> Trace:
        (rows, first), estimates = self._window(part), state.runs[part].estimates
        shown, scaling = rows[:TRACED_CYCLES], self.record.series.target_scaling
        cycles = slice(shown.start - first, shown.stop - first)
        return trace_of(
            self.record.outline.target_names,
            shown,
            scaling.undo(estimates.analysis[cycles]),
            np.sqrt(estimates.variance[cycles]) * scaling.scale,
            scaling.undo(self.record.observations[shown.start : shown.stop]),
        )

    def baselines(self) -> dict[str, Metrics]:
        scores = score_baselines(self.record.series, self.record.outline)
        return {name: {key: each[key] for key in _ERRORS} for name, each in scores.items()}

    def model(self, state: ObservedState, part: Part) -> FilterModel:
        series, known = self.record.series, state.known
        ending = self.record.observations[series.starts[-1] :][-_WARM_UP:]
        return FilterModel(
            self.course.forecast(known),
            known.obs_var,
            series.target_scaling,
            ending,
            self.about | {"filter": self.tuning._asdict()},
        )
