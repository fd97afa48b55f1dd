"""The page on a user's own code is followed in an empty folder, on local workers and on Ray."""

import secrets
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

import pytest

from resweep import Client
from resweep.client.connection import connect
from resweep.views.names import ViewName
from tests.cluster.lab import results
from tests.dispatch.serving import Service, free_port, wait_for
from tests.manual.reader import Reader

PAGE = "docs/adding-a-kind.md"


def test_a_model_of_reservoirpy_is_tuned():
    script = Reader(PAGE).save("trial=forecast", "tune.py")
    printed = subprocess.check_output([sys.executable, script], text=True)
    assert float(printed.split()[-1]) < 0.02
    with connect() as client:
        [sweep] = client.sweeps()
    assert sweep.progress.candidates == {"completed": 6, "discarded": 12}


def test_a_plugin_gives_the_same_on_local_workers_and_on_ray(monkeypatch, request):
    reader = Reader(PAGE)
    reader.leave("trial=forecast", because="the test above runs it")
    reader.save("class Parity", "mine.py")
    specs = [reader.save(name, f"{name}.yaml") for name in ("halvorsen", "parity")]
    subprocess.run(["sh", "-ec", reader.take("--plugin").text], check=True)
    reader.finish()
    with connect() as client:
        parity, halvorsen = client.sweeps()
        local = [results(client, sweep) for sweep in (halvorsen, parity)]
        best = client.best(halvorsen)
        assert best.test["mae"].mean < best.test["max_error"].mean < 0.1
        assert best.baselines["persistence"]["max_error"] > 1
        best = client.best(parity)
        assert best.test["nmse"].mean < 0.1 < 0.9 < best.baselines["linear"]["nmse"]
        assert len({each.score for each in client.candidates(halvorsen)}) == 2
        assert (parity.kind, parity.plugins) == ("parity", ["mine"])

    if not find_spec("ray"):
        pytest.skip("Ray is not installed")
    monkeypatch.setenv("RESWEEP_RAY_TOKEN", secrets.token_hex())
    port = free_port()
    head = f"127.0.0.1:{port}"

    def node(folder, *options):
        command = ["resweep", "worker", "--cpus", "1", "--plugin", "mine.py", *options]
        process = subprocess.Popen(command, cwd=folder)
        request.addfinalizer(lambda: (process.terminate(), process.wait(30)))

    Path("edited").mkdir()
    Path("edited/mine.py").write_text(Path("mine.py").read_text().replace("-1.4", "-1.3"))
    shutil.copy("mine.py", shutil.copytree("edited", "copied"))
    node("copied", "--head", "--node-address", "127.0.0.1", "--ray-port", str(port))
    node("edited", "--ray-address", head)
    options = "--ray-address", head, "--plugin", "mine.py"
    with Service(Path("cluster"), *options) as service, Client(service.url) as client:
        [reason] = wait_for(lambda: [each.reason for each in client.cluster().nodes if each.reason])
        assert reason.count("plugin mine") == 2
        sweeps = [client.wait(client.submit(spec), progress=False) for spec in specs]
        assert [results(client, sweep) for sweep in sweeps] == local
        for_other_sweeps = {"curves", "confusion", "forecast", "backtest", "cells"}
        for view in set(get_args(ViewName)) - for_other_sweeps:
            assert client.view(sweeps[1], view).charts, view
