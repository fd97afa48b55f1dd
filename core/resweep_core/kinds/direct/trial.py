"""One direct forecaster on one seed. Each part is forecast by a fit to all the steps before it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.evaluation.extra_metrics import mean_over_series
from resweep_core.evaluation.paired import paired_p_value
from resweep_core.kinds.base import Trial
from resweep_core.kinds.direct.penalty import with_chosen_penalty
from resweep_core.kinds.direct.task import DirectTask
from resweep_core.kinds.direct.tracing import trace_of
from resweep_core.models.direct.baselines import Baselines
from resweep_core.models.direct.calibration import HeldOut
from resweep_core.models.direct.combination import Forecasts
from resweep_core.models.direct.ensemble import Blend, member_forecasts
from resweep_core.models.direct.features import lower_limit
from resweep_core.models.direct.forecaster import Recipe
from resweep_core.models.direct.metrics import coverage, forecast_metrics
from resweep_core.models.direct.model import DirectModel
from resweep_core.models.direct.settings import MemberSettings
from resweep_core.models.direct.windows import Windows
from resweep_core.randomness import TrialSeed
from resweep_core.terms import Metrics, Part
from resweep_core.trace import Trace, finite_values

_COVERAGE_LEVEL = 80

_shared_forecasts: WeakKeyDictionary[DirectTask, list[Forecasts]] = WeakKeyDictionary()


@dataclass
class DirectState:
    settings: Sequence[MemberSettings] = ()
    """The members' settings, once each has a number for its penalty."""
    members: dict[Part, list[Forecasts]] = field(default_factory=dict)
    """The members' forecasts of a part's windows, for each group of columns."""


class DirectTrial(Trial[DirectState]):
    def __init__(
        self,
        task: DirectTask,
        members: Sequence[MemberSettings],
        seed: TrialSeed,
        about: Callable[[], dict[str, Any]],
        extra_metrics: Sequence[str] = (),
    ) -> None:
        self.task, self._about, self._extra_metrics = task, about, extra_metrics
        self.recipe = Recipe(members, task.roles, task.forecast, task.lead, seed)
        self._held: dict[Part, list[HeldOut]] = {}
        self._blended: dict[Part, tuple[Windows, Floats]] = {}

    def start(self) -> DirectState:
        return DirectState()

    def advance(self, state: DirectState, stop: int) -> int:
        self._held_out(state, "validation")
        return max(stop, int(self.task.split.ends[:, 0].sum()))

    def score(self, state: DirectState, part: Part) -> Metrics:
        windows, forecasts = self._forecasts(state, part)
        metrics = self._metrics(windows, forecasts)
        if part == "test":
            bounds = map(np.vstack, zip(*self._bounds(state, part), strict=True))
            metrics["coverage"] = coverage(windows, *bounds)
        return metrics

    def _metrics(self, windows: Windows, forecasts: Floats) -> Metrics:
        extra = mean_over_series(self._extra_metrics, forecasts, windows.targets, windows.series)
        return forecast_metrics(windows, forecasts) | extra

    def baselines(self, state: DirectState) -> dict[str, Metrics]:
        windows, forecasts = self._forecasts(state, "test")
        held_out, losses, scores = (
            self._held_out(state, "test"),
            windows.losses_by_step(forecasts),
            {},
        )
        for name in held_out[0].baselines:
            own = np.vstack([each.baselines[name] for each in held_out])
            p_value = paired_p_value(losses, windows.losses_by_step(own), self.task.forecast.steps)
            scores[name] = self._metrics(windows, own) | {"p_value": p_value}
        return scores

    def trace(self, state: DirectState, part: Part) -> Trace:
        origins = np.concatenate(
            [panel.position(w.origins) for panel, w in self.task.windows(part)]
        )
        windows = self._joined(self._held_out(state, part))._replace(origins=origins)
        forecasts = self._forecasts(state, part)[1]
        return trace_of(self.task, self._about()["outputs"], part, windows, forecasts)

    def model(self, state: DirectState, part: Part) -> DirectModel:
        """Fit to all the data, calibrated on the held-out forecasts up to that part."""
        task, held_out, about = self.task, self._held_out(state, "validation"), self._about()
        if part == "test":
            later = self._held_out(state, "test")
            held_out = [each.followed_by(own) for each, own in zip(held_out, later, strict=True)]
            about |= self._test_errors(state)
        calibrations = [
            each.calibrate(panel, task.lead)
            for each, (panel, _) in zip(held_out, task.windows("validation"), strict=True)
        ]
        about |= {"steps": int(task.split.ends[:, 3].sum()), "runs_free": False}
        recipe = self._recipe(state)
        about["regularization"] = [member.penalty for member in recipe.members]
        return DirectModel(recipe.fit(task.series, task.split.ends[:, 3], calibrations), about)

    def _recipe(self, state: DirectState) -> Recipe:
        state.settings = state.settings or [
            with_chosen_penalty(each, self.task, self.recipe.seed) for each in self.recipe.members
        ]
        return self.recipe._replace(members=state.settings)

    def _test_errors(self, state: DirectState) -> dict[str, Any]:
        """Return each column's rmse by steps ahead, and by series."""
        windows, count = self._joined(self._held_out(state, "test")), len(self.task.series)
        squares = (self._forecasts(state, "test")[1] - windows.targets) ** 2
        sums = np.zeros((self.task.roles.targets * count, 2, squares.shape[1]))
        np.add.at(sums, windows.series, np.stack([np.nan_to_num(squares), ~np.isnan(squares)], 1))
        totals = np.moveaxis(sums.reshape(-1, count, *sums.shape[1:]), 2, 0)
        return {
            name: [finite_values(row) for row in np.sqrt(np.divide(*totals.sum(axis=axis))).T]
            for name, axis in (("forecast_rmse", 2), ("series_rmse", 3))
        }

    def _held_out(self, state: DirectState, part: Part) -> list[HeldOut]:
        if part not in self._held:
            task, recipe, groups = self.task, self._recipe(state), self.task.windows(part)
            if part not in state.members:
                state.members[part] = [
                    member_forecasts(recipe.members, panel, task.forecast, recipe.seed, own.origins)
                    for panel, own in groups
                ]
            simple = _simple_forecasts(task, part, len(recipe.members) > 1)
            self._held[part] = [
                HeldOut(task.forecast, own, Forecasts.joined(both), lower_limit(panel, own.origins))
                for (panel, own), *both in zip(groups, state.members[part], simple, strict=True)
            ]
        return self._held[part]

    def _forecasts(self, state: DirectState, part: Part) -> tuple[Windows, Floats]:
        """Return the part's scored windows of all groups, and their forecasts."""
        if part not in self._blended:
            self._blended[part] = self._blend(state, part)
        return self._blended[part]

    def _blend(self, state: DirectState, part: Part) -> tuple[Windows, Floats]:
        held_out, lead = self._held_out(state, part), self.task.lead
        if part == "validation" and len(self.recipe.members) == 1:
            # With its fallback, every poor candidate would tie at the best baseline's score.
            blends = [Blend((1.0,))] * len(held_out)
        else:
            blends = [each.blend(lead) for each in self._held_out(state, "validation")]
        forecasts = [each.forecasts(own).values for each, own in zip(held_out, blends, strict=True)]
        return self._joined(held_out).only_lead(lead), np.vstack(forecasts)

    def _bounds(self, state: DirectState, part: Part) -> list[list[Floats]]:
        """List each group's lower and upper bounds, calibrated on the validation part."""
        task, bounds = self.task, []
        for (panel, windows), earlier, own in zip(
            task.windows(part),
            self._held_out(state, "validation"),
            self._held_out(state, part),
            strict=True,
        ):
            blend, intervals, _ = earlier.calibrate(panel, task.lead)
            forecasts = own.forecasts(blend)
            bounds.append(
                intervals.bounds(
                    panel, task.forecast, windows.origins, forecasts, [_COVERAGE_LEVEL]
                )
            )
        return bounds

    def _joined(self, held_out: Sequence[HeldOut]) -> Windows:
        count = len(self.task.series)
        return Windows.joined(each.windows.in_group(at, count) for at, each in enumerate(held_out))


def _simple_forecasts(task: DirectTask, part: Part, tracks: bool) -> list[Forecasts]:
    """Forecast a part by the simple methods. The candidates of a search share the result."""
    is_shared = part == "validation" and not tracks
    if is_shared and task in _shared_forecasts:
        return _shared_forecasts[task]
    found = [
        Baselines.fit(panel, task.forecast).forecasts(panel, task.forecast, windows.origins, tracks)
        for panel, windows in task.windows(part)
    ]
    if is_shared:
        _shared_forecasts[task] = found
    return found
