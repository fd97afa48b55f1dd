import sys
from types import ModuleType

import pytest

from resweep.client.connection import connect
from resweep.client.progress import displayed
from tests.api.stored import SPEC


@pytest.fixture(scope="module")
def updates(tmp_path_factory):
    """One long stage, a hundredth at a time."""
    with connect(home=tmp_path_factory.mktemp("home")) as client:
        sweep = client.submit(SPEC)
    steps = [sweep.progress.model_copy(update={"fraction": done / 100}) for done in range(100)]
    return [sweep.model_copy(update={"progress": each}) for each in steps]


def test_a_log_gets_a_line_for_each_tenth(updates, capsys):
    assert list(displayed(updates)) == updates
    lines = capsys.readouterr().err.splitlines()
    assert [line.split()[0] for line in lines] == [f"{done}%" for done in range(0, 100, 10)]


def test_a_notebook_gets_one_bar_that_stays(updates, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", ModuleType("ipykernel"))
    list(displayed(updates))
    [line, _] = capsys.readouterr().err.split("\n")
    assert line.rpartition("\r")[2].startswith(" 99% |")
