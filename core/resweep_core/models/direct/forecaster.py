"""The direct forecaster of a dataset: an ensemble for each group of its columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.holdout import held_out_steps
from resweep_core.datasets.panel import Panel, steps_to_same_phase
from resweep_core.errors import InputError
from resweep_core.models.direct.calibration import HeldOut
from resweep_core.models.direct.combination import Combined
from resweep_core.models.direct.ensemble import Calibration, Ensemble
from resweep_core.models.direct.history import Roles, Series
from resweep_core.models.direct.settings import ForecastTask, MemberSettings
from resweep_core.models.direct.windows import Windows
from resweep_core.randomness import TrialSeed
from resweep_core.threads import one_thread

_MOST_LONG_STEPS = 400


class Recipe(NamedTuple):
    """All that a fit depends on besides the data."""

    members: Sequence[MemberSettings]
    roles: Roles
    task: ForecastTask
    lead: int | None
    """The one number of steps ahead that is scored, or None for all."""
    seed: TrialSeed

    @one_thread()
    def calibrate(self, series: Sequence[Series], steps: Integers) -> list[Calibration]:
        """Hold out the last of those steps of each series, and calibrate on them."""
        training = np.maximum(steps - sum(held_out_steps(steps, self.task.steps)), 0)
        calibrations = []
        for panel in self.roles.panels(series, training, len(series)):
            windows = Windows.after_training(panel, self.task, np.resize(steps, len(panel.ids)))
            held_out = HeldOut.of(self.members, panel, self.task, self.seed, windows)
            calibrations.append(held_out.calibrate(panel, self.lead))
        return calibrations

    @one_thread()
    def fit(
        self, series: Sequence[Series], steps: Integers, calibrations: Sequence[Calibration]
    ) -> "Forecaster":
        """Fit to the first `steps` of each series. Their ids must count from 0."""
        panels = self.roles.panels(series, steps, len(series))
        ensembles = [
            Ensemble.fit(self.members, panel, self.task, self.seed, calibration)
            for panel, calibration in zip(panels, calibrations, strict=True)
        ]
        return Forecaster(self, series, steps, ensembles)


@dataclass(frozen=True, eq=False)
class Forecaster:
    recipe: Recipe
    series: Sequence[Series]
    steps: Integers
    """How many steps of each series it was fitted to."""
    ensembles: Sequence[Ensemble]
    _variants: dict[tuple[int, Roles], "Forecaster"] = field(default_factory=dict, init=False)

    @property
    def reach(self) -> int:
        """The most steps ahead that get a readout of their own."""
        return max(self.recipe.task.steps, min(_MOST_LONG_STEPS, int(self.steps.max()) // 3))

    def panels(self, series: Sequence[Series], observed: Integers) -> list[Panel]:
        fitted = np.array(
            [self.steps[each.id] if each.id >= 0 else len(each.values) for each in series]
        )
        return self.recipe.roles.panels(series, np.minimum(fitted, observed), len(self.series))

    @one_thread()
    def predict(
        self,
        series: Sequence[Series],
        origins: Sequence[Integers],
        steps: int,
        levels: Sequence[float] = (),
        knows_inputs: bool = False,
    ) -> Floats:
        """Forecast from those steps of each series, as [origins, steps, targets, 1 + 2 × levels].

        With `knows_inputs`, the further inputs are used at the step that they are for.
        """
        task, roles = self.recipe.task, self.recipe.roles
        if not any(map(len, origins)):
            return np.empty((0, steps, roles.targets, 1 + 2 * len(levels)))
        if knows_inputs:
            roles = Roles(roles.targets, 0, roles.inputs + roles.known)
        if roles.known and steps > self.reach:
            raise InputError(f"with known inputs the model reaches {self.reach:,} steps", "steps")
        observed = np.array([each.max(initial=0) + 1 for each in origins])
        forecasts = self._variant(task.steps, roles)._forecast(series, origins, observed, steps)
        if steps > task.steps < self.reach:
            far = self._variant(self.reach, roles)._forecast(series, origins, observed, steps)
            forecasts = [_followed_by(*both) for both in zip(forecasts, far, strict=True)]
        columns = []
        for panel, ensemble, own in zip(
            self.panels(series, observed), self.ensembles, forecasts, strict=True
        ):
            own, rows = _continued(own, steps, task), _rows(panel, origins)
            bounds = ensemble.calibration.intervals.bounds(panel, task, rows, own, levels)
            by_column = np.dstack([own.values, *bounds]).reshape(
                -1, sum(map(len, origins)), steps, 1 + len(bounds)
            )
            columns.append(by_column.transpose(1, 2, 0, 3))
        return np.concatenate(columns, axis=2)

    def states(self, series: Sequence[Series], steps: Sequence[Integers]) -> Floats:
        """Return the reservoirs' states at those steps, by column and then by member."""
        panels = self.panels(series, np.array([len(each.values) for each in series]))
        count, states = sum(map(len, steps)), []
        for panel, ensemble in zip(panels, self.ensembles, strict=True):
            features = (member.features(panel, self.recipe.task) for member in ensemble.members)
            own = np.hstack([each.states(_rows(panel, steps)) for each in features])
            states += np.split(own, len(own) // count)
        return np.hstack(states)

    def _forecast(
        self, series: Sequence[Series], origins: Sequence[Integers], observed: Integers, steps: int
    ) -> list[Combined]:
        task = self.recipe.task._replace(wanted=min(steps, self.recipe.task.steps))
        return [
            ensemble.predict(panel, task, _rows(panel, origins))
            for panel, ensemble in zip(self.panels(series, observed), self.ensembles, strict=True)
        ]

    def _variant(self, steps: int, roles: Roles) -> "Forecaster":
        """Fit the same members for more steps or other known inputs, when first asked."""
        recipe = self.recipe
        if (steps, roles) == (recipe.task.steps, recipe.roles):
            return self
        if (steps, roles) not in self._variants:
            recipe = recipe._replace(roles=roles, task=recipe.task._replace(steps=steps))
            # No simple method sees the inputs, so its share would weaken their effect.
            calibrations = [
                own
                if roles == self.recipe.roles
                else own._replace(blend=own.blend.of_members(len(recipe.members)))
                for own in (each.calibration for each in self.ensembles)
            ]
            self._variants[steps, roles] = recipe.fit(self.series, self.steps, calibrations)
        return self._variants[steps, roles]


def _rows(panel: Panel, origins: Sequence[Integers]) -> Integers:
    """Turn steps of each series into rows of a panel, which may hold several columns of each."""
    copies = len(panel.ids) // len(origins)
    counts = np.tile([len(each) for each in origins], copies)
    return np.tile(np.concatenate(origins), copies) + np.repeat(panel.bounds[:-1], counts)


def _followed_by(near: Combined, far: Combined) -> Combined:
    """Extend forecasts with the further steps of longer ones."""
    given = near.values.shape[1]
    return near._replace(
        values=np.hstack([near.values, far.values[:, given:]]),
        spread=np.hstack([near.spread, far.spread[:, given:]]),
    )


def _continued(forecasts: Combined, steps: int, task: ForecastTask) -> Combined:
    """Extend forecasts to that many steps, by repeating their last season."""
    given = forecasts.values.shape[1]
    period = max(
        (each for each in task.seasons if round(each) <= given - (each % 1 > 0)), default=1.0
    )
    back = steps_to_same_phase(np.arange(1, steps - given + 1), period)
    leads = np.append(np.arange(given), given - 1 - back)
    return forecasts._replace(values=forecasts.values[:, leads], spread=forecasts.spread[:, leads])
