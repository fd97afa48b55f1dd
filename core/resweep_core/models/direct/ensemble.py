"""The direct forecaster of one panel: its members combined, with a baseline to fall back on."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.panel import Panel
from resweep_core.models.direct.baselines import Baselines, simple_methods
from resweep_core.models.direct.combination import Combined, Forecasts
from resweep_core.models.direct.features import Features, lower_limit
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


class Blend(NamedTuple):
    """How the forecasts of the members and of the simple methods become one."""

    weights: tuple[float, ...]
    fallback: Fallback = Fallback()

    def apply(self, forecasts: Forecasts, task: ForecastTask) -> Combined:
        combined = forecasts.combined(np.array(self.weights))
        baselines = baselines_among(forecasts, task)
        return combined._replace(values=self.fallback.apply(combined.values, baselines))

    def of_members(self, count: int) -> "Blend":
        """Leave out the simple methods."""
        return Blend(tuple(each * (at < count) for at, each in enumerate(self.weights)))


def baselines_among(forecasts: Forecasts, task: ForecastTask) -> dict[str, Floats]:
    """Name the baselines, which come last among the methods."""
    names = simple_methods(task)[1:]
    return dict(zip(names, forecasts.values[-len(names) :], strict=True))


class Calibration(NamedTuple):
    blend: Blend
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
        members = [fit_member(each, panel, task, own)[0] for each, own in _seeded(settings, seed)]
        return cls(members, Baselines.fit(panel, task), calibration)

    def predict(self, panel: Panel, task: ForecastTask, origins: Integers) -> Combined:
        """Forecast from origins in rising order."""
        tracks = len(self.members) > 1
        parts = [
            _forecasts(each, each.features(panel, task), origins, tracks) for each in self.members
        ]
        parts.append(self.baselines.forecasts(panel, task, origins, tracks))
        forecasts = self.calibration.blend.apply(Forecasts.joined(parts), task)
        return forecasts.at_least(lower_limit(panel, origins))


def member_forecasts(
    settings: Sequence[MemberSettings],
    panel: Panel,
    task: ForecastTask,
    seed: TrialSeed,
    origins: Integers,
) -> Forecasts:
    """Fit each member on the panel's training steps, and forecast from the origins."""
    return Forecasts.joined(
        _forecasts(*fit_member(each, panel, task, own), origins, len(settings) > 1)
        for each, own in _seeded(settings, seed)
    )


def _forecasts(member: Member, features: Features, origins: Integers, tracks: bool) -> Forecasts:
    predict = partial(member.predict, features)
    return Forecasts.of(predict, features.panel, features.task, origins, tracks)


def _seeded(
    settings: Sequence[MemberSettings], seed: TrialSeed
) -> list[tuple[MemberSettings, TrialSeed]]:
    return [(each, seed._replace(sweep=seed.sweep + at)) for at, each in enumerate(settings)]
