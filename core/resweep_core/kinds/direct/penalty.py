"""Choosing the penalty of a direct forecaster that has `regularization: auto`."""

import numpy as np

from resweep_core.kinds.direct.task import DirectTask
from resweep_core.models.direct.ensemble import member_forecasts
from resweep_core.models.direct.features import lower_limit
from resweep_core.models.direct.settings import PENALTIES, MemberSettings
from resweep_core.randomness import TrialSeed


def with_chosen_penalty(
    member: MemberSettings, task: DirectTask, seed: TrialSeed
) -> MemberSettings:
    """Replace `auto` by the penalty at which the member's own loss is least on validation data."""
    if member.regularization != "auto":
        return member
    power = 1 if member.forecaster.loss == "absolute" else 2

    def error(option: MemberSettings) -> float:
        means = []
        for panel, windows in task.windows("validation"):
            found = member_forecasts([option], panel, task.forecast, seed, windows.origins)
            forecasts = np.maximum(found.values[0], lower_limit(panel, windows.origins))
            errors = np.abs(forecasts - windows.targets) / windows.naive_errors
            means.append(windows.only_lead(task.lead).series_means(errors**power))
        return float(np.concatenate(means).sum())

    options = (member.model_copy(update={"regularization": each}) for each in PENALTIES)
    return min(options, key=error)
