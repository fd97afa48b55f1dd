"""The manual's commands and scripts run as written, page by page and in order.

A new block needs a line in its page's walk here. Only `resweep run` has its spec shrunk.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import resweep
from resweep.client.inputs import load_spec
from resweep.settings import Settings
from tests.manual.pages import PAGES, ROOT
from tests.manual.reader import Reader

_DEFAULT_URL = "http://127.0.0.1:8642"
_WALKS = {}
_TESTED_APART = {"docs/adding-a-kind.md"}


def walk(page):
    return lambda function: _WALKS.setdefault(page, function)


@pytest.mark.parametrize("page", sorted({*PAGES, *_WALKS} - _TESTED_APART))
def test_a_page_works(page, request, monkeypatch):
    reader = Reader(page)
    if page in _WALKS:
        service = request.getfixturevalue("private_service")
        monkeypatch.setenv("RESWEEP_SERVER", service.url)
        Path("home").mkdir()
        shutil.copy(service.home / "token", "home")
        shutil.copytree(ROOT / "examples", "examples")
        _WALKS[page](reader)
    reader.finish()


def _is_figure(name):
    return Path(name).read_bytes().startswith(b"%PDF" if name.endswith(".pdf") else b"\x89PNG")


@walk("README.md")
def _readme(reader):
    reader.leave("./dev pytest", because=".ci/run runs the tests this way, and then the example")
    spec = reader.save("name: first-sweep", "shown.yaml")
    assert load_spec(spec) == load_spec("examples/first-sweep.yaml")

    days = pd.date_range("2026-01-05", periods=140)
    rows = [(day, shop, 50 + day.day_of_week) for shop in "ab" for day in days]
    pd.DataFrame(rows, columns=["day", "shop", "sales"]).to_csv("sales.csv", index=False)
    forecast = reader.python("resweep.tune(")["forecast"]
    assert list(forecast) == ["sales", "sales_lo_80", "sales_hi_80"]
    np.testing.assert_allclose(forecast.sales, 50 + np.arange(28) % 7, atol=0.5)

    if not shutil.which("curl"):
        pytest.skip("curl is not installed")
    command = reader.take("curl").text.replace(_DEFAULT_URL, os.environ["RESWEEP_SERVER"])
    sweep = json.loads(subprocess.check_output(["sh", "-ec", command]))
    with resweep.Client() as client:
        assert client.cancel(sweep["id"]).name == "first-sweep"
    reader.leave("--ray-address", because="tests/dispatch runs a server on Ray")


@walk("docs/first-sweep.md")
def _first_sweep(reader):
    reader.leave("pip install", because=".ci/check-wheel installs the package")
    result = reader.shell("resweep run first.yaml")
    for words in ("of 12 candidates, on validation data", "Winner: candidate", "On test data"):
        assert words in result
    assert reader.shell("resweep show ID") == result
    assert len(Path("results.csv").read_text().splitlines()) == 13
    assert resweep.load_model("model.npz").output_names == ("y",)
    reader.save("name: second-sweep", "second.yaml")
    reader.shell("resweep run second.yaml")
    assert _is_figure("parameters.png")
    reader.leave("resweep serve", because="the tests' service is this command")
    assert "Winner" in reader.shell("export RESWEEP_SERVER")


@walk("docs/papers.md")
def _papers(reader):
    assert "Candidates: 26 completed" in reader.shell("sal-figure-2")
    assert "seeds: 2\n" in Path("sal.yaml").read_text()
    assert all(map(_is_figure, ["figure-2.pdf", "radius.pdf"]))


@walk("docs/filtering.md")
def _filtering(reader):
    left = reader.python("noisy.npy")
    clean = np.sin(np.arange(2000) / 4)
    assert np.std(left["filtered"][:, 0] - clean) < 0.7 * np.nanstd(left["noisy"] - clean)


@walk("docs/your-data.md")
def _your_data(reader):
    reader.shell('to_csv("river.csv"')
    printed = reader.shell("resweep tune")
    for words in ("Forecasting flow, 1 to 24 steps", "seasonal naive", "interval held"):
        assert words in printed
    hours = np.arange(2000, 2024)
    flow = 30 + 8 * np.sin(hours * np.pi / 12) ** 3 + 3 * np.sin(hours / 17)
    next_day = np.loadtxt("next-day.csv", delimiter=",", skiprows=1, usecols=1)
    np.testing.assert_allclose(next_day, flow, atol=1)
    assert _is_figure("next-day.png")
    left = reader.python("resweep.tune(")
    planned = left["planned"].set_index(["shop", "day"]).sales
    np.testing.assert_allclose(left["week"].sales, planned[left["week"].index], rtol=0.15)
    assert "seasonal_naive" in reader.shell("resweep backtest")
    np.testing.assert_allclose(reader.python("load_model")["next_day"][:, 0], next_day, atol=0.2)


@walk("docs/models.md")
def _models(reader):
    left = reader.python("model.states(")
    assert (left["states"].shape, left["radius"]) == ((600, 40), pytest.approx(0.9))


@walk("docs/chaos.md")
def _chaos(reader):
    assert "at least 1.05 Lyapunov times" in reader.shell("resweep tune")
    assert resweep.load_model("rossler.npz").about["climate"]["lyapunov"] > 0.04


@walk("docs/classification.md")
def _classification(reader):
    reader.shell('to_csv("machines.csv"')
    assert "Confusion matrix" in reader.shell("resweep tune")
    assert Path("labels.csv").read_text().splitlines()[2].startswith("1,worn,")
    assert reader.python("resweep.tune(")["labels"].tolist() == ["fast", "slow"]
    reader.leave("x_i(t)", because="it is an equation")


@walk("docs/scikit-learn.md")
def _scikit_learn(reader):
    left = reader.python("resweep.sklearn")
    assert min(left["accuracies"].min(), left["r2"]) > 0.95


@walk("docs/physical-reservoirs.md")
def _physical_reservoirs(reader):
    reader.shell('to_csv("device.csv"')
    assert "linear baseline wins" in reader.shell("--units 0")
    assert "Total capacity" in reader.shell("resweep capacity")
    assert _is_figure("capacity.png")
    assert 15 < reader.python("resweep.capacities(")["found"].total < 20.5
    assert _is_figure("simulated.png")


@walk("docs/files.md")
def _files(reader):
    Path("sensors.csv").write_text("T,RH\n13.6,48.9\n-200,47.7\n11.9,54.0\n")
    assert "12.75" in reader.shell("resweep inspect")


@walk("docs/command-line.md")
def _command_line(reader):
    reader.leave("yaml-language-server", because="it is a comment for editors")


@walk("docs/http.md")
def _http(reader):
    if not shutil.which("curl"):
        pytest.skip("curl is not installed")
    printed = reader.shell("curl")
    best = json.loads(printed.splitlines()[-1])
    assert "event: end" in printed
    assert best["test"]["nmse"]["mean"] < best["baselines"]["linear"]["nmse"] * 2
    assert len(Path("results.csv").read_text().splitlines()) == 9


@walk("docs/comparisons.md")
def _comparisons(reader):
    reader.save("name: sizes", "sizes.yaml")
    assert "95% CI" in reader.shell("resweep run sizes.yaml")
    assert len(Path("sizes.csv").read_text().splitlines()) == 5
    assert _is_figure("sizes.pdf")
    assert "has been seen before" in reader.shell("resweep extend")
    left = reader.python("resweep.extend(")
    assert left["table"]["reservoir.units"].tolist() == [20, 40]
    assert 3 * left["wider"].sweep.usage.train_steps == 2 * left["first"].sweep.usage.train_steps


@walk("docs/python.md")
def _python(reader):
    # As a script of its own, with no main guard and no server.
    script = [sys.executable, reader.save("resweep.run(", "alone.py")]
    printed = subprocess.check_output(script, env=os.environ | {"RESWEEP_SERVER": ""}, text=True)
    assert "reservoir.input_scale" in printed
    assert resweep.load_model("narma.npz").predict(np.zeros(5)).shape == (5, 1)

    left = reader.python("resweep.Client()")
    expected = np.sin(np.arange(1000, 1010) / 5) ** 3
    np.testing.assert_allclose(left["forecast"][:, 0], expected, atol=0.01)
    assert len(left["table"]) == 16
    assert left["trace"].panels


@walk("docs/dashboard.md")
def _dashboard(reader):
    with resweep.Client() as client:
        experiment = {"kind": "narma", "train_steps": 300, "reservoir": {"units": 20}}
        search = {"candidates": 32, "discard": {"stages": [0.7]}}
        spec = {"experiment": experiment, "space": "auto", "search": search, "seeds": 1}
        sweep = client.wait(client.submit(spec), progress=False)
        reader.shell("resweep plot ID heatmap")
        assert _is_figure("heatmap.pdf")
        assert reader.python("client.view(", client=client, sweep=sweep)["view"].charts


@walk("docs/methods/assimilation.md")
def _assimilation(reader):
    assert reader.shell("resweep run").count("Winner") == 2
    reader.leave("r ← tanh", because="these are equations")


@walk("docs/methods/delayed-recognition.md")
def _delayed_recognition(reader):
    assert "Winner" in reader.shell("resweep run")
    reader.leave("s_j  =", because="these are equations")


@walk("docs/cluster.md")
def _cluster(reader):
    reader.leave("#SBATCH", because="tests/cluster/test_slurm.py runs it")
    for words in ("useradd", "createuser"):
        reader.leave(words, because="it changes the system")
    for words in ("RESWEEP_DATABASE_URL", "RESWEEP_RAY_ADDRESS"):
        names = re.findall(r"RESWEEP_(\w+)=", reader.take(words).text)
        assert {name.lower() for name in names} <= set(Settings.model_fields)
    for words in ("[Unit]", "systemctl", "resweep cluster", "ufw"):
        reader.leave(words, because="it needs the three machines")
    for words in ("docker compose up", "docker build"):
        reader.leave(words, because="it needs Docker; tests/cluster runs the services' commands")
    reader.leave("/etc/resweep.env", because="it needs the three machines")


@walk("docs/architecture.md")
def _architecture(reader):
    reader.leave("──HTTP──►", because="it is a diagram")
