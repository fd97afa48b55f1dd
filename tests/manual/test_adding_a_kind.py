"""The kind in the manual is added to a copy of the package, as the manual says."""

import os
import shutil
from pathlib import Path
from typing import get_args

from resweep import Client
from resweep.views.names import ViewName
from tests.dispatch.serving import Service
from tests.manual.pages import ROOT
from tests.manual.reader import Reader


def test_a_new_kind_shows_in_the_api_and_in_every_view(tmp_path, monkeypatch):
    core = shutil.copytree(ROOT / "core", tmp_path / "core") / "resweep_core"
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "core"), prepend=os.pathsep)
    reader = Reader("docs/adding-a-kind.md")
    reader.save("class Parity", core / "kinds/parity.py")
    registry = core / "registry.py"
    line = reader.take("parity:Parity").text
    registry.write_text(registry.read_text().replace('"kinds": {', '"kinds": {' + line))
    spec = reader.save("kind: parity", Path("spec.yaml"))
    reader.finish()

    with Service(tmp_path / "home", cpus=1) as service, Client(service.url) as client:
        sweep = client.wait(client.submit(spec), progress=False)
        assert (sweep.kind, sweep.status) == ("parity", "succeeded")
        best = client.best(sweep)
        assert best.test["nmse"].mean < 0.1 < 0.9 < best.baselines["linear"]["nmse"]
        assert client.model(sweep).output_names == ("parity",)
        for view in set(get_args(ViewName)) - {"curves"}:  # Only a grid has curves.
            assert client.view(sweep, view).charts, view
