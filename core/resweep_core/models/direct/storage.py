"""A direct forecaster as the arrays of a model file. They include the series that it has seen."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from resweep_core.arrays import Arrays
from resweep_core.datasets.calendar import Calendar
from resweep_core.datasets.dataset import Label
from resweep_core.models.direct.baselines import Baselines
from resweep_core.models.direct.ensemble import Blend, Calibration, Ensemble
from resweep_core.models.direct.features import RESERVOIR_INPUTS
from resweep_core.models.direct.forecaster import Forecaster, Recipe
from resweep_core.models.direct.history import Roles, Series
from resweep_core.models.direct.intervals import Intervals
from resweep_core.models.direct.known import KnownEffect
from resweep_core.models.direct.member import Member
from resweep_core.models.direct.regression import Weights
from resweep_core.models.direct.settings import (
    MAX_FORECAST_STEPS,
    ForecastTask,
    MemberSettings,
    Season,
)
from resweep_core.models.esn.storage import floats, network_from_arrays, network_to_arrays
from resweep_core.randomness import TrialSeed


class _Header(BaseModel):
    members: list[MemberSettings] = Field(min_length=1)
    roles: Roles
    steps: int = Field(ge=1, le=MAX_FORECAST_STEPS)
    seasons: tuple[Season, ...]
    lead: int | None = Field(ge=1, le=MAX_FORECAST_STEPS)
    seed: TrialSeed
    lags: list[list[Annotated[int, Field(ge=1, le=2000)]]]
    """What each member of each group uses, which short series may have cut."""
    blends: list[Blend]
    one_step_errors: list[float]


def forecaster_to_arrays(forecaster: Forecaster) -> Arrays:
    members, roles, task, lead, seed = forecaster.recipe
    calibrations = [each.calibration for each in forecaster.ensembles]
    header = _Header(
        members=list(members),
        roles=roles,
        steps=task.steps,
        seasons=task.seasons,
        lead=lead,
        seed=seed,
        lags=[[m.settings.lags for m in each.members] for each in forecaster.ensembles],
        blends=[each.blend for each in calibrations],
        one_step_errors=[each.one_step_error for each in calibrations],
    )
    arrays: Arrays = {
        "settings": np.array(header.model_dump_json()),
        "fitted_steps": forecaster.steps,
    }
    for group, ensemble in enumerate(forecaster.ensembles):
        arrays[f"{group}.linear"] = ensemble.baselines.linear
        arrays |= _prefixed(f"{group}.intervals", ensemble.calibration.intervals._asdict())
        for index, (_, known, network, weights) in enumerate(ensemble.members):
            arrays |= _prefixed(f"{group}.{index}.readout", weights._asdict())
            arrays |= _prefixed(f"{group}.{index}.known", known._asdict() if known else {})
            arrays |= _prefixed(
                f"{group}.{index}.reservoir", network_to_arrays(network) if network else {}
            )
    return arrays | series_to_arrays("fitted", forecaster.series)


def forecaster_from_arrays(arrays: Arrays) -> Forecaster:
    header = _Header.model_validate_json(arrays["settings"].item())
    roles, ensembles = header.roles, []
    # This comes first, because it checks the numbers of columns against the data.
    series = series_from_arrays("fitted", arrays, roles)
    for group in range(len(roles.groups)):
        members = []
        for index, settings in enumerate(header.members):
            weights, known, network = (
                _within(f"{group}.{index}.{part}", arrays)
                for part in ("readout", "known", "reservoir")
            )
            members.append(
                Member(
                    settings.forecaster.model_copy(update={"lags": header.lags[group][index]}),
                    KnownEffect(**known) if known else None,
                    network_from_arrays(network, RESERVOIR_INPUTS + roles.inputs, 0)
                    if network
                    else None,
                    Weights(**weights),
                )
            )
        intervals = Intervals(**_within(f"{group}.intervals", arrays))
        calibration = Calibration(header.blends[group], intervals, header.one_step_errors[group])
        ensembles.append(Ensemble(members, Baselines(arrays[f"{group}.linear"]), calibration))
    task = ForecastTask(header.steps, header.seasons)
    recipe = Recipe(header.members, roles, task, header.lead, header.seed)
    return Forecaster(
        recipe, series, arrays["fitted_steps"].astype(np.int64).reshape(len(series)), ensembles
    )


def series_to_arrays(prefix: str, series: Sequence[Series]) -> Arrays:
    calendars = {calendar: at for at, calendar in enumerate({each.calendar: 0 for each in series})}
    names = {
        "labels": [each.label for each in series],
        "calendars": [each and each.to_json() for each in calendars],
    }
    numbers = [(each.id, calendars[each.calendar], each.start, len(each.values)) for each in series]
    values = np.vstack([each.values for each in series])
    return _prefixed(
        prefix,
        {"names": np.array(json.dumps(names)), "numbers": np.array(numbers), "values": values},
    )


def series_from_arrays(prefix: str, arrays: Arrays, roles: Roles) -> list[Series]:
    own = _within(prefix, arrays)
    names: dict[str, Any] = json.loads(own["names"].item())
    calendars = [each and Calendar.from_json(each) for each in names["calendars"]]
    labels: list[Label] = names["labels"]
    numbers = own["numbers"].astype(np.int64).reshape(len(labels), 4)
    if (numbers[:, 3] < 1).any():
        raise ValueError("a series has no steps")
    if min(roles) < 0:
        raise ValueError("a number of columns is negative")
    values = np.split(
        floats(own["values"], numbers[:, 3].sum(), sum(roles)), np.cumsum(numbers[:-1, 3])
    )
    return [
        Series(label, id, calendars[calendar], start, each)
        for label, (id, calendar, start, _), each in zip(
            labels, numbers.tolist(), values, strict=True
        )
    ]


def _prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def _within(prefix: str, arrays: Arrays) -> Arrays:
    start = f"{prefix}."
    return {
        name.removeprefix(start): each for name, each in arrays.items() if name.startswith(start)
    }
