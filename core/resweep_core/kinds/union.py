"""The kinds of experiment. A new kind is one file here and one line in `_KINDS`."""

from functools import reduce
from operator import or_
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from resweep_core.kinds.base import Experiment

_KINDS = (
    "narma:Narma",
    "regression:Regression",
    "forecast:Forecast",
    "memory_capacity:MemoryCapacity",
    "pattern.experiment:Pattern",
    "assimilation.experiment:Assimilation",
    "delayed_recognition.experiment:DelayedRecognition",
)

if TYPE_CHECKING:  # Nothing outside this folder may tell the kinds apart.
    AnyExperiment = Experiment
else:
    _union = reduce(or_, (resolve_name(f"resweep_core.kinds.{kind}") for kind in _KINDS))
    AnyExperiment = Annotated[_union, Field(discriminator="kind")]
