import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import ray

import resweep_core
from resweep.dispatch import ray_link
from resweep.store.database import open_database
from resweep.store.datasets import store_dataset
from resweep.store.submission import submit
from resweep_workers.cluster.build import BUILD, check_build
from tests.data.tables import table_from_array
from tests.dispatch.bench import Bench
from tests.dispatch.serving import wait_for
from tests.dispatch.sweeps import finish, flat, run, sweep_row


def test_a_worker_names_the_part_of_its_build_that_differs():
    check_build(BUILD)
    own = f"numpy {version('numpy')}"
    with pytest.raises(RuntimeError, match=f"^it runs {own}, and the dispatcher runs numpy 1.0$"):
        check_build(tuple("numpy 1.0" if part == own else part for part in BUILD))


def test_a_build_depends_on_the_source_code_and_not_on_its_place(tmp_path):
    def build(folder):
        script = "from resweep_workers.cluster.build import BUILD; print(*BUILD, sep=', ')"
        command = [sys.executable, "-c", script]
        return subprocess.check_output(command, cwd=folder, text=True)

    caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(resweep_core.__file__).parent, tmp_path / "a/resweep_core", ignore=caches)
    before = build(tmp_path / "a")
    moved = (tmp_path / "a").rename(tmp_path / "b")
    assert build(moved) == before
    with (moved / "resweep_core/errors.py").open("a") as file:
        file.write("# changed\n")
    [differing] = set(build(moved).split(", ")) - set(before.split(", "))
    assert re.fullmatch(r"source code \w{12}", differing)


@pytest.fixture
def unconnected(monkeypatch):
    """A link whose object store is `ray.put` and nothing more."""
    monkeypatch.setattr(ray_link, "_machines", list)
    monkeypatch.setattr(ray_link, "Thread", Mock())
    monkeypatch.setattr(ray_link, "_DATASET_SECONDS", 0)
    monkeypatch.setattr(ray, "put", Mock(side_effect=lambda content: content))
    return ray_link.RayLink()


def test_a_dataset_is_kept_only_while_it_is_used(unconnected):
    assert [unconnected.share("a", lambda c=c: c) for c in (b"1", b"2")] == [b"1", b"1"]
    unconnected.machines()
    assert unconnected.share("a", lambda: b"3") == b"3"


def test_a_dataset_that_finds_no_room_delays_only_its_sweep(unconnected, tmp_path):
    database = open_database(f"sqlite:///{tmp_path}/resweep.db")
    data = {"dataset": store_dataset(database, table_from_array(np.sin(np.arange(500)))).id}
    experiment = {"kind": "forecast", "data": data, "reservoir": {"units": 20}}
    bench = Bench()
    bench.share, ray.put.side_effect = unconnected.share, ray.exceptions.OutOfDiskError()
    with bench.dispatching(database):
        id = submit(database, {"experiment": experiment, "seeds": 1, "confirm": None}).id
        wait_for(lambda: ray.put.called)
        assert run(database, flat(2))["counts"] == {"completed": 2}
        assert sweep_row(database, id).status == "running"
        ray.put.side_effect = lambda content: content
        assert finish(database, id)["counts"] == {"completed": 1}
    database.close()
