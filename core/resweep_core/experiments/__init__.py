"""The kinds of experiment. A new kind is one file here and one member of this union."""

from typing import Annotated

from pydantic import Field

from resweep_core.experiments.assimilation import Assimilation
from resweep_core.experiments.delayed_recognition import DelayedRecognition
from resweep_core.experiments.forecast import Forecast
from resweep_core.experiments.memory_capacity import MemoryCapacity
from resweep_core.experiments.narma import Narma
from resweep_core.experiments.pattern import Pattern
from resweep_core.experiments.regression import Regression

AnyExperiment = Annotated[
    Narma | Pattern | Regression | Forecast | MemoryCapacity | Assimilation | DelayedRecognition,
    Field(discriminator="kind"),
]
