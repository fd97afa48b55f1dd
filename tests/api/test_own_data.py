"""A user's series, from its upload to the model, through a real service."""

import json
import subprocess
import sys

import numpy as np
import pytest

from resweep import Client

STEPS = np.arange(1000)
SERIES = np.c_[np.sin(STEPS / 5) ** 3, np.sin(STEPS / 5 - 1) + 0.3 * np.sin(STEPS / 13)]
SERIES += np.random.default_rng(0).normal(0, 0.05, SERIES.shape)
KINDS = {
    "forecast": {"horizon": 3},
    "regression": {"targets": [0]},
    "assimilation": {"readout": {"passes": 2}},
}
PREDICT = """
import sys, numpy, resweep
model = resweep.load_model("model.npz")
print(model.predict(numpy.load("inputs.npy")).tolist())
assert not {"ray", "sqlalchemy", "httpx"} & set(sys.modules)
"""


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url) as client:
        yield client


@pytest.fixture(scope="module", params=KINDS)
def report(request, client):
    return tuned(client, request.param, SERIES)


def tuned(client, kind, series):
    experiment = {"kind": kind, "data": {"file": series}, "reservoir": {"units": 20}}
    spec = {
        "experiment": experiment | KINDS[kind],
        "space": "auto",
        "search": {"candidates": 6, "rounds": 2},
        "seeds": 1,
        "confirm": {"finalists": 2, "seeds": 2},
    }
    return client.report(client.wait(client.submit(spec), progress=False))


def choices(report):
    scores = [(each.params, each.status, each.stage_scores) for each in report.candidates]
    return scores, report.best.candidate.id, report.best.confirm_score


def test_noise_in_place_of_the_test_part_changes_no_score_and_no_choice(client, report):
    steps = report.sweep.data["split"]["test_steps"]
    spoilt = SERIES.copy()
    spoilt[-steps:] = np.random.default_rng(1).normal(3, 2, (steps, 2))
    again = tuned(client, report.sweep.kind, spoilt)
    assert choices(again) == choices(report)
    assert again.best.test["nmse"].mean > 2 * report.best.test["nmse"].mean


def test_the_models_file_gives_the_services_predictions_in_a_fresh_process(
    client, report, tmp_path
):
    inputs = SERIES[:50, -len(report.sweep.data["inputs"]) :]
    np.save(tmp_path / "inputs.npy", inputs)
    (tmp_path / "model.npz").write_bytes(client.download(report.sweep, "model"))
    printed = subprocess.check_output([sys.executable, "-c", PREDICT], cwd=tmp_path)
    assert json.loads(printed) == client.predict(report.sweep, inputs).outputs
