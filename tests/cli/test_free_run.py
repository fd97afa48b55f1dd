"""What the report says about a model that runs on its own output."""

import json
import re

import numpy as np
import pytest

from resweep_core.datasets.systems import flow_of


@pytest.fixture
def report(cli, service, tmp_path):
    values = flow_of("lorenz63").sample(np.random.default_rng(0), 2000, 0.02)
    np.save(tmp_path / "lorenz.npy", values)

    def run(terms, free_run, **units):
        experiment = {"kind": "forecast", "data": {"file": "lorenz.npy", **units}}
        experiment |= {"reservoir": None, "ngrc": {"delays": 1, "degree": 12, "max_terms": terms}}
        experiment |= {"free_run": free_run, "readout": {"regularization": 1e-16}}
        spec = {"experiment": experiment, "seeds": 1, "confirm": {"seeds": 2}}
        (tmp_path / "spec.json").write_text(json.dumps(spec))
        said = cli("run", "spec.json", "--server", service.url)
        return " ".join((said.out + said.err).split())

    return run


def test_a_valid_time_at_the_cap_is_a_lower_bound_with_its_unit(report):
    said = report(60, 30)
    assert "succeeded, best valid_time at least 30 " in said
    assert "Winner: candidate 0, validation valid_time at least 30 " in said
    assert re.search(r"valid_time \(steps\) at least 30 ([\d.]+ ){3}at least 30 ", said)
    assert "valid for at least 30 steps. Of the runs, 100% were still valid after all 30" in said
    assert "The ngrc baseline too is valid to the end of every free run." in said


def test_a_valid_time_below_the_cap_is_in_lyapunov_times_beside_the_climate(report):
    said = report(20, 380, dt=0.02, lyapunov=0.9056)
    assert re.search(r"valid_time \(Lyapunov times\) 2.\d+ ± 0 ", said)
    assert re.search(
        r"baseline wins \(valid_time at least 6.88\d against a mean of [\d.]+\)\.", said
    )
    assert "polynomials are of degree 3, on the inputs of 1 step." in said
    assert " Lyapunov times." in said
    assert "Its largest Lyapunov exponent is 0." in said
    assert "and the data's 0.906." in said


def test_the_datas_exponent_is_estimated_if_none_is_given(report):
    said = report(60, 30, dt=0.02)
    estimate = float(said.split("and the data's roughly ")[1].split(",")[0])
    assert estimate == pytest.approx(0.9056, rel=0.35)
