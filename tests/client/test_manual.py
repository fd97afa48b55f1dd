"""The examples in the manual's pages on HTTP, Python and the command line run as written."""

import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import resweep

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def shell(script):
    return subprocess.check_output(["sh", "-ec", script], text=True)


@pytest.fixture(autouse=True)
def _as_a_user(tmp_path, monkeypatch, service):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("RESWEEP_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("RESWEEP_SERVER", service.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def test_curl_alone_runs_a_sweep():
    printed = shell(blocks("http.md", "sh")[0])
    best = json.loads(printed.splitlines()[-1])
    assert "event: end" in printed
    assert best["test"]["nmse"]["mean"] < best["baselines"]["linear"]["nmse"] * 2
    assert len(Path("results.csv").read_text().splitlines()) == 9


def test_run_works_in_a_script_with_no_main_guard_and_no_server(monkeypatch):
    monkeypatch.delenv("RESWEEP_SERVER")
    Path("script.py").write_text(blocks("python.md", "python")[0])
    assert "reservoir.input_scale" in subprocess.check_output(
        [sys.executable, "script.py"], text=True
    )
    assert resweep.load_model("narma.npz").predict(np.zeros(5)).shape == (5, 1)


def test_the_client_goes_from_an_array_to_a_forecast():
    Path("script.py").write_text(blocks("python.md", "python")[1])
    left = runpy.run_path("script.py")
    expected = np.sin(np.arange(1000, 1010) / 5) ** 3
    np.testing.assert_allclose(left["forecast"][:, 0], expected, atol=0.01)
    assert len(left["table"]) == 16
    assert left["trace"].panels
    with resweep.Client() as client:
        assert client.predict(left["sweep"], steps=10).outputs == left["forecast"].tolist()


def test_the_command_line_goes_from_a_file_to_a_forecast():
    hours = np.arange(1224)
    flow = 50 + 10 * np.sin(hours * 2 * np.pi / 24) ** 3
    written = np.where(hours % 100 == 50, -200, flow)[:1200]
    rows = np.column_stack([hours[:1200], written])
    np.savetxt("river.csv", rows, "%.3f", ",", header="hour,flow", comments="")
    printed = shell(blocks("command-line.md", "sh")[0])
    for words in ("Forecasting flow, 1 step ahead", "Winner", "±", "persistence", "linear"):
        assert words in printed
    np.testing.assert_allclose(np.loadtxt("next-day.csv", skiprows=1)[:3], flow[1200:1203], atol=1)
