import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import insert, text

from resweep.settings import Settings
from resweep.store import tables
from resweep.store.database import StoreError, StoreUnavailableError, now, open_database
from tests.dispatch.sweeps import rows

OPEN_ON_CUE = """
import sys
import resweep.store.schema
from resweep.store.database import open_database
print(flush=True)
input()
open_database(sys.argv[1])
"""


def test_the_migrations_build_the_declared_schema(database):
    with database.read() as connection:
        context = MigrationContext.configure(connection, opts={"compare_type": True})
        assert compare_metadata(context, tables.metadata) == []


def test_processes_may_open_a_new_database_at_the_same_moment(database_url):
    command = [sys.executable, "-c", OPEN_ON_CUE, database_url]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    processes = [subprocess.Popen(command, **pipes) for _ in range(3)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
    for process in processes:
        process.communicate()
    assert [process.returncode for process in processes] == [0, 0, 0]


def test_a_database_from_a_newer_version_is_refused(database, database_url):
    with database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StoreError, match="newer resweep"):
        open_database(database_url)


def test_json_keeps_order_types_and_every_bit(database):
    spec = {"z": 1e20, "a": 0.1 + 0.2, "whole": 2**63 - 1, "real": 1.0, "tiny": 5e-324, "é": None}
    with database.write() as connection:
        connection.execute(insert(tables.sweeps).values(id="a", spec=spec, created_at=now()))
    assert repr(rows(database, tables.sweeps, "a")[0].spec) == repr(spec)


@pytest.mark.parametrize("url", ["nonsense", "mysql://user:secret@host/name", "sqlite://"])
def test_other_urls_are_refused(url):
    with pytest.raises(StoreError, match="must be postgresql"):
        open_database(url)


def test_a_server_that_is_not_there_and_a_file_that_is_no_database(tmp_path):
    with pytest.raises(StoreUnavailableError):
        open_database(f"postgresql:///name?host={tmp_path}")
    (tmp_path / "notes").write_text("no database" * 100)
    with pytest.raises(StoreError, match="cannot be read"):
        open_database(f"sqlite:///{tmp_path}/notes")


def test_the_home_is_private(tmp_path):
    home = tmp_path / "a home?%20"
    database = open_database(Settings(home=home).prepare_database_url())
    assert (home / "resweep.db").stat().st_size > 0
    assert {path.stat().st_mode & 0o077 for path in [home, *home.iterdir()]} == {0}
    database.close()
