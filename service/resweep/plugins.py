"""All that a plugin imports."""

from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.supervised import Signals
from resweep_core.errors import DivergenceError, InputError
from resweep_core.io.table import Tables
from resweep_core.kernels.compiler import kernel
from resweep_core.kinds.base import Experiment, Plan, Trial
from resweep_core.kinds.series.experiment import ERROR_METRICS, SPLIT_FIELDS, SeriesExperiment
from resweep_core.plugins import (
    register_activation,
    register_feature,
    register_kind,
    register_metric,
    register_system,
    register_topology,
)
from resweep_core.randomness import TrialSeed
from resweep_core.section import Section
from resweep_core.trace import Line, Panel, Trace

__all__ = [
    "ERROR_METRICS",
    "SPLIT_FIELDS",
    "DataSchema",
    "DivergenceError",
    "Experiment",
    "InputError",
    "Line",
    "Panel",
    "Plan",
    "Section",
    "SeriesExperiment",
    "Signals",
    "Tables",
    "Trace",
    "Trial",
    "TrialSeed",
    "kernel",
    "register_activation",
    "register_feature",
    "register_kind",
    "register_metric",
    "register_system",
    "register_topology",
]
