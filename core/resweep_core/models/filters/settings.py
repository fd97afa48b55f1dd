"""The `filter`, `reservoir` and `readout` sections of an assimilation experiment."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from pydantic import Field

from resweep_core.datasets.state_space import Method, Tuning
from resweep_core.datasets.twins import Twin
from resweep_core.models.esn.settings import Connectivity, Scale, Units
from resweep_core.models.readout import Regularization
from resweep_core.section import Section

MAX_PARTICLES = 1_000_000
LAG = 10
"""How many later observations inform a smoothed value."""
PATHS = 4
"""How many smoothed paths the readout is fitted to in each pass of EM."""
LEAST_VALUES = 20
"""The fewest values of a column that a filter can be trained on."""
SURROGATE_LIBRARY_ROWS = 5000
"""How many states a surrogate keeps for its members to start from."""


class FilterSettings(Section):
    """Tuning does not carry over between systems, so what is absent follows the system."""

    method: Method | None = None
    """`sir` resamples, `merging` adds up three resamplings, `enkf` is the ensemble Kalman filter.
    By default `enkf` for `lorenz96` and for `data`, else `sir`."""
    particles: Annotated[int, Field(ge=2, le=MAX_PARTICLES)] | None = None
    """The members of the ensemble."""
    ess_threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    """Particles are renewed once their effective sample size falls to this share of them."""
    jitter: Annotated[float, Field(ge=0, le=100)] | None = None
    """The width of the noise that a renewal adds, in bandwidths of Scott's rule."""
    inflation: Annotated[float, Field(gt=0, le=10)] | None = None
    """`enkf` only: the factor on the members' deviations after each update."""

    def complete(self, usual: Sequence[Tuning]) -> Tuning:
        """Fill in from the first usual tuning whose method is of the same family."""
        is_kalman = (self.method or usual[0].method) == "enkf"
        fitting = next(tuning for tuning in usual if (tuning.method == "enkf") == is_kalman)
        return fitting._replace(**self.model_dump(exclude_none=True))


class MemberReservoir(Connectivity):
    """The network that all members share. By default its gain is 0.4, or 0.9 with `data`."""

    default_scaling = ("gain", 0.4)

    units: Units = 100
    """How many units the network has."""
    input_scale: Scale = 0.5
    """Input weights are uniform on ± this."""
    bias_scale: Scale = 1.0
    """Biases are uniform on ± this."""


class MemberReadout(Section):
    """The ridge fit by which the network learns to forecast one step."""

    regularization: Regularization | None = None
    """The penalty on the squared weights, beside the summed squared error.
    By default 5e-5, or 1e-3 with `data`."""
    passes: Annotated[int, Field(ge=1, le=1000)] = 6
    """With `data`: how often the training part is smoothed and the readout fitted to the result."""


def smoother_members(variables: int) -> int:
    return 40 + 8 * variables


class SurrogateSettings(NamedTuple):
    """All that a trained surrogate depends on. Trials that differ only in their filter share it."""

    twin: Twin
    reservoir: Connectivity
    regularization: float
    washout: int
    train_steps: int
    stride: int
    data_noise_var: float
