"""Every spec in the manual and among the examples is accepted as it is, and runs once shrunk."""

from pathlib import Path

import numpy as np
import pytest

from resweep import Client
from resweep.client.connection import connect
from resweep.client.inputs import load_spec
from resweep.examples import examples
from tests.manual.pages import PAGES, blocks
from tests.manual.shrunk import shrunk

SPECS = examples() | {
    block.place: block.text
    for page in PAGES
    for block in blocks(page)
    if block.is_spec and page != "docs/adding-a-kind.md"  # Its kind has to be added first.
}


@pytest.fixture(scope="module")
def without_workers(tmp_path_factory):
    with connect(home=tmp_path_factory.mktemp("home")) as client:
        yield client


@pytest.mark.parametrize("name", SPECS)
def test_a_spec_is_accepted_and_runs(name, without_workers, service):
    waves = np.sin(np.arange(1000)[:, None] / [3, 5, 7])
    for file in ("river.csv", "sensors.csv"):
        np.savetxt(file, waves, "%.4f", ",", header="flow,T,RH", comments="")
    Path("spec.yaml").write_text(SPECS[name], "utf-8")
    accepted = without_workers.submit("spec.yaml")
    small = shrunk(load_spec("spec.yaml"), accepted.has_winner or bool(accepted.compare))

    with Client(service.url) as client:
        sweep = client.wait(client.submit(small), progress=False)
    assert sweep.status == "succeeded", sweep.error
    assert "completed" in sweep.progress.candidates
    assert "failed" not in sweep.progress.candidates
