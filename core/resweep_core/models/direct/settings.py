"""The settings of the direct forecaster. Importing them loads neither numba nor SciPy."""

from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from resweep_core.arrays import Integers
from resweep_core.errors import InputError
from resweep_core.models.esn.settings import Reservoir, Share
from resweep_core.models.readout import NumberOrAuto
from resweep_core.section import Section

DEFAULT_REGULARIZATION = 0.1
PENALTIES = (1.0, 0.1, 1e-2, 1e-3, 1e-5, 1e-7, 1e-10)
"""What `regularization: auto` chooses from."""
MAX_FORECAST_STEPS = 3000
RECURSIVE_ONLY = ("feedback_scale", "state_noise", "weights", "local")
"""The fields of a reservoir that a direct forecaster does not take."""
Season = Annotated[float, Field(ge=2, le=1e8)]
_CELLS = 1_500_000
"""The most origins times leads that are fitted at once."""


class ForecasterSettings(Section):
    """How the `direct` method of `forecast` turns a series into features."""

    transform: Literal["none", "sqrt", "log"] = "none"
    """Model the square root or the logarithm of the values. Both allow for zeros and signs."""
    adjust: Annotated[int, Field(ge=0, le=8)] = 1
    """Which season is taken out of the series first, from 1 for the shortest. 0 takes out none."""
    season_rate: Share = 0.1
    """The weight of the latest season in the seasonal profile."""
    median_seasons: Annotated[int, Field(ge=0, le=15)] = 0
    """Also use the median of this many earlier seasons at the target's phase."""
    harmonics: Annotated[int, Field(ge=0, le=50)] = 3
    """The pairs of sine and cosine terms for each season."""
    level: Literal["adaptive", "last", "season", "long"] = "adaptive"
    """What features and targets count from: an exponential smoother whose rate suits the series,
    the last value, or the mean of one season or of four."""
    scale: Literal["recent", "whole"] = "whole"
    """Their unit: the mean absolute one-step error over three seasons, or over the whole past."""
    lags: Annotated[int, Field(ge=1, le=2000)] = 24
    """How many of the latest values are features. Older ones are pooled."""
    forgetting: Annotated[float, Field(ge=0, le=50)] = 0.0
    """The oldest training step has e to the minus this power of the weight of the newest."""
    loss: Literal["absolute", "squared"] = "absolute"
    """The error that the readouts minimise, so that they forecast the median or the mean."""


class MemberSettings(Section):
    """One of the forecasters that are averaged."""

    forecaster: ForecasterSettings = ForecasterSettings()
    reservoir: Reservoir | None = Reservoir()
    """Null leaves a linear model of the other features."""
    regularization: NumberOrAuto = DEFAULT_REGULARIZATION
    """As `readout.regularization`."""

    @property
    def penalty(self) -> float:
        """The number that a fit uses. A trial replaces `auto` before it fits."""
        assert self.regularization != "auto"
        return self.regularization

    @model_validator(mode="after")
    def _reservoir_suits_the_method(self) -> Self:
        for name in RECURSIVE_ONLY:
            if getattr(self.reservoir, name, None):
                raise InputError("belongs to the recursive method", f"reservoir.{name}")
        return self


class ForecastTask(NamedTuple):
    """The steps ahead that are forecast, and the periods of the seasons."""

    steps: int
    seasons: tuple[float, ...]
    wanted: int | None = None
    """How many of the steps a prediction needs, if not all."""
    origins: int | None = None
    """How many origins are fitted, in place of the usual number."""

    @property
    def leads(self) -> Integers:
        return np.arange(1, (self.wanted or self.steps) + 1)

    @property
    def period(self) -> int:
        """The shortest season in whole steps, or 1 without any."""
        return round(self.seasons[0]) if self.seasons else 1

    def most_origins(self, series: int) -> int:
        """How many origins are fitted. Neighbouring ones say much the same about a far lead."""
        wanted = max(
            2000, min(100_000 // self.steps, 20_000), min(1000 * series, 12_000), 60 * series
        )
        return self.origins or max(500, min(wanted, 30_000, _CELLS // self.steps))
