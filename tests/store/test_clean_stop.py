"""After a clean stop, the SQLite database is one whole file."""

import json
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from resweep.store.database import open_database
from resweep.store.errors import StoreUnavailableError
from resweep.store.submission import submit
from tests.api.stored import SPEC
from tests.cli.commands import RESWEEP, resweep
from tests.dispatch.serving import wait_for
from tests.store.together import run_together

WRITE_THEN_CLOSE_ON_CUE = """
import os, sys
from resweep.store.database import open_database
database = open_database(sys.argv[1])
with database.write() as connection:
    connection.exec_driver_sql("INSERT INTO sweeps (id, spec, created_at) VALUES (random(), 0, 0)")
print(flush=True)
input()
database.close()
os._exit(0)
"""


def statuses(path):
    with closing(sqlite3.connect(path)) as connection:
        return [status for (status,) in connection.execute("SELECT status FROM sweeps")]


def statuses_in_a_copy(home):
    """What the main file holds on its own. A log with content would spoil a restored backup."""
    log = home / "resweep.db-wal"
    assert not log.exists() or log.stat().st_size == 0
    return statuses(shutil.copy(home / "resweep.db", home / "copy.db"))


def test_a_copy_has_every_run_and_a_restored_copy_is_what_opens(tmp_path):
    with closing(open_database(f"sqlite:///{tmp_path}/resweep.db")):
        pass
    shutil.copy(tmp_path / "resweep.db", tmp_path / "backup.db")
    (tmp_path / "spec.json").write_text(json.dumps(SPEC))
    resweep("run", tmp_path / "spec.json", "--home", tmp_path, "--cpus", 1)
    assert statuses_in_a_copy(tmp_path) == ["succeeded"]
    shutil.copy(tmp_path / "backup.db", tmp_path / "resweep.db")
    assert json.loads(resweep("list", "--home", tmp_path, "--json").stdout) == []


@pytest.mark.parametrize(
    ("command", "stop"),
    [(["serve", "--port", "0"], signal.SIGTERM), (["dispatcher"], signal.SIGINT)],
    ids=["serve", "dispatcher"],
)
def test_a_service_that_is_stopped_leaves_one_file(tmp_path, command, stop):
    with closing(open_database(f"sqlite:///{tmp_path}/resweep.db")) as database:
        submit(database, SPEC)
    with subprocess.Popen([*RESWEEP, *command, "--home", tmp_path, "--cpus", "1"]) as process:
        try:
            wait_for(lambda: statuses(tmp_path / "resweep.db") == ["succeeded"])
        finally:
            process.send_signal(stop)
    assert statuses_in_a_copy(tmp_path) == ["succeeded"]


def test_processes_that_stop_at_once_leave_one_file(tmp_path):
    url = f"sqlite:///{tmp_path}/resweep.db"
    # With this one open, none of the others is the last to close.
    with closing(open_database(url)):
        run_together(WRITE_THEN_CLOSE_ON_CUE, url, 2)
        assert statuses_in_a_copy(tmp_path) == ["queued", "queued"]


def test_a_late_thread_cannot_write_after_the_close(tmp_path):
    database = open_database(f"sqlite:///{tmp_path}/resweep.db")
    database.close()
    with pytest.raises(StoreUnavailableError, match="closed"):
        submit(database, SPEC)
    database.close()
    assert [path.name for path in tmp_path.iterdir()] == ["resweep.db"]
