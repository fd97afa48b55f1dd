"""The direct forecaster of one panel: an average of members, with a baseline to fall back on."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.panel import Panel
from resweep_core.models.direct.baselines import Baselines
from resweep_core.models.direct.features import lower_limit
from resweep_core.models.direct.intervals import Intervals
from resweep_core.models.direct.member import Member, fit_member
from resweep_core.models.direct.settings import ForecastTask, MemberSettings
from resweep_core.randomness import TrialSeed

_SHARES = np.linspace(0, 1, 11)


class Fallback(NamedTuple):
    """The share of a baseline in the forecast."""

    baseline: str = "persistence"
    share: float = 0.0

    def apply(self, forecasts: Floats, baselines: dict[str, Floats]) -> Floats:
        if not self.share:
            return forecasts
        return (1 - self.share) * forecasts + self.share * baselines[self.baseline]


def least_fallback(
    forecasts: Floats, baselines: dict[str, Floats], error: Callable[[Floats], float]
) -> Fallback:
    """Find the least share of the best baseline at which the forecast is no worse than it."""
    errors = {name: error(each) for name, each in baselines.items()}
    best = min(errors, key=errors.__getitem__)
    options = (Fallback(best, float(share)) for share in _SHARES)
    enough = (each for each in options if error(each.apply(forecasts, baselines)) <= errors[best])
    return next(enough, Fallback(best, 1.0))


class Calibration(NamedTuple):
    fallback: Fallback
    intervals: Intervals
    one_step_error: float
    """The root mean square error one step ahead, in units of each series' naive error."""


class Ensemble(NamedTuple):
    members: Sequence[Member]
    baselines: Baselines
    calibration: Calibration

    @classmethod
    def fit(
        cls,
        settings: Sequence[MemberSettings],
        panel: Panel,
        task: ForecastTask,
        seed: TrialSeed,
        calibration: Calibration,
    ) -> "Ensemble":
        members = fit_members(settings, panel, task, seed, np.empty(0, np.int64))[0]
        return cls(members, Baselines.fit(panel, task), calibration)

    def predict(self, panel: Panel, task: ForecastTask, origins: Integers) -> Floats:
        """Forecast [origins, leads] from origins in rising order."""
        forecasts = np.mean([each.predict(panel, task, origins) for each in self.members], axis=0)
        if (fallback := self.calibration.fallback).share:
            forecasts = fallback.apply(forecasts, self.baselines.predict(panel, task, origins))
        return np.asarray(np.maximum(forecasts, lower_limit(panel, origins)))


def fit_members(
    settings: Sequence[MemberSettings],
    panel: Panel,
    task: ForecastTask,
    seed: TrialSeed,
    origins: Integers,
) -> tuple[list[Member], Floats]:
    """Fit each member on a seed of its own. Return them, and their mean forecast from origins."""
    fits = [
        fit_member(each, panel, task, seed._replace(sweep=seed.sweep + index), origins)
        for index, each in enumerate(settings)
    ]
    return [member for member, _ in fits], np.mean([forecasts for _, forecasts in fits], axis=0)
