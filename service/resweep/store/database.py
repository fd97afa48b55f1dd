"""Connections, transactions and the clock: all that differs between SQLite and PostgreSQL."""

import json
import logging
import re
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

import pydantic_core
from sqlalchemy import URL, Connection, Double, Engine, Table, create_engine, event, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

logger = logging.getLogger(__name__)

_WAIT_SECONDS = 60
_OLDEST_SQLITE = (3, 35)  # For RETURNING.
# PostgreSQL's codes for: the link, a conflict, resources, a lock, an operator, and the system.
_PASSING_STATES = ("08", "40", "53", "55P03", "57", "58")
_POOL = {"pool_size": 8, "max_overflow": 16, "pool_timeout": _WAIT_SECONDS}


class StoreError(Exception):
    """The database cannot be used as it is set up."""


class StoreUnavailableError(StoreError):
    """The database is down, locked or full. The same call may succeed later."""


class now(FunctionElement[float]):  # noqa: N801  Reads as the SQL function that it is.
    """Seconds since the epoch on the database's clock, the one that all machines share."""

    type = Double()
    inherit_cache = True


@compiles(now, "sqlite")
def _now_on_sqlite(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(now, "postgresql")
def _now_on_postgresql(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An insert that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


class Database:
    """A pool of connections, safe to share between threads. Open it with `open_database`."""

    def __init__(self, url: str) -> None:
        parsed = _parse(url)
        self._is_sqlite = parsed.get_backend_name() == "sqlite"
        try:
            self.engine = _sqlite_engine(parsed) if self._is_sqlite else _postgresql_engine(parsed)
        except (exc.ArgumentError, ValueError) as error:
            raise StoreError(f"the database URL is not valid: {_first_line(error)}") from error
        # SQLite waits for its write lock by polling, which starves threads that could queue.
        self._turn: AbstractContextManager[Any] = (
            threading.Lock() if self._is_sqlite else nullcontext()
        )

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A consistent snapshot that blocks no writer."""
        with _translating_errors(), self.engine.connect() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction. Whatever changes a sweep's rows locks its row in `sweeps` first."""
        with self._turn, _translating_errors(), self.engine.begin() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        self.engine.dispose()


def open_database(url: str) -> Database:
    """Connect, and bring the schema up to date. Any number of processes may do so at once."""
    from resweep.store.schema import upgrade

    database = Database(url)
    try:
        with database.write() as connection:
            upgrade(connection)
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
    """Return once its PostgreSQL, if any, is up. Other faults are left to `open_database`."""
    with suppress(StoreError):
        if url is None or (parsed := _parse(url)).get_backend_name() == "sqlite":
            return
        from psycopg import Error, conninfo, pq

        with suppress(Error):
            options = Database(url).engine.dialect.create_connect_args(parsed)[1]
            options = {"connect_timeout": 10, **options, "context": None}
            address, is_told = conninfo.make_conninfo(**options).encode(), False
            while pq.PGconn.ping(address) in (pq.Ping.NO_RESPONSE, pq.Ping.REJECT):
                if not is_told:
                    logger.warning("Waiting for PostgreSQL at %s", parsed.set(query={}))
                is_told = True
                time.sleep(1)


@contextmanager
def _translating_errors() -> Iterator[None]:
    try:
        yield
    except exc.DBAPIError as error:
        cause = _first_line(error.orig)
        if _is_outage(error):
            raise StoreUnavailableError(f"the database is unavailable: {cause}") from error
        if isinstance(error, exc.OperationalError):
            raise StoreError(f"the database refuses a statement: {cause}") from error
        if type(error.orig) is sqlite3.DatabaseError:
            raise StoreError(f"the database cannot be read: {error.orig}") from error
        raise
    except exc.TimeoutError as error:
        raise StoreUnavailableError("the database is unavailable: too many requests") from error


def _is_outage(error: exc.DBAPIError) -> bool:
    """Both drivers also call it operational when a statement can never succeed."""
    if error.connection_invalidated or not isinstance(error, exc.OperationalError):
        return error.connection_invalidated
    if isinstance(error.orig, sqlite3.Error):
        return not getattr(error.orig, "sqlite_errorname", "SQLITE_ERROR").startswith(
            "SQLITE_ERROR"
        )
    state: str | None = getattr(error.orig, "sqlstate", None)
    return state.startswith(_PASSING_STATES) if state else error.statement is None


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
        return parsed.set(drivername="sqlite")
    raise StoreError("the database URL must be postgresql://USER@HOST/NAME or sqlite:///PATH")


def _engine(url: URL, **options: Any) -> Engine:
    return create_engine(
        url,
        json_serializer=lambda value: pydantic_core.to_json(value, inf_nan_mode="null").decode(),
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

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        _enter_wal_mode(connection)
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA cache_size = -32768")
        # At the default of 4 MB, every large commit would write its pages twice.
        connection.execute("PRAGMA wal_autocheckpoint = 10000")
        connection.execute("PRAGMA journal_size_limit = 67108864")

    return engine


def _enter_wal_mode(connection: sqlite3.Connection) -> None:
    """Processes that race to convert a new file are refused at once, whatever the timeout."""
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
    # A cut link must become an error, where by default it would block for many minutes.
    patience = {
        "connect_timeout": "10",
        "keepalives_idle": "5",
        "keepalives_interval": "2",
        "tcp_user_timeout": "15000",
    }
    query = {**patience, **url.query, "client_encoding": "utf8"}
    engine = _engine(url.set(query=query), pool_pre_ping=True)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # A frozen process must not keep a sweep's row locked.
        connection.execute(f"SET idle_in_transaction_session_timeout = '{_WAIT_SECONDS}s'")
        # Nor a machine that has lost its power or its link, which the server can tell sooner.
        connection.execute(
            "SET tcp_keepalives_idle = 4; SET tcp_keepalives_interval = 2;"
            "SET tcp_keepalives_count = 3; SET tcp_user_timeout = 10000"
        )
        connection.commit()

    return engine
