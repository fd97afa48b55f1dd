"""Commands on a file system that is really full."""

import shutil
import subprocess
from contextlib import closing

import pytest

from resweep.settings import Settings
from resweep.store.database import open_database
from tests.api.stored import succeeded_sweep
from tests.cli.commands import RESWEEP

# The mount lasts as long as this shell, which copies what is left on it back.
ON_A_FULL_DISK = """
mount -t tmpfs -o size=1m tmpfs disk && cp -a before/. disk || exit 77
cat /dev/zero > disk/filler 2> /dev/null
"$@"; status=$?
rm disk/filler && cp -a disk after && exit $status
"""


def fails_on_a_full_disk(folder, *arguments):
    """Run a command while `disk` holds a copy of `before`, and return what it says."""
    (folder / "disk").mkdir()
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("this user cannot mount a file system")
    command = [*unshare, "sh", "-c", ON_A_FULL_DISK, "sh", *RESWEEP, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert contents(folder / "before").items() <= contents(folder / "after").items()
    return done.stderr


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def sweep_in(home):
    with closing(open_database(Settings(home=home).prepare_database_url())) as database:
        return succeeded_sweep(database)


def test_an_export_keeps_the_earlier_file(tmp_path):
    (tmp_path / "before").mkdir()
    (tmp_path / "before/model.npz").write_bytes(b"the good file")
    export = ("export", sweep_in(tmp_path / "home"), "--home", "home", "-o", "disk/model.npz")
    said = fails_on_a_full_disk(tmp_path, *export)
    assert said == "error: disk/model.npz: No space left on device\n"
    assert list(contents(tmp_path / "after")) == ["model.npz"]


def test_a_home_on_it_is_named_as_full(tmp_path):
    sweep_in(tmp_path / "before")
    said = fails_on_a_full_disk(tmp_path, "list", "--home", "disk")
    assert said == "error: the database's disk is full; free some room and try again\n"
