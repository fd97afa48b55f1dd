import os
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import quote

import pytest
from alembic.migration import MigrationContext
from sqlalchemy import insert, inspect, select, text

from resweep.settings import Settings
from resweep.store import pieces, schema, tables
from resweep.store.database import Database, now, open_database, wait_for_server
from resweep.store.datasets import load_table, store_dataset
from resweep.store.errors import StoreError, StoreUnavailableError
from resweep_core.io.reading import read_table
from tests.cli.commands import resweep
from tests.dispatch.serving import wait_for
from tests.dispatch.sweeps import rows
from tests.store.together import run_together

OPEN_ON_CUE = """
import sys
from resweep.store.database import open_database
print(flush=True)
input()
open_database(sys.argv[1])
"""


def layout(database):
    """Every table's columns, keys and indexes, with their names."""
    with database.read() as connection:
        found = inspect(connection)
        return {
            table: (
                sorted(repr(column) for column in found.get_columns(table)),
                found.get_pk_constraint(table),
                found.get_foreign_keys(table),
                found.get_unique_constraints(table),
                found.get_indexes(table),
            )
            for table in found.get_table_names()
        }


def test_the_migrations_build_what_a_new_database_gets(database_url):
    with closing(open_database(database_url)) as database:
        created = layout(database)
        with database.write() as connection:
            tables.metadata.drop_all(connection)
            connection.execute(text("DROP TABLE alembic_version"))
            schema.migrate(connection, "head")
            assert MigrationContext.configure(connection).get_current_revision() == schema.REVISION
        assert layout(database) == created


def test_alembic_is_not_imported_for_a_new_or_current_database(tmp_path):
    for _ in range(2):
        timed = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
        imported = resweep("list", "--home", tmp_path, env=timed).stderr
        assert "sqlalchemy" in imported
        assert "alembic" not in imported


def test_processes_may_open_a_new_database_at_the_same_moment(database_url):
    run_together(OPEN_ON_CUE, database_url, 3)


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
    pytest.importorskip("psycopg")
    with pytest.raises(StoreUnavailableError):
        open_database(f"postgresql:///name?host={tmp_path}")
    (tmp_path / "notes").write_text("no database" * 100)
    with pytest.raises(StoreError, match="cannot be read"):
        open_database(f"sqlite:///{tmp_path}/notes")


@pytest.mark.parametrize(
    ("setup", "edit", "cause"),
    [
        ("CREATE ROLE {0} LOGIN", ("resweep@", "{0}@"), "must own the database"),
        ("ALTER DATABASE {0} SET default_transaction_read_only = on", ("", ""), "read-only"),
        ("SELECT 1", ("?", "?colour=red&"), 'option "colour"'),
        ("SELECT 1", ("?", "?port=x&"), "URL is not valid"),
        (
            "CREATE DATABASE {0}a ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0",
            ("?", "a?"),
            "encoding is SQL_ASCII",
        ),
    ],
)
def test_a_mistake_in_setting_up_postgresql_is_named(postgresql, setup, edit, cause):
    url = postgresql.new_database()
    import psycopg  # Not at the top: the tests on SQLite also run without resweep[cluster].

    with psycopg.connect(url, autocommit=True) as connection:
        name = connection.info.dbname
        connection.execute(setup.format(name))
        connection.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC")  # As since version 15.
    url = url.replace(edit[0], edit[1].format(name))

    def start():
        wait_for_server(url)
        open_database(url)

    with pytest.raises(StoreError, match=cause):
        start()


@pytest.mark.parametrize("call", [open_database, wait_for_server])
def test_a_missing_driver_is_named_with_its_remedy(call, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(StoreError, match=r'pip install "resweep\[cluster\]"'):
        call(f"postgresql:///name?host={tmp_path}")


@pytest.mark.parametrize("path", [r"C:\Users\a b\resweep.db", "C:/a@b/resweep.db", r"\\host\a.db"])
def test_a_windows_path_reaches_the_driver_unchanged(path):
    for written in (path, quote(path)):
        assert Database(f"sqlite:///{written}").engine.url.database == path


def test_an_at_sign_in_a_password_is_named_and_nothing_of_it_is_shown(tmp_path):
    with pytest.raises(StoreError, match="%40") as raised:
        open_database(f"postgresql://user:top@secret@/name?host={tmp_path}")
    assert "secret" not in str(raised.value)


def test_sqlite_is_opened_by_pythons_own_driver_unless_that_is_too_old(tmp_path, monkeypatch):
    open_database(f"sqlite+aiosqlite:///{tmp_path}/resweep.db").close()
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(StoreError, match=r"needs 3\.35"):
        open_database(f"sqlite:///{tmp_path}/resweep.db")


def test_a_server_that_is_down_is_waited_for(postgresql, caplog):
    pytest.importorskip("psycopg")
    url = postgresql.new_database()
    postgresql.stop()
    with ThreadPoolExecutor(1) as pool:
        try:
            waiting = pool.submit(wait_for_server, url)
            wait_for(lambda: "Waiting for PostgreSQL" in caplog.text, 20)
            assert not waiting.done()
        finally:
            postgresql.start()
    waiting.result()


@pytest.mark.parametrize("count", [3000, 70_000])
def test_a_statement_past_a_limit_is_no_outage(database, count):
    statement = text("SELECT " + ", ".join(f":v{i}" for i in range(count)))
    with pytest.raises(StoreError, match="refuses a statement"), database.read() as connection:
        connection.execute(statement, {f"v{i}": i for i in range(count)})


def test_a_file_is_stored_in_pieces(database, monkeypatch):
    monkeypatch.setattr(pieces, "_PIECE_BYTES", 70)
    table = read_table(b"0\n2.5\n-1\n")
    assert load_table(database, store_dataset(database, table).id).to_bytes() == table.to_bytes()
    with database.read() as connection:
        assert max(map(len, connection.scalars(select(tables.dataset_contents.c.content)))) == 70


def test_a_file_that_a_url_names_is_private(tmp_path):
    with closing(open_database(f"sqlite:///{tmp_path}/own.db")):
        assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


def test_the_home_is_private(tmp_path):
    home = tmp_path / "a home?%20"
    database = open_database(Settings(home=home).prepare_database_url())
    assert (home / "resweep.db").stat().st_size > 0
    assert {path.stat().st_mode & 0o077 for path in [home, *home.iterdir()]} == {0}
    database.close()
