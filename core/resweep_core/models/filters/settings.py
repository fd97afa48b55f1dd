"""The `filter`, `reservoir` and `readout` sections of an assimilation experiment."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from resweep_core.datasets.state_space import Method, Tuning
from resweep_core.datasets.twins import ReservoirDefaults, Twin
from resweep_core.models.esn.settings import Local, Reservoir, Scale, Units
from resweep_core.models.esn.shape import Shape
from resweep_core.models.features import FeatureNames, FeatureSet, Ngrc
from resweep_core.models.readout import Regularization
from resweep_core.section import Section

MAX_PARTICLES = 1_000_000
LAG = 10
"""How many later observations inform a smoothed value."""
PATHS = 4
"""How many smoothed paths the readout is fitted to in each pass of EM."""
MIN_VALUES = 20
"""The fewest values of a column that a filter can be trained on."""


class FilterSettings(Section):
    """The ensemble filter. Each system has its own defaults."""

    method: Method | None = None
    """`sir` resamples, `merging` adds up three resamplings, `enkf` is the ensemble Kalman filter.
    By default `enkf` for `lorenz96` and for `data`, else `sir`."""
    particles: Annotated[int, Field(ge=2, le=MAX_PARTICLES)] | None = None
    """The members of the ensemble."""
    ess_threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    """Particles are resampled once their effective sample size falls to this share of them."""
    jitter: Annotated[float, Field(ge=0, le=100)] | None = None
    """The width of the noise that is added after resampling, in bandwidths of Scott's rule."""
    inflation: Annotated[float, Field(gt=0, le=10)] | None = None
    """`enkf` only: the factor on the members' deviations after each update."""

    def complete(self, usual: Sequence[Tuning]) -> Tuning:
        """Fill in absent fields from the default of the same family: particle or Kalman filter."""
        is_kalman = (self.method or usual[0].method) == "enkf"
        fitting = next(tuning for tuning in usual if (tuning.method == "enkf") == is_kalman)
        return fitting._replace(**self.model_dump(exclude_none=True))


class MemberReservoir(Reservoir):
    """The network that all members share. Each system has its own defaults, which the
    assimilation page lists."""

    scale_fields = Reservoir.scale_fields | {"forcing_scale"}

    units: Units | None = None  # type: ignore[assignment]
    """How many units the network has."""
    input_scale: Scale | None = None  # type: ignore[assignment]
    """Input weights are uniform on ± this."""
    bias_scale: Scale | None = None  # type: ignore[assignment]
    """Biases are uniform on ± this."""
    feedback_scale: Annotated[float, Field(ge=0, le=0)] = 0.0
    """Always 0, since a member's output is its next input."""
    state_noise: Annotated[float, Field(ge=0, le=0)] = 0.0
    """Always 0, since the process noise is learned."""
    local: Local | Literal[False] | None = None  # type: ignore[assignment]
    """One shared network for each variable of a ring or line. It is the default for `lorenz96`,
    where `false` gives one network for all variables."""
    forcing_scale: Scale | None = None
    """The weights from a system's known forcing are uniform on ± this; 0 leaves the forcing out."""

    @model_validator(mode="after")
    def _units_in_range(self) -> Self:
        return self  # They are checked once the defaults are known.

    def complete(self, defaults: ReservoirDefaults) -> Reservoir:
        """Return the network's settings, with absent fields taken from the defaults."""
        fields: dict[str, Any] = {
            "input_scale": defaults.input_scale,
            "bias_scale": defaults.bias_scale,
        }
        if not self.weights:
            fields["units"] = defaults.units
            fields["gain"] = defaults.gain if self.spectral_radius is None else None
        if defaults.local:
            fields["local"] = Local(neighbours=defaults.local[0], shift=defaults.local[1])
        fields |= {name: value for name, value in vars(self).items() if value is not None}
        fields.pop("forcing_scale", None)
        return Reservoir(**fields | {"local": fields.get("local") or None})


class MemberNgrc(Ngrc):
    """Polynomials of the present and earlier inputs as features (NG-RC). A system's whole state is
    an input, so it needs no earlier ones, and they would amplify the filter's corrections."""

    delays: Annotated[int, Field(ge=1, le=1000)] | None = None  # type: ignore[assignment]
    """How many steps of the inputs are used, the present one included: 1, or 2 with `data`."""
    degree: Annotated[int, Field(ge=1, le=50)] | None = None  # type: ignore[assignment]
    """The highest degree of their products: 4, or 2 with `data`."""

    def complete(self, defaults: ReservoirDefaults) -> Ngrc:
        """Return the settings, with absent fields taken from the defaults."""
        filled = {
            "delays": self.delays or defaults.delays,
            "degree": self.degree or defaults.degree,
        }
        return Ngrc(**vars(self) | filled)


class MemberReadout(Section):
    """The ridge fit by which the network learns to forecast one step."""

    regularization: Regularization | None = None
    """The penalty on the squared weights, beside the summed squared error.
    By default the system's, or 1e-3 with `data`."""
    features: FeatureNames = ("state",)
    """What the readout is given: the units' `state`, its elements `squared`, and the `input`."""
    passes: Annotated[int, Field(ge=1, le=1000)] | None = None
    """How often the training data is smoothed and the readout fitted to the result.
    By default 6 with `data`, and 10 with `data_noise_var`."""


def carried_state(reservoir: Reservoir, features: FeatureSet, shape: Shape) -> int:
    """Return the length of the network's state in a member.

    It is 0 for a network that has extensions, such as many sites, and no memory.
    """
    units_remember = shape.units and (reservoir.scaling[1] or reservoir.leak_rate < 1)
    has_memory = units_remember or features.depth > 1
    return shape.state if has_memory or not reservoir.extensions(features) else 0


def initial_state_count(sites: int) -> int:
    """Return how many states a surrogate keeps for its members to start from."""
    return max(500, 5000 // sites)


def smoother_members(variables: int) -> int:
    return 40 + 8 * variables


class SurrogateSettings(NamedTuple):
    """All that a trained surrogate depends on. Trials that differ only in their filter share it."""

    twin: Twin
    reservoir: Reservoir
    features: FeatureSet
    forcing_scale: float
    regularization: float
    washout: int
    train_steps: int
    stride: int
    data_noise_var: float
    passes: int

    @property
    def forcing_inputs(self) -> int:
        return self.twin.forcing_inputs if self.forcing_scale else 0
