"""The `reservoir` and `readout` sections of the `pattern` kind."""

from typing import Annotated, Literal

from pydantic import Field

from resweep_core.models.esn.settings import Connectivity, Scale, Units
from resweep_core.models.readout import Rate, Readout, RecurrentRate
from resweep_core.section import Section


class RateNetwork(Connectivity):
    """A network in continuous time. With no `spectral_radius` or `gain`, its gain is 1.2."""

    default_scaling = ("gain", 1.2)
    scale_fields = Connectivity.scale_fields | {"feedback_scale"}

    units: Units = 300
    """How many units the network has."""
    input_scale: Scale = 3.0
    """The weights of the triggering pulse are uniform on ± this."""
    bias_scale: Scale = 0.0
    """Biases are uniform on ± this."""
    feedback_scale: Scale = 1.0
    """Weights from the output back into the network are uniform on ± this."""


class PatternReadout(Section):
    """FORCE learning of the readout."""

    scale_fields = Readout.scale_fields

    method: Literal["force"] = "force"
    """A pattern is always learned in closed loop."""
    regularization: Annotated[float, Field(gt=0, le=1e30)] = 1.0
    """P starts as I divided by this."""
    update_every: Annotated[int, Field(ge=1, le=10_000)] = 2
    """Steps between two corrections."""
    rate: Rate = 1.0
    """The share of each least-squares correction that is made."""
    recurrent_rate: RecurrentRate = 0.0
    """Above 0, the recurrent weights follow the readout's error too, at this rate."""
