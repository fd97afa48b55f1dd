"""Extending series by the steps that are forecast, with the coming values of their inputs."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from resweep_core.datasets.dataset import Dataset, source_columns
from resweep_core.errors import InputError
from resweep_core.models.base import Data, Model
from resweep_core.models.direct.forecaster import Recipe
from resweep_core.models.direct.history import Roles, Series, series_of
from resweep_core.wording import counted


def extend(
    model: Model, recipe: Recipe, series: Sequence[Series], steps: int, future: "Data | None"
) -> tuple[list[Series], bool, list[str]]:
    """Return the longer series, whether the future has all further inputs, and any notes.

    Raises InputError if the future ends too soon, or lacks a known input.
    """
    roles = recipe.roles
    given = None if future is None else _read(model, roles, future)
    coming = {str(each.label): each for each in series_of(given)} if given else {}
    # A future with no series column, such as a list of holidays, is for every series.
    shared = coming.get("None")
    if len(coming) == 1 and series[0].label is None:
        [shared] = coming.values()
    needed = given.names if given else model.input_names[roles.targets + roles.inputs :]
    names, extended, gaps = ", ".join(source_columns(needed, model.reader.categories)), [], 0
    for each in series:
        count, own = roles.observed_steps(each), coming.get(str(each.label), shared)
        extended.append(with_future(each, count, own, max(steps, recipe.task.steps)))
        if not needed:
            continue
        is_gap = np.isnan(extended[-1].values[count : count + steps, -len(needed) :])
        # Inputs that were declared as seen only up to the present may lack the last step.
        if is_gap[0].all() or is_gap[max(0, steps - 2) if not roles.known else -1].all():
            start = f", from {each.time(each.start + count)} on" if each.calendar else ""
            what = each.named(f"values of {names}")
            raise InputError(f"forecasting needs the next {steps:,} {what}{start}")
        gaps += int(is_gap.any(axis=1).sum())
    note = f"The future lacks {names} at {counted(gaps, 'step')}, where the mean is taken."
    return extended, len(needed) > roles.known, [note] if gaps else []


def _read(model: Model, roles: Roles, future: Data) -> Dataset:
    """Read all the further inputs if the future has them, and otherwise the known ones."""
    if not (further := model.input_names[roles.targets :]):
        raise InputError("this model takes no further inputs")
    if roles.inputs and roles.known:
        with suppress(InputError):
            return model.reader.read(future, further)
    return model.reader.read(future, further[roles.inputs :] or further)


def with_future(series: Series, observed: int, future: Series | None, steps: int) -> Series:
    """Keep the observed steps and `steps` more, whose last columns are taken from `future`."""
    values = np.full((observed + steps, series.values.shape[1]), np.nan)
    kept = series.values[: len(values)]
    values[: len(kept)] = kept
    if future is not None:
        rows = np.arange(len(future.values)) + (
            future.start - series.start if future.calendar else observed
        )
        is_inside = (observed <= rows) & (rows < len(values))
        values[rows[is_inside], -future.values.shape[1] :] = future.values[is_inside]
    return series._replace(values=values)
