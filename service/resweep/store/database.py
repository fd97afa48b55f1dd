"""Connections, transactions and the clock: all that differs between SQLite and PostgreSQL."""

import errno
import json
import logging
import os
import re
import sqlite3
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pydantic_core
from sqlalchemy import (
    URL,
    Connection,
    Double,
    Engine,
    Table,
    Text,
    create_engine,
    event,
    exc,
    make_url,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from resweep.store.errors import DiskFullError, StoreError, StoreUnavailableError
from resweep.store.hosts import KEEPS_CLAIMS, Claim
from resweep.store.schema import prepare_schema

logger = logging.getLogger(__name__)

_WAIT_SECONDS = 60
_CHECKPOINT_SECONDS = 1
_OLDEST_SQLITE = (3, 35)  # For RETURNING.
# SQLSTATE classes: connection, rollback, resources, lock timeout, shutdown and system errors.
_TRANSIENT_STATES = ("08", "40", "53", "55P03", "57", "58")
_DISK_FULL_STATE = "53100"
# A frozen process must not keep a sweep's row locked.
_IDLE_TIMEOUT = f"idle_in_transaction_session_timeout = '{_WAIT_SECONDS}s'"
# The connection that was used last comes first, since only its page cache is still valid.
_POOL = {"pool_size": 8, "max_overflow": 16, "pool_timeout": _WAIT_SECONDS, "pool_use_lifo": True}


class now(FunctionElement[float]):  # noqa: N801  Reads as the SQL function that it is.
    """The database's clock, in seconds since the epoch. It is the one that all machines share."""

    type = Double()
    inherit_cache = True


@compiles(now, "sqlite")
def _now_on_sqlite(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(now, "postgresql")
def _now_on_postgresql(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


def json_text(value: object) -> str:
    return pydantic_core.to_json(value, inf_nan_mode="null").decode()


class by_code_point(FunctionElement[str]):  # noqa: N801
    """Text that compares as in Python, whatever the language of the database."""

    type = Text()
    inherit_cache = True


@compiles(by_code_point)
def _by_code_point(element: by_code_point, compiler: Any, **options: Any) -> str:
    collation = "BINARY" if compiler.dialect.name == "sqlite" else '"C"'
    return f"(({compiler.process(element.clauses, **options)}) COLLATE {collation})"


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """Return an insert that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


class Database:
    """A pool of connections, safe to share between threads. Open it with `open_database`."""

    def __init__(self, url: str) -> None:
        parsed = _parse(url)
        self.is_sqlite = parsed.get_backend_name() == "sqlite"
        try:
            self.engine = _sqlite_engine(parsed) if self.is_sqlite else _postgresql_engine(parsed)
        except (exc.ArgumentError, ValueError) as error:
            raise StoreError(f"the database URL is not valid: {_first_line(error)}") from error
        # SQLite polls for its write lock, which can starve a thread. This lock queues them.
        self._write_lock: AbstractContextManager[Any] = (
            threading.Lock() if self.is_sqlite else nullcontext()
        )
        self._is_closed = False
        self._claim: Claim | None = None
        self.path = Path(str(parsed.database)) if self.is_sqlite else None
        """The file of an SQLite database."""

    def claim(self) -> None:
        """Keep other hosts from an SQLite database until `close`, or raise StoreError."""
        if self.path and KEEPS_CLAIMS:
            try:
                self._claim = Claim(self.path)
            except OSError as error:
                if _has_no_room(self.path.parent):
                    raise DiskFullError from error
                raise StoreError(f"cannot use {self.path}: {error.strerror}") from error

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Give a consistent snapshot that blocks no writer."""
        with self._connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Give one transaction. To change a sweep's rows, lock its row in `sweeps` first."""
        with self._write_lock, self._connect() as connection, connection.begin():
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif connection.info["is_pooled"]:
                connection.exec_driver_sql(f"SET LOCAL {_IDLE_TIMEOUT}")
            yield connection

    @contextmanager
    def autocommit(self) -> Iterator[Connection]:
        """Give a connection for the statements that cannot run in a transaction."""
        with self._write_lock, self._connect() as connection:
            if not self.is_sqlite:
                connection.execution_options(isolation_level="AUTOCOMMIT")
            yield connection

    def close(self) -> None:
        """Close the pool permanently. An SQLite database is then a single file, safe to copy."""
        with self._write_lock:
            try:
                if self.is_sqlite:
                    with self._connect() as connection:
                        checkpoint(connection, _CHECKPOINT_SECONDS)
            except StoreError as error:
                # Nothing is lost: the log stays beside the file until the next checkpoint.
                log = Path(f"{self.engine.url.database}-wal")
                if not self._is_closed and log.exists() and log.stat().st_size:
                    logger.warning("Keep %s with the database, since %s", log, error)
            finally:
                self._is_closed = True
                self.engine.dispose()
                if self._claim:
                    self._claim.release()

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        """Give a connection whose driver errors are raised as the store's own."""
        if self._is_closed:
            raise StoreUnavailableError("the database is closed")
        try:
            with self.engine.connect() as connection:
                yield connection
        except exc.DBAPIError as error:
            cause = _first_line(error.orig)
            if self._is_disk_full(error):
                raise DiskFullError from error
            if _is_outage(error):
                raise StoreUnavailableError(f"the database is unavailable: {cause}") from error
            if isinstance(error, exc.OperationalError):
                raise StoreError(f"the database refuses a statement: {cause}") from error
            if type(error.orig) is sqlite3.DatabaseError:
                raise StoreError(f"the database cannot be read: {error.orig}") from error
            raise
        except exc.TimeoutError as error:
            raise StoreUnavailableError("the database is unavailable: too many requests") from error

    def _is_disk_full(self, error: exc.DBAPIError) -> bool:
        name = getattr(error.orig, "sqlite_errorname", "")
        if name.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN")):
            # SQLite hides the system's reason when it cannot make its side files.
            return _has_no_room(Path(str(self.engine.url.database)).parent)
        return name == "SQLITE_FULL" or getattr(error.orig, "sqlstate", None) == _DISK_FULL_STATE


def open_database(url: str) -> Database:
    """Connect, and bring the schema up to date. Any number of processes may do so at once."""
    database = Database(url)
    database.claim()
    try:
        with database.write() as connection:
            prepare_schema(connection)
    except BaseException as error:
        database.close()
        if not isinstance(error, exc.DBAPIError):
            raise
        is_denied = getattr(error.orig, "sqlstate", None) == "42501"
        advice = "; the role must own the database" if is_denied else ""
        cause = _first_line(error.orig)
        raise StoreError(f"the database cannot be used: {cause}{advice}") from error
    return database


def wait_for_server(url: str | None) -> None:
    """Return once the URL's PostgreSQL server, if it names one, is up.

    Raises StoreError for a bad URL or a missing driver. What the server itself refuses is left
    to `open_database`.
    """
    if url is None or (engine := Database(url).engine).dialect.name == "sqlite":
        return
    from psycopg import Error, conninfo, pq

    with suppress(Error):
        options = dict(engine.dialect.create_connect_args(engine.url)[1])
        options["context"] = None
        address, is_logged = conninfo.make_conninfo(**options).encode(), False
        while pq.PGconn.ping(address) in (pq.Ping.NO_RESPONSE, pq.Ping.REJECT):
            if not is_logged:
                logger.warning("Waiting for PostgreSQL at %s", engine.url.set(query={}))
            is_logged = True
            time.sleep(1)


def _has_no_room(folder: Path) -> bool:
    """Try a small write, since the free space of a disk says nothing of a user's quota."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(64 << 10))
    except OSError as error:
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return False


def _is_outage(error: exc.DBAPIError) -> bool:
    """Tell transient errors from statements that can never succeed: both are OperationalError."""
    if error.connection_invalidated or not isinstance(error, exc.OperationalError):
        return error.connection_invalidated
    if isinstance(error.orig, sqlite3.Error):
        return not getattr(error.orig, "sqlite_errorname", "SQLITE_ERROR").startswith(
            "SQLITE_ERROR"
        )
    state: str | None = getattr(error.orig, "sqlstate", None)
    return state.startswith(_TRANSIENT_STATES) if state else error.statement is None


def _first_line(error: BaseException | None) -> str:
    return str(error).strip().partition("\n")[0]


def _parse(url: str) -> URL:
    if re.match(r"postgres[^:]*://[^:/]*:.*@.*@", url):
        raise StoreError("write an @ in the database's password as %40, or set PGPASSWORD")
    try:
        parsed = make_url(url)
    except (exc.ArgumentError, ValueError):
        parsed = URL.create("unknown")
    if parsed.get_backend_name() in ("postgres", "postgresql"):
        return parsed.set(drivername="postgresql+psycopg")
    if parsed.get_backend_name() == "sqlite" and parsed.database not in (None, "", ":memory:"):
        # SQLAlchemy decodes the percent escapes of a path only from 2.1 on.
        path = unquote(url.partition(":///")[2].partition("?")[0])
        return parsed.set(drivername="sqlite", database=path)
    raise StoreError("the database URL must be postgresql://USER@HOST/NAME or sqlite:///PATH")


def _engine(url: URL, **options: Any) -> Engine:
    return create_engine(
        url,
        json_serializer=json_text,
        json_deserializer=json.loads,
        hide_parameters=True,
        **_POOL,
        **options,
    )


def _sqlite_engine(url: URL) -> Engine:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise StoreError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and resweep needs 3.35 or later: "
            "use a Python from uv or conda, or PostgreSQL"
        )
    # With no isolation level the driver begins no transactions, and leaves that to `Database`.
    engine = _engine(url, connect_args={"timeout": _WAIT_SECONDS, "isolation_level": None})

    @event.listens_for(engine, "do_connect", once=True)
    def create_private_file(*_: object) -> None:
        # The side files copy this mode. SQLite reports whatever keeps the file from being made.
        with suppress(OSError):
            Path(os.path.realpath(str(url.database))).touch(mode=0o600, exist_ok=False)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        _enter_wal_mode(connection)
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA foreign_keys = ON")
        # Deleting must work on a disk that is nearly full. `erasure` removes what is left.
        connection.execute("PRAGMA secure_delete = OFF")
        connection.execute("PRAGMA cache_size = -32768")
        # At the default of 4 MB, every large commit would write its pages twice.
        connection.execute("PRAGMA wal_autocheckpoint = 10000")
        connection.execute("PRAGMA journal_size_limit = 67108864")

    return engine


def checkpoint(connection: Connection, seconds: float) -> bool:
    """Move the write-ahead log into the database file, empty it, and say whether that worked.

    SQLite does this itself only when the last connection closes, and if two processes close at
    once, neither may count as the last. A process that blocks the checkpoint for long is still
    running, and makes its own checkpoint when it stops.
    """
    connection.exec_driver_sql("PRAGMA busy_timeout = 0")
    deadline = time.monotonic() + seconds
    try:
        while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.01)
        return True
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * _WAIT_SECONDS}")


def _enter_wal_mode(connection: sqlite3.Connection) -> None:
    """Enable WAL with retries, since SQLite ignores its timeout when processes race to do so."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return


def _postgresql_engine(url: URL) -> Engine:
    # Make a broken connection raise an error. By default it would block for many minutes.
    timeouts = {
        "connect_timeout": "10",
        "keepalives_idle": "5",
        "keepalives_interval": "2",
        "tcp_user_timeout": "15000",
    }
    query = {**timeouts, **url.query, "client_encoding": "utf8"}
    try:
        engine = _engine(url.set(query=query), pool_pre_ping=True)
    except ImportError as error:
        raise StoreError(
            f'PostgreSQL needs a driver ({_first_line(error)}): pip install "resweep[cluster]"'
        ) from error

    @event.listens_for(engine, "connect")
    def configure(connection: Any, record: Any) -> None:
        # A pooler such as PgBouncer announces a process id of its own making. Each transaction
        # may then reach another server connection, so no setting or prepared statement is kept.
        [server_pid] = connection.execute("SELECT pg_backend_pid()", prepare=False).fetchone()
        record.info["is_pooled"] = server_pid != connection.info.backend_pid
        if record.info["is_pooled"]:
            connection.prepare_threshold = None
        else:
            connection.execute(f"SET {_IDLE_TIMEOUT}")
            # Keepalives free the locks of a machine that has lost power or network sooner.
            connection.execute(
                "SET tcp_keepalives_idle = 4; SET tcp_keepalives_interval = 2;"
                "SET tcp_keepalives_count = 3; SET tcp_user_timeout = 10000"
            )
        connection.commit()

    @event.listens_for(engine, "do_execute")
    def choose_format(cursor: Any, _statement: str, _parameters: object, context: Any) -> None:
        # Bytes come four times as fast in the binary format as in hex.
        if context.execution_options.get("binary"):
            cursor.format = 1

    return engine
