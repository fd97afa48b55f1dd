"""Forecasts of held-out data, which set how a forecaster is blended, and its intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.datasets.panel import Panel
from resweep_core.models.direct.baselines import Baselines, simple_methods
from resweep_core.models.direct.combination import Combined, Forecasts, held_out_weights
from resweep_core.models.direct.ensemble import (
    Blend,
    Calibration,
    baselines_among,
    least_fallback,
    member_forecasts,
)
from resweep_core.models.direct.features import lower_limit
from resweep_core.models.direct.intervals import fit_intervals
from resweep_core.models.direct.settings import ForecastTask, MemberSettings
from resweep_core.models.direct.windows import Windows
from resweep_core.randomness import TrialSeed


class HeldOut(NamedTuple):
    """Forecasts of some windows, by models that were fitted only to earlier steps."""

    task: ForecastTask
    windows: Windows
    methods: Forecasts
    """Those of the members, and then of the simple methods."""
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
        members = member_forecasts(settings, panel, task, seed, origins)
        simple = Baselines.fit(panel, task).forecasts(panel, task, origins, len(settings) > 1)
        return cls(task, windows, Forecasts.joined([members, simple]), lower_limit(panel, origins))

    @property
    def baselines(self) -> dict[str, Floats]:
        return baselines_among(self.methods, self.task)

    def forecasts(self, blend: Blend) -> Combined:
        return blend.apply(self.methods, self.task).at_least(self.lower_limit)

    def blend(self, lead: int | None) -> Blend:
        """Weigh the methods, and make the result no worse than any baseline on these windows.

        A lone member is not combined with the simple methods, so that it can be studied.
        """
        error, values = self.windows.only_lead(lead).mase, self.methods.values
        simple, weights = simple_methods(self.task), np.eye(len(values))[0]
        if len(values) > len(simple) + 1:
            weights = held_out_weights(np.array([error(each) for each in values]), simple)
        fallback = least_fallback(self.methods.combined(weights).values, self.baselines, error)
        return Blend(tuple(weights.tolist()), fallback)

    def followed_by(self, later: "HeldOut") -> "HeldOut":
        return HeldOut(
            self.task,
            Windows.joined([self.windows, later.windows]),
            Forecasts.joined([self.methods, later.methods], axis=1),
            np.vstack([self.lower_limit, later.lower_limit]),
        )

    def calibrate(self, panel: Panel, lead: int | None) -> Calibration:
        blend, (origins, _, targets, naive_errors) = self.blend(lead), self.windows
        forecasts = self.forecasts(blend)
        scaled = ((forecasts.values - targets) / naive_errors)[:, 0]
        scaled = scaled[~np.isnan(scaled)]
        return Calibration(
            blend,
            fit_intervals(panel, self.task, origins, forecasts, targets),
            float(np.sqrt(scaled @ scaled / max(1, scaled.size))),
        )
