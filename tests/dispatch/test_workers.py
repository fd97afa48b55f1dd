import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import resweep_core
from resweep_workers.messages import BUILD
from resweep_workers.task import check_worker


def test_a_worker_names_the_part_of_its_build_that_differs():
    check_worker(BUILD, train=False)
    own = f"numpy {version('numpy')}"
    with pytest.raises(RuntimeError, match=f"^it runs {own}, and the dispatcher runs numpy 1.0$"):
        check_worker(BUILD.replace(own, "numpy 1.0"), train=False)


def test_a_build_depends_on_the_source_code_and_not_on_its_place(tmp_path):
    def build(folder):
        command = [sys.executable, "-c", "from resweep_workers.messages import BUILD; print(BUILD)"]
        return subprocess.check_output(command, cwd=folder, text=True)

    caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(resweep_core.__file__).parent, tmp_path / "a/resweep_core", ignore=caches)
    before = build(tmp_path / "a")
    moved = (tmp_path / "a").rename(tmp_path / "b")
    assert build(moved) == before
    with (moved / "resweep_core/data/table.py").open("a") as file:
        file.write("# changed\n")
    [differing] = set(build(moved).split(", ")) - set(before.split(", "))
    assert re.fullmatch(r"source code \w{12}", differing)
