"""What follows from a model's settings, with no further edit."""

import subprocess
import sys
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from resweep_core.kinds.narma import Narma
from resweep_core.models.esn import lanes, storage
from resweep_core.models.esn.network import draw_network
from resweep_core.models.esn.settings import Reservoir
from resweep_core.randomness import TrialSeed


class Extended(Reservoir):
    sharpness: int = 1


class ExtendedNarma(Narma):
    reservoir: Extended


def key(**reservoir):
    return ExtendedNarma(kind="narma", reservoir=reservoir).batch_key()


def test_a_new_field_is_in_the_batch_key():
    assert key(sharpness=1) != key(sharpness=2)


def test_only_the_size_of_a_scale_is_left_out_of_the_batch_key():
    assert key(feedback_scale=0.1, leak_rate=0.2) == key(feedback_scale=3) != key(feedback_scale=0)


def test_a_new_field_reaches_the_kernel_and_the_model_file():
    class StepSettings(NamedTuple):
        leak_rate: np.ndarray
        sharpness: int

    network = draw_network(Extended(units=5, topology="ring", sharpness=3), TrialSeed(0), 1)
    with patch.object(storage, "Reservoir", Extended):
        loaded = storage.network_from_arrays(storage.network_to_arrays(network), 1, 0)
    with patch.object(lanes, "StepSettings", StepSettings):
        assert lanes.side_by_side([loaded], [lanes.at_rest(5, 0)]).settings.sharpness == 3


def test_planning_a_sweep_of_any_kind_loads_neither_numba_nor_scipy():
    program = """
import sys
from resweep_core.search.decide import Search
from resweep_core.search.parsing import parse_spec
from tests.recorded.sweeps import SPECS, TABLES
for spec in map(parse_spec, SPECS.values()):
    Search(spec, TABLES).resolved_spec()
    spec.experiment.describe_data(TABLES)
print(sorted({"numba", "scipy"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
