"""The settings of an echo state network. Importing them loads neither numba nor SciPy."""

from typing import Annotated, ClassVar, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from resweep_core.errors import InputError
from resweep_core.models.esn.topologies import TOPOLOGIES
from resweep_core.models.features import RATES_ALONE, FeatureSet
from resweep_core.models.functions import ACTIVATIONS
from resweep_core.models.readout import Readout
from resweep_core.registry import NameIn
from resweep_core.section import Section
from resweep_core.terms import Direction

MAX_UNITS = 20_000
MAX_STEPS = 100_000_000
_MIN_UNITS, _MIN_CONNECTIONS = 32, 8
"""A scaled-down network keeps at least this many units, and this many connections into each."""

Units = Annotated[int, Field(ge=1, le=MAX_UNITS)]
Share = Annotated[float, Field(gt=0, le=1)]
Scale = Annotated[float, Field(ge=0, le=1e6)]


class Connectivity(Section):
    """The settings that every kind of network has. Some kinds have their own defaults."""

    default_scaling: ClassVar[tuple[str, float]] = ("spectral_radius", 0.9)
    scale_fields = frozenset({"spectral_radius", "gain", "input_scale", "bias_scale"})

    units: Units = 200
    """How many units the network has."""
    topology: Annotated[str, NameIn(TOPOLOGIES)] = "random"
    """`random`: Gaussian weights on a share of all pairs. `ring` and `line`: one cycle or one chain
    of equal weights. `small_world`: mostly near neighbours on a ring. `orthogonal`: dense."""
    density: Share = 0.1
    """The chance that one unit feeds another."""
    spectral_radius: Scale | None = None
    """Scales the recurrent matrix to this radius. Not together with `gain`."""
    gain: Scale | None = None
    """Scales the recurrent weights to a variance of gain² / (density × units)."""
    input_scale: Scale = 0.1
    """Input weights are uniform on ± this. With 0, the network gets no input."""
    bias_scale: Scale = 0.1
    """Biases are uniform on ± this."""

    @model_validator(mode="after")
    def _one_scaling(self) -> Self:
        if self.spectral_radius is not None and self.gain is not None:
            raise ValueError("give spectral_radius or gain, not both")
        return self

    @property
    def scaling(self) -> tuple[str, float]:
        """The field that scales the recurrent matrix, and its value."""
        if self.gain is not None:
            return "gain", self.gain
        if self.spectral_radius is not None:
            return "spectral_radius", self.spectral_radius
        return self.default_scaling

    def as_reservoir(self) -> "Reservoir":
        """Add the fields that only `Reservoir` has, at their neutral defaults."""
        return Reservoir(**vars(self) | dict([self.scaling]))

    def implied_fields(self) -> dict[str, object]:
        if self.gain is None and self.spectral_radius is None:
            return {f"reservoir.{self.scaling[0]}": self.scaling[1]}
        return {}

    def ignored_fields(self) -> dict[str, str]:
        ignored = {}
        if TOPOLOGIES[self.topology].connections:
            ignored["reservoir.density"] = f"the {self.topology} topology fixes its connections"
        if self.gain is not None:
            ignored["reservoir.spectral_radius"] = "the matrix is scaled by gain"
        if self.spectral_radius is not None:
            ignored["reservoir.gain"] = "the matrix is scaled by spectral_radius"
        return ignored

    @property
    def connections(self) -> float:
        """How many recurrent connections to expect."""
        count = TOPOLOGIES[self.topology].connections
        return count(self.units) if count else self.density * self.units**2


class Local(Section):
    """Local reservoirs for a field, whose columns are its sites in order. All sites share one
    network and one readout, and each has a state of its own."""

    neighbours: Annotated[int, Field(ge=0, le=1000)] = 4
    """How many columns on each side a site is given, beside its own."""
    shift: Annotated[int, Field(ge=-1000, le=1000)] = 0
    """Shifts that neighbourhood by this many columns, for a field that depends more on one side."""
    boundary: Literal["ring", "line"] = "ring"
    """On a `ring` the last column is next to the first. Past the ends of a `line`, inputs are 0."""


class MatrixSource(Section):
    """Where a matrix comes from: `file` or `dataset`. Row i holds the weights into unit i."""

    file: str | None = Field(None, min_length=1)
    """A file that the command line or the Python client uploads. The server never opens it."""
    dataset: str | None = Field(None, min_length=1)
    """The id of an uploaded file."""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if (self.file is None) == (self.dataset is None):
            raise ValueError("give exactly one of file and dataset")
        return self


class Reservoir(Connectivity):
    """A network in discrete time. With no `spectral_radius` or `gain`, its radius is 0.9."""

    scale_fields = Connectivity.scale_fields | {
        "feedback_scale",
        "leak_rate",
        "state_noise",
        "layer_scale",
    }

    feedback_scale: Scale = 0.0
    """Weights from the output back into the network are uniform on ± this."""
    leak_rate: Share = 1.0
    """The share of its new value that a unit takes at each step."""
    state_noise: Scale = 0.0
    """Standard deviation of the noise in each unit's drive while the readout is trained."""
    activation: Annotated[str, NameIn(ACTIVATIONS)] = "tanh"
    """The units' nonlinearity."""
    layers: Annotated[int, Field(ge=1, le=100)] = 1
    """How many reservoirs are stacked, each of `units` units. The first is given the inputs, each
    other one the layer below it, and the readout all of them."""
    layer_scale: Scale = 0.5
    """The root of the summed squared weights that a unit has from the layer below, on average."""
    weights: MatrixSource | None = None
    """Your own recurrent matrix, which sets `units`. It is used as it is, unless
    `spectral_radius` is given, or a `gain` to multiply it by."""
    local: Local | None = None
    """One shared network for each site of a field."""

    @model_validator(mode="after")
    def _units_in_range(self) -> Self:
        if self.units * self.layers > MAX_UNITS:
            raise InputError(f"all layers together may have {MAX_UNITS:,} units", "layers")
        return self

    @property
    def scaling(self) -> tuple[str, float]:
        is_as_given = self.weights and self.gain is None and self.spectral_radius is None
        return ("gain", 1.0) if is_as_given else super().scaling

    def as_reservoir(self) -> Self:
        return self

    def at_size(self, size: float) -> Self:
        """Return a network with that share of the units, which stays well connected."""
        units = min(self.units, max(_MIN_UNITS, round(size * self.units)))
        inputs = min(self.density * self.units, _MIN_CONNECTIONS)
        return self.model_copy(
            update={"units": units, "density": max(self.density, inputs / units)}
        )

    def ignored_fields(self) -> dict[str, str]:
        ignored = super().ignored_fields()
        if self.layers == 1:
            ignored["reservoir.layer_scale"] = "there is only one layer"
        for name in ("units", "topology", "density") if self.weights else ():
            ignored[f"reservoir.{name}"] = "the matrix is given by weights"
        return ignored

    def extensions(self, features: FeatureSet) -> list[str]:
        """List the fields that make it more than one tanh layer whose rates are the features."""
        differs = {
            "reservoir.activation": self.activation != "tanh",
            "reservoir.layers": self.layers > 1,
            "reservoir.local": self.local,
            "ngrc": features.ngrc,
            "readout.features": features.names != ("state",) or features.fits_increment,
        }
        return [path for path, is_set in differs.items() if is_set]


def fields_without_state(features: FeatureSet) -> dict[str, str]:
    """Return the reservoir's fields as ignored, with the reason, if no feature reads its state."""
    paths = [f"reservoir.{name}" for name in Reservoir.model_fields if name != "local"]
    reason = "no feature reads the reservoir's state"
    return {} if features.uses_state else dict.fromkeys(paths, reason)


class Sal(Section):
    """Sensitivity adjustment learning, which runs before the readout is trained."""

    scale_fields = frozenset({"target", "rate", "smoothing"})

    target: Scale = 1.0
    """The mean sensitivity at which a unit is frozen."""
    steps: Annotated[int, Field(ge=0, le=MAX_STEPS)] = 15_000
    """How long it runs."""
    rate: Share = 1e-4
    """The step size of its gradient ascent."""
    smoothing: Share = 0.01
    """The weight of the newest step in a unit's mean sensitivity."""
    weights: Literal["recurrent", "all"] = "recurrent"
    """`all` adjusts a unit's input and feedback weights too."""
    during_training: bool = False
    """Continue SAL during FORCE, on any unit that is below the target, and freeze no unit."""


NETWORK_METRICS: dict[str, Direction] = {
    "spectral_radius": "min",
    "sensitivity": "max",
    "frozen_share": "max",
}


class EsnSettings(NamedTuple):
    """All the settings of an echo state network."""

    reservoir: Reservoir
    sal: Sal | None
    readout: Readout
    features: FeatureSet = RATES_ALONE

    @property
    def recurrent_rate(self) -> float:
        return self.readout.recurrent_rate if self.readout.method == "force" else 0.0
