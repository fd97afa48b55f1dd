"""Whole sweeps, on real workers."""

import json
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from resweep import Client, load_model
from tests.api.stored import SPEC
from tests.cli.commands import RESWEEP, resweep

LONG = {
    "experiment": {"kind": "narma", "train_steps": 20_000, "reservoir": {"units": 100}},
    "space": {"reservoir.input_scale": {"low": 0.01, "high": 1, "log": True}},
    "search": {"sampler": "sobol", "candidates": 16, "rounds": 3, "discard": None},
    "seeds": 2,
}


def test_ctrl_c_leaves_no_process_and_one_command_goes_on(tmp_path, service, cli):
    home, spec = tmp_path / "a home", tmp_path / "spec.json"
    spec.write_text(json.dumps(LONG))
    command = [*RESWEEP, "run", spec, "--home", home, "--cpus", "1"]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as run:
        assert any("round 1/3" in line for line in run.stderr)
        children = run.children(recursive=True)
        os.killpg(run.pid, signal.SIGINT)
        said = run.stderr.read()
        assert run.wait() == 130
    assert "Traceback" not in said
    assert children
    assert psutil.wait_procs(children, timeout=5)[1] == []

    [paused] = json.loads(cli("list", "--home", home, "--json").out)
    assert paused["status"] == "paused"
    hint = shlex.split(re.search("To go on: resweep (.*)", said)[1])
    resumed = json.loads(resweep(*hint, "--json").stdout)
    unbroken = json.loads(cli("run", spec, "--server", service.url, "--json").out)
    assert resumed["sweep"]["id"] == paused["id"]
    assert len(resumed["candidates"]) == 48
    for field in ("params", "score"):
        assert [each[field] for each in resumed["candidates"]] == [
            each[field] for each in unbroken["candidates"]
        ]

    assert "Winner: candidate" in cli("show", paused["id"], "--home", home).out
    cli("export", paused["id"], "--home", home)
    assert Path(f"{paused['id']}.npz").exists()


def test_a_sweep_with_nothing_scored_has_failed(cli, service):
    experiment = {"kind": "narma", "reservoir": {"units": 3, "density": 1e-6}}
    Path("spec.json").write_text(json.dumps({"experiment": experiment}))
    report = cli("run", "spec.json", "--server", service.url, status=1).out
    with Client(service.url) as client:
        sweep = client.sweep(report.split()[1].rstrip(":"))
    assert sweep.status == "failed"
    assert "no cycle" in sweep.error
    assert report.count(sweep.error) == 1


def test_tune_names_the_option_at_fault(cli, service):
    Path("a.csv").write_text("x\n" + "".join(f"{-200 if n == 9 else n % 7}\n" for n in range(800)))
    tune = ("tune", "a.csv", "--server", service.url)
    assert cli(*tune, status=2).err.startswith("error: --missing: column 'x' holds -200")
    assert cli(*tune, "--units", -1, status=2).err.startswith("error: --units: ")


def test_tune_leads_to_a_forecast_with_times_in_every_interface(cli, service):
    hours, times = np.arange(500), pd.date_range("2026-03-01", periods=500, freq="h")
    noise = np.random.default_rng(0).normal(0, 0.1, (2, 500))
    frame = pd.DataFrame({"t": times, "a": np.sin(hours / 4) + noise[0], "b": noise[1]})
    frame[:490].to_csv("a.csv", index=False)
    options = ("-c", "a", "--input", "b", "--units", 10, "-o", "m.npz", "--server", service.url)
    printed = cli("tune", "a.csv", *options)
    assert "1 to 24 steps ahead" in printed.out
    assert "The model's forecast on test data" in printed.out
    assert "resweep predict m.npz" in printed.err
    assert "The model:" not in printed.err

    printed = cli("predict", "m.npz", "--steps", 2)
    stamps = ["2026-03-21 10:00:00", "2026-03-21 11:00:00"]
    assert [line.split(",")[0] for line in printed.out.splitlines()] == ["time", *stamps]
    assert "Error of a on test data" in printed.err
    with Client(service.url) as client:
        answer = client.predict(next(client.sweeps()), steps=2, future=frame)
    assert answer.times == stamps
    assert answer.outputs == load_model("m.npz").forecast(2, future=noise[1, 490:]).tolist()


def test_a_bad_spec_exits_with_2_and_names_each_field(cli, service):
    Path("spec.json").write_text(json.dumps({**SPEC, "seeds": 0, "sead": 1}))
    printed = cli("run", "spec.json", "--server", service.url, "--json", status=2)
    assert printed.out == ""
    assert "error: seeds: " in printed.err
    assert "error: sead: " in printed.err


def test_the_report_gives_the_penalty_that_auto_chose(cli, service):
    experiment = {"kind": "narma", "train_steps": 300, "reservoir": {"units": 10}}
    space = {"readout.regularization": {"values": ["auto", 1e6]}}
    spec = {"experiment": experiment, "space": space, "seeds": 1, "confirm": {"seeds": 1}}
    with Client(service.url) as client:
        sweep = client.wait(client.submit(spec), progress=False)
        penalty = client.model(sweep).about["regularization"]
    shown = cli("show", sweep.id, "--server", service.url).out
    assert float(shown.partition("auto, which chose ")[2].split()[0]) == penalty
