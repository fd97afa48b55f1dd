"""Labelling the outputs of a direct forecaster with their series and times."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.models.direct.history import Series
from resweep_core.models.labelled import Labelled, can_date, dates_at

if TYPE_CHECKING:
    import pandas as pd


def bound_names(levels: Sequence[float]) -> list[str]:
    return [f"{side}_{level:g}" for level in levels for side in ("lo", "hi")]


def label_rows(
    about: dict[str, Any],
    series: Sequence[Series],
    which: Integers,
    steps: Integers,
    columns: Sequence[str],
    values: Floats,
    notes: Sequence[str],
    first_new: Sequence[int] | None = None,
) -> Labelled:
    """Label values that are for those steps of those series.

    Without dates, each series' steps count from 1 at `first_new`, or at its start.
    """
    name = None if series[0].label is None else about.get("reading", {}).get("series") or "series"
    labels = tuple(series[index].label for index in which.tolist()) if name else ()
    numbers = steps + 1 - (np.array(first_new)[which] if first_new else 0)
    table = Labelled(
        tuple(columns), values, numbers, tuple(dict.fromkeys(notes)), None, name, labels
    )
    calendars = [each.calendar for each in series if each.calendar]
    if len(calendars) < len(series) or not can_date(calendars[0], int(numbers.max(initial=0))):
        return table
    positions = np.array([each.start for each in series])[which] + steps
    distinct = {calendar: at for at, calendar in enumerate(dict.fromkeys(calendars))}
    own = np.array([distinct[each] for each in calendars])[which]
    first, *others = (calendar.times(positions[own == at]) for calendar, at in distinct.items())
    times = cast(
        "pd.DatetimeIndex", first.append(others)[np.argsort(np.argsort(own, kind="stable"))]
    )
    return table._replace(times=dates_at(calendars[0], times), calendar=calendars[0])
