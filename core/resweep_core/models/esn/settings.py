"""The settings of an echo state network. Importing them loads neither numba nor SciPy."""

from typing import Annotated, ClassVar, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from resweep_core.models.readout import Readout
from resweep_core.section import Section
from resweep_core.terms import Direction

MAX_UNITS = 20_000
MAX_STEPS = 100_000_000

Units = Annotated[int, Field(ge=1, le=MAX_UNITS)]
Share = Annotated[float, Field(gt=0, le=1)]
Scale = Annotated[float, Field(ge=0, le=1e6)]


class Connectivity(Section):
    """What every kind of network has. A kind's subclass sets its own defaults."""

    default_scaling: ClassVar[tuple[str, float]] = ("spectral_radius", 0.9)
    scale_fields = frozenset({"spectral_radius", "gain", "input_scale", "bias_scale"})

    units: Units = 200
    """How many units the network has."""
    topology: Literal["random", "ring"] = "random"
    """`random`: Gaussian weights on a share of all pairs. `ring`: one cycle of equal weights."""
    density: Share = 0.1
    """The chance that one unit feeds another."""
    spectral_radius: Scale | None = None
    """Scales the recurrent matrix to this radius. Not together with `gain`."""
    gain: Scale | None = None
    """Scales the recurrent weights to a variance of gain² / (density × units)."""
    input_scale: Scale = 0.1
    """Input weights are uniform on ± this; 0 turns the path off."""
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
            return {f"reservoir.{self.default_scaling[0]}": self.default_scaling[1]}
        return {}

    def ignored_fields(self) -> dict[str, str]:
        ignored = {}
        if self.topology == "ring":
            ignored["reservoir.density"] = "a ring has one connection per unit"
        if self.gain is not None:
            ignored["reservoir.spectral_radius"] = "the matrix is scaled by gain"
        if self.spectral_radius is not None:
            ignored["reservoir.gain"] = "the matrix is scaled by spectral_radius"
        return ignored

    @property
    def connections(self) -> float:
        """How many recurrent connections to expect."""
        return self.units if self.topology == "ring" else self.density * self.units**2


class Reservoir(Connectivity):
    """A network in discrete time. With no `spectral_radius` or `gain`, its radius is 0.9."""

    scale_fields = Connectivity.scale_fields | {"feedback_scale", "leak_rate", "state_noise"}

    feedback_scale: Scale = 0.0
    """Weights from the output back into the network are uniform on ± this."""
    leak_rate: Share = 1.0
    """The share of its new value that a unit takes at each step."""
    state_noise: Scale = 0.0
    """Standard deviation of the noise in each unit's drive while the readout is trained."""

    def as_reservoir(self) -> Self:
        return self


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
    """Go on beside FORCE, whenever a unit is below the target, and freeze nothing."""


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

    @property
    def features(self) -> int:
        return self.reservoir.units + self.readout.intercept

    @property
    def recurrent_rate(self) -> float:
        return self.readout.recurrent_rate if self.readout.method == "force" else 0.0
