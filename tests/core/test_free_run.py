"""The valid time, its baseline, and the default search of a model that runs on its own output."""

import numpy as np
import pytest

from resweep_core.datasets.systems import flow_of
from resweep_core.models.base import Model
from resweep_core.search.driver import run_sweep
from resweep_core.search.parsing import parse_spec
from tests.core.trials import dataset, metrics, outcomes

LORENZ = {"kind": "forecast", "data": {"system": "lorenz63"}, "train_steps": 1000, "free_run": 50}
LORENZ |= {"validation_steps": 600, "test_steps": 600}
CAP = 50 * 0.02 * 0.9056


def polynomials(degree, **fields):
    ngrc = {"delays": 1, "degree": degree}
    return LORENZ | {"reservoir": None, "ngrc": ngrc, "readout": {"regularization": 1e-20}} | fields


def test_runs_that_reach_the_cap_are_ranked_by_their_errors():
    found = [metrics(polynomials(degree)) for degree in (4, 5, 6)]
    times = [each["valid_time"] for each in found]
    assert [each["valid_to_end"] for each in found] == [1, 1, 1]
    assert times == pytest.approx([CAP] * 3, rel=1e-7)
    assert times[0] < times[1] < times[2]


@pytest.mark.parametrize(("bound", "steps"), [(0.3, 15), (0.1, 5)])
def test_the_threshold_is_in_training_standard_deviations(bound, steps):
    # A huge penalty leaves persistence, which falls behind a ramp by 0.0193 deviations a step.
    data, tables = dataset(np.sqrt(2) * np.arange(400.0)[:, None], time="none")
    document = {"kind": "forecast", "data": data, "columns": 0, "washout": 1, "train_steps": 180}
    document |= {"reservoir": None, "ngrc": {}, "readout": {"regularization": 1e30}}
    found = metrics(document | {"free_run": 40, "valid_error": bound}, tables)
    assert (found["valid_time"], found["valid_to_end"]) == (steps, 0)


def test_ngrc_is_a_baseline_of_a_free_run_only():
    def baselines(document):
        return outcomes([document | {"reservoir": {"units": 9}}], part="test")[0].baselines

    found = baselines(LORENZ)
    assert found["ngrc"]["valid_time"] == pytest.approx(CAP)
    assert found["linear"]["valid_time"] < CAP / 2
    assert "ngrc" not in baselines(LORENZ | {"free_run": 0})


@pytest.mark.parametrize(
    ("fields", "sections", "may_drop_the_units"),
    [
        ({}, {"reservoir", "ngrc"}, True),
        ({"reservoir": {"units": 50}}, {"reservoir", "ngrc"}, False),
        ({"reservoir": None}, {"ngrc"}, False),
        ({"ngrc": None}, {"reservoir"}, False),
        ({"sal": {}}, {"reservoir"}, False),
        ({"data": {"system": "lorenz96"}, "reservoir": {"local": {}}}, {"reservoir"}, False),
    ],
)
def test_auto_tries_the_families_that_the_spec_leaves_open(fields, sections, may_drop_the_units):
    (axes,) = parse_spec({"experiment": LORENZ | fields, "space": "auto"}).subspaces
    assert {path.partition(".")[0] for path in axes} == sections | {"readout"}
    assert ("readout.features" in axes) == may_drop_the_units


def test_auto_does_not_lower_a_degree_that_was_given():
    (axes,) = parse_spec(
        {"experiment": LORENZ | {"ngrc": {"degree": 7}}, "space": "auto"}
    ).subspaces
    assert {path for path in axes if path.startswith("ngrc")} == {"ngrc.delays", "ngrc.spacing"}


def test_the_search_tries_both_families_and_its_model_runs_on_past_the_file():
    values = flow_of("lorenz63").sample(np.random.default_rng(0), 1300, 0.02)
    data, tables = dataset(values[:1000])
    spec = {"experiment": {"kind": "forecast", "data": data, "free_run": 50}, "space": "auto"}
    spec |= {"search": {"candidates": 16, "rounds": 2}, "seeds": 1, "confirm": None}
    sweep = run_sweep(parse_spec(spec), tables)
    tried = {tuple(each.params["readout.features"]) for each in sweep.candidates.values()}
    assert tried == {(), ("state",)}
    np.testing.assert_allclose(Model.from_bytes(sweep.model).forecast(300), values[1000:], atol=1)


@pytest.mark.parametrize("method", ["ridge", "force"])
def test_input_noise_shrinks_the_readout_as_errors_in_variables_do(method):
    x = np.random.default_rng(0).normal(size=20_000)
    data, tables = dataset(np.c_[x, x])
    document = {"kind": "regression", "data": data, "targets": 1, "reservoir": None}
    document |= {"readout": {"method": method, "input_noise": 0.5}}
    assert metrics(document, tables)["nrmse"] == pytest.approx(1 - 1 / (1 + 0.5**2), abs=0.01)
