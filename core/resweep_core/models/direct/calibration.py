"""Forecasts of held-out data, which set a forecaster's fallback and its intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.datasets.panel import Panel
from resweep_core.models.direct.baselines import Baselines
from resweep_core.models.direct.ensemble import Calibration, Fallback, fit_members, least_fallback
from resweep_core.models.direct.features import lower_limit
from resweep_core.models.direct.intervals import fit_intervals
from resweep_core.models.direct.settings import ForecastTask, MemberSettings
from resweep_core.models.direct.windows import Windows
from resweep_core.randomness import TrialSeed


class HeldOut(NamedTuple):
    """Forecasts [origins, leads] by models that were fitted only to earlier steps."""

    windows: Windows
    members: Floats
    """The mean forecast of the members."""
    baselines: dict[str, Floats]
    lower_limit: Floats

    @classmethod
    def of(
        cls,
        settings: Sequence[MemberSettings],
        panel: Panel,
        task: ForecastTask,
        seed: TrialSeed,
        windows: Windows,
    ) -> "HeldOut":
        """Fit on the panel's training steps, and forecast the windows."""
        origins = windows.origins
        members = fit_members(settings, panel, task, seed, origins)[1]
        baselines = Baselines.fit(panel, task).predict(panel, task, origins)
        return cls(windows, members, baselines, lower_limit(panel, origins))

    def forecasts(self, fallback: Fallback) -> Floats:
        return np.maximum(fallback.apply(self.members, self.baselines), self.lower_limit)

    def fallback(self, lead: int | None) -> Fallback:
        """Find the fallback that makes the forecast no worse than any baseline on these windows."""
        return least_fallback(self.members, self.baselines, self.windows.only_lead(lead).mase)

    def followed_by(self, later: "HeldOut") -> "HeldOut":
        return HeldOut(
            Windows.joined([self.windows, later.windows]),
            np.vstack([self.members, later.members]),
            {
                name: np.vstack([each, later.baselines[name]])
                for name, each in self.baselines.items()
            },
            np.vstack([self.lower_limit, later.lower_limit]),
        )

    def calibrate(self, panel: Panel, task: ForecastTask, lead: int | None) -> Calibration:
        fallback, (origins, _, targets, naive_errors) = self.fallback(lead), self.windows
        forecasts = self.forecasts(fallback)
        scaled = ((forecasts - targets) / naive_errors)[:, 0]
        scaled = scaled[~np.isnan(scaled)]
        return Calibration(
            fallback,
            fit_intervals(panel, task, origins, forecasts, targets),
            float(np.sqrt(scaled @ scaled / max(1, scaled.size))),
        )
