"""A resolved spec is the same sweep, with nothing left to a default."""

import json
from unittest.mock import patch

import pytest

from resweep.documents import read_yaml
from resweep.examples import examples
from resweep_core.search.cells import cell_documents
from resweep_core.search.decide import Search
from resweep_core.search.parsing import parse_spec
from resweep_core.search.problems import SpecError
from tests.recorded.sweeps import SPECS, TABLES, scores

NARMA = {"kind": "narma"}


def resolved(document):
    return json.loads(json.dumps(Search(parse_spec(document), TABLES).resolved_spec()))


@pytest.mark.parametrize("name", SPECS)
def test_it_gives_the_same_bits(name):
    assert scores(parse_spec(resolved(SPECS[name]))) == scores(parse_spec(SPECS[name]))


@pytest.mark.parametrize("name", examples())
def test_resolving_twice_changes_nothing(name):
    document = read_yaml(examples()[name].encode())
    once = resolved(cell_documents(document)[-1][1] if "compare" in document else document)
    assert resolved(once) == once


def test_auto_and_defaults_that_depend_on_other_fields_are_written_out():
    spec = resolved({"experiment": NARMA | {"reservoir": {"gain": 1}}, "space": "auto"})
    assert spec["space"]["reservoir.leak_rate"] == {"low": 0.5, "high": 1, "log": False}
    assert "reservoir.spectral_radius" not in spec["space"]
    assert (spec["objective"], spec["seeds"], spec["confirm"]["seeds"]) == ("nmse", 2, 10)
    assert [spec["search"][name] for name in ("sampler", "candidates", "rounds")] == ["gp", 64, 6]
    assert (spec["search"]["discard"]["sizes"], spec["confirm"]["first_seeds"]) == ([0.25], 3)
    assert spec["search"]["discard"]["stages"] == 4
    experiment = spec["experiment"]
    sizes = [experiment[name] for name in ("washout", "train_steps", "test_steps")]
    assert (sizes, experiment["reservoir"]["units"]) == ([500, 5000, 2000], 200)


def test_a_changed_default_does_not_reach_it():
    spec = resolved({"experiment": NARMA})
    with patch.dict("resweep_core.models.readout._DEFAULT_REGULARIZATION", ridge=5.0):
        assert parse_spec(spec).experiment_at({}).readout.regularization_in_use == 1e-6


def test_a_default_that_differs_between_candidates_stays_null():
    spec = resolved(
        {"experiment": NARMA, "space": {"readout.method": {"values": ["ridge", "force"]}}}
    )
    assert spec["experiment"]["readout"]["regularization"] is None


@pytest.mark.parametrize(
    ("space", "params"),
    [
        ({"sal": {"values": [None, {"target": 2}]}}, {"sal": {"target": 2}}),
        ([{"sal.target": {"values": [2]}}, {"order": {"values": [10]}}], {"sal.target": 2}),
    ],
)
def test_sections_that_candidates_switch_on_keep_their_defaults(space, params):
    spec = resolved({"experiment": NARMA, "space": space})
    assert spec["defaults"]["sal.steps"] == 15_000
    spec["defaults"]["sal.steps"] = 7
    sal = parse_spec(spec).experiment_at(params).sal
    assert (sal.steps, sal.target) == (7, 2)
    assert parse_spec(spec).experiment_at({}).sal is None


def test_a_default_for_no_field_is_refused():
    with pytest.raises(SpecError, match=r"defaults.sal.step: .* did you mean sal.steps"):
        parse_spec({"experiment": NARMA, "defaults": {"sal.step": 1}})


@pytest.mark.parametrize(
    "experiment",
    [
        {"kind": "forecast", "data": {"system": "lorenz96"}},
        {"kind": "assimilation", "system": "lorenz96", "model": "reservoir"},
    ],
)
def test_candidates_may_switch_on_a_section_within_a_section(experiment):
    space = {"reservoir.local.neighbours": {"values": [2, 3]}}
    spec = parse_spec(resolved({"experiment": experiment, "space": space}))
    assert spec.experiment_at({"reservoir.local.neighbours": 2}).reservoir.local.neighbours == 2
