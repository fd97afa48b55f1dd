"""Remarks on how far a direct forecast can be trusted."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from resweep_core.models.base import ERROR_OF
from resweep_core.models.direct.forecaster import Forecaster
from resweep_core.models.direct.history import Joined, Roles, Series
from resweep_core.models.direct.windows import Windows
from resweep_core.wording import counted, listed, quoted, rounded

_MOST_REMARKS = 6
_CHECKED_STEPS = 500
"""So many of the first and of the last new steps are compared with their forecasts."""


def stale_remarks(joined: Sequence[Joined], names: Sequence[str], roles: Roles) -> list[str]:
    """Remark on series whose newest readings are missing."""
    remarks = []
    for series in (each.series for each in joined):
        newest = series.values[: roles.observed_steps(series), : roles.targets]
        for column in np.flatnonzero(np.isnan(newest[-1])).tolist():
            count = int(np.logical_and.accumulate(np.isnan(newest[::-1, column])).sum())
            remarks.append(
                f"The newest {counted(count, 'reading')} of {series.named(names[column])} "
                f"{'is' if count == 1 else 'are'} missing. The forecast rests on older ones, so "
                f"its first step has the error of step {count + 1:,}, and its intervals are wider."
            )
    return _first_few(remarks)


def unknown_remarks(joined: Sequence[Joined], fitted: Sequence[Series]) -> list[str]:
    """Remark on series that the model was not fitted to, since their names may be misspelt."""
    known = {str(each.label) for each in fitted}
    names = [
        quoted(str(series.label))
        for series in (each.series for each in joined)
        if series.label is not None and str(series.label) not in known
    ]
    if not names:
        return []
    return [f"The model has not seen these series before: {listed(names, len(names))}."]


def change_remarks(
    forecaster: Forecaster, joined: Sequence[Joined], names: Sequence[str]
) -> list[str]:
    """Remark on newer data that the model predicts far worse than it did its held-out data."""
    new = [each for each in joined if max(each.unseen, 1) < len(each.series.values)]
    if not new:
        return []
    series, steps = [each.series for each in new], []
    for each in new:
        own = np.arange(
            max(each.unseen - 1, min(10, len(each.series.values) - 2)), len(each.series.values) - 1
        )
        steps.append(np.union1d(own[:_CHECKED_STEPS], own[-_CHECKED_STEPS:]))
    forecasts = forecaster.predict(series, steps, 1)[:, 0, :, 0]
    task, remarks = forecaster.recipe.task._replace(wanted=1), []
    which, lengths = (
        np.repeat(np.arange(len(series)), [len(s) for s in steps]),
        np.array([len(each.values) for each in series]),
    )
    panels = zip(
        forecaster.recipe.roles.groups,
        forecaster.panels(series, lengths),
        forecaster.ensembles,
        strict=True,
    )
    for group, panel, ensemble in panels:
        for place, column in enumerate(group):
            origins = panel.bounds[which + place * len(series)] + np.concatenate(steps)
            windows = Windows.at(panel, task, origins, panel.lengths)
            scaled = (forecasts[:, column, None] - windows.targets) / windows.naive_errors
            scaled = scaled.clip(-1e100, 1e100)
            counts = np.bincount(which, ~np.isnan(scaled[:, 0]))
            errors = np.sqrt(np.bincount(which, np.nan_to_num(scaled[:, 0]) ** 2) / counts.clip(1))
            usual = max(ensemble.calibration.one_step_error, 1e-6)
            for index in np.flatnonzero(errors > usual * (2 + 3 / np.sqrt(counts.clip(1)))):
                remarks.append(
                    f"On the new data, the errors of {series[index].named(names[column])} are "
                    f"{errors[index] / usual:.2g} times those on held-out data, so the test errors "
                    "do not hold. Check its unit, and then update the model or tune again."
                )
    return _first_few(remarks + _range_remarks(forecaster, new, names) * (not remarks))


def _range_remarks(
    forecaster: Forecaster, new: Sequence[Joined], names: Sequence[str]
) -> list[str]:
    """Data that starts afresh shows no jump, but it may lie far from all that came before."""
    remarks = []
    for series in (each.series for each in new if each.unseen == 0 and each.series.id >= 0):
        for name, old, values in zip(
            names, forecaster.series[series.id].values.T, series.values.T, strict=False
        ):
            low, high = np.nanmin(old), np.nanmax(old)
            if not low - (high - low) / 2 <= np.nanmedian(values) <= high + (high - low) / 2:
                remarks.append(
                    f"The new values of {series.named(name)} lie far outside the {low:.4g} to "
                    f"{high:.4g} that the model was tuned on, so its test errors do not hold."
                )
    return remarks


def series_error_remarks(about: dict[str, Any], series: Sequence[Series]) -> list[str]:
    """Give the test error of each of the first few series, which may differ much in size."""
    errors = about.get("series_rmse", [])
    return _first_few(
        [
            f"{ERROR_OF} {each.named(name)} on test data (rmse): {rounded(error)}."
            for each in series
            if 0 <= each.id < len(errors)
            for name, error in zip(about["outputs"], errors[each.id], strict=True)
            if error is not None
        ]
    )


def _first_few(remarks: list[str]) -> list[str]:
    more = len(remarks) - _MOST_REMARKS
    return remarks[:_MOST_REMARKS] + [f"And {more:,} more of this kind."] * (more > 0)
