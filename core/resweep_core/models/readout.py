"""The `readout` section of a spec."""

from typing import Annotated, Literal

from pydantic import Discriminator, Field, Tag

from resweep_core.models.features import FeatureNames
from resweep_core.section import Section

Regularization = Annotated[float, Field(ge=0, le=1e30)]
Rate = Annotated[float, Field(gt=0, le=2)]
RecurrentRate = Annotated[float, Field(ge=0, le=100)]

NumberOrAuto = Annotated[
    Annotated[Regularization, Tag("one")] | Annotated[Literal["auto"], Tag("word")],
    Discriminator(lambda given: "word" if given == "auto" else "one"),
]

_DEFAULT_REGULARIZATION = {"ridge": 1e-6, "force": 1.0}


class Readout(Section):
    """How the linear readout is fitted."""

    scale_fields = frozenset({"regularization", "rate", "recurrent_rate"})

    method: Literal["ridge", "force"] = "ridge"
    """`ridge` solves for the weights at once; `force` learns them step by step."""
    regularization: NumberOrAuto | None = None
    """The penalty on the squared weights, beside the summed squared error. By default 1e-6 for
    ridge and 1 for FORCE. With `auto`, each ridge trial chooses its own on validation data."""
    features: FeatureNames = ("state",)
    """What the readout is given: the units' `state`, its elements `squared`, and the `input`."""
    intercept: bool = True
    """Give the readout a constant input too."""
    input_noise: Annotated[float, Field(ge=0, le=1e6)] = 0.0
    """Standard deviation of the noise on the standardised inputs while the readout is trained.
    It teaches a model that runs on its own output to damp its errors."""
    rate: Rate = 1.0
    """FORCE only: the share of each least-squares correction that is made."""
    recurrent_rate: RecurrentRate = 0.0
    """FORCE only: above 0, the recurrent weights follow the readout's error too, at this rate."""

    @property
    def regularization_in_use(self) -> float | Literal["auto"]:
        if self.regularization is None:
            return _DEFAULT_REGULARIZATION[self.method]
        return self.regularization

    def ignored_fields(self) -> dict[str, str]:
        if self.method == "force":
            return {}
        paths = ("readout.rate", "readout.recurrent_rate", "sal.during_training")
        return dict.fromkeys(paths, "only a FORCE readout learns step by step")
