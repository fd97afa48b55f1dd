"""Remove deleted rows from the database's files, which gives their space back too."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection, Table

from resweep.store.database import Database, checkpoint
from resweep.store.errors import StoreError, StoreUnavailableError
from resweep.store.tables import candidates, sort_keys, trials
from resweep_core.caching import forget_data

logger = logging.getLogger(__name__)

_READER_SECONDS = 10


@contextmanager
def erasing(database: Database, *tables: Table) -> Iterator[Connection]:
    """Give a transaction that deletes rows, and erase them once it is committed.

    `tables` are those in which the rows hold a user's data, and not only scores.
    """
    with database.write() as connection:
        yield connection
        if database.is_sqlite:
            # This mark is committed with the deletion, so an erasure that fails is not forgotten.
            connection.exec_driver_sql("PRAGMA user_version = 1")
    forget_data()
    _erase(database, tables)


def finish_erasure(database: Database) -> None:
    """Erase what a crash, a full disk or a long reader has left in an SQLite database."""
    if database.is_sqlite:
        with database.read() as connection:
            is_pending = connection.exec_driver_sql("PRAGMA user_version").scalar()
        if is_pending:
            _erase(database, ())


def _erase(database: Database, tables: Sequence[Table]) -> None:
    try:
        with database.autocommit() as connection:
            if database.is_sqlite:
                _rewrite_file(connection)
            else:
                _rewrite_tables(connection, tables)
    except StoreError as error:
        logger.warning("What was deleted is not yet erased from the database's files: %s", error)


def _rewrite_file(connection: Connection) -> None:
    """`secure_delete` is not enough: it misses the copies that rows leave when pages split."""
    try:
        connection.exec_driver_sql("VACUUM")
    finally:
        is_whole = checkpoint(connection, _READER_SECONDS)
    if not is_whole:
        raise StoreUnavailableError("another program is reading it")
    connection.exec_driver_sql("PRAGMA user_version = 0")


def _rewrite_tables(connection: Connection, tables: Sequence[Table]) -> None:
    """Scores are only marked for reuse, since rewriting them would stop every running sweep."""
    connection.exec_driver_sql(
        f"VACUUM (SKIP_LOCKED) {candidates.name}, {trials.name}, {sort_keys.name}"
    )
    # Every query queues behind this lock, so it must not itself wait for a backup to end.
    names = ", ".join(table.name for table in tables)
    if connection.info["is_pooled"]:  # A setting would stay on a connection that others use.
        connection.exec_driver_sql(f"VACUUM (FULL, SKIP_LOCKED) {names}")
        return
    connection.exec_driver_sql("SET lock_timeout = '2s'")
    try:
        connection.exec_driver_sql(f"VACUUM FULL {names}")
    finally:
        connection.exec_driver_sql("RESET lock_timeout")
