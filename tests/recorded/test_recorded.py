"""Results stay as they were recorded."""

import json

import pytest

from resweep_core.search.parsing import parse_spec
from tests.recorded.sweeps import SCORES, SPECS, scores

RECORDED = json.loads(SCORES.read_text())


@pytest.mark.parametrize("name", SPECS)
def test_a_sweep_scores_what_was_recorded(name):
    # Other CPUs round differently, which shows most with the tiny penalties that `auto` reaches.
    tolerance = 2e-2 if SPECS[name].get("space") == "auto" else 1e-3
    assert scores(parse_spec(SPECS[name])) == pytest.approx(RECORDED[name], rel=tolerance)
