"""PostgreSQL behind PgBouncer, where each transaction may get another connection."""

import os
from contextlib import closing

import pytest

from resweep.dispatch.thread import DispatcherThread
from resweep.settings import Settings
from resweep.store.database import open_database, wait_for_server
from resweep.store.submission import submit
from tests.dispatch.sweeps import finish, narma
from tests.store.postgresql import PGBOUNCER

TIMEOUT = "SHOW idle_in_transaction_session_timeout"


def test_a_sweep_gives_the_same_through_transaction_pooling(postgresql):
    if not PGBOUNCER:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("PgBouncer is absent")
    results = []
    with postgresql.pooled(postgresql.new_database()) as pooled:
        for url in (pooled, postgresql.new_database()):
            wait_for_server(url)
            with closing(open_database(url)) as database:
                # Two at once, so that the pooler opens a second connection.
                with database.read() as reading, database.write() as writing:
                    reading.exec_driver_sql("SELECT 1")
                    assert writing.exec_driver_sql(TIMEOUT).scalar() == "1min"
                for _ in range(20):  # The driver would prepare it on the fifth time.
                    with database.write() as connection:
                        assert connection.exec_driver_sql("SELECT 1").scalar() == 1
                id = submit(database, narma(4, steps=500)).id
                dispatcher = DispatcherThread(database, 1, Settings(), {id})
                try:
                    results.append(finish(database, id))
                finally:
                    dispatcher.stop()
    assert results[0] == results[1]
