"""Connections, transactions and the clock: all that differs between SQLite and PostgreSQL."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import pydantic_core
from sqlalchemy import URL, Connection, Double, Engine, Table, create_engine, event, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

_WAIT_SECONDS = 60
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
        self.engine = _sqlite_engine(parsed) if self._is_sqlite else _postgresql_engine(parsed)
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
    except BaseException:
        database.close()
        raise
    return database


@contextmanager
def _translating_errors() -> Iterator[None]:
    try:
        yield
    except exc.DBAPIError as error:
        if isinstance(error, exc.OperationalError) or error.connection_invalidated:
            cause = str(error.orig).strip().partition("\n")[0]
            raise StoreUnavailableError(f"the database is unavailable: {cause}") from error
        if type(error.orig) is sqlite3.DatabaseError:
            raise StoreError(f"the database cannot be read: {error.orig}") from error
        raise
    except exc.TimeoutError as error:
        raise StoreUnavailableError("the database is unavailable: too many requests") from error


def _parse(url: str) -> URL:
    try:
        parsed = make_url(url)
    except (exc.ArgumentError, ValueError):
        parsed = URL.create("unknown")
    if parsed.get_backend_name() in ("postgres", "postgresql"):
        return parsed.set(drivername="postgresql+psycopg")
    if parsed.get_backend_name() == "sqlite" and parsed.database not in (None, "", ":memory:"):
        return parsed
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
    # With no isolation level the driver begins no transactions, and leaves that to `Database`.
    engine = _engine(url, connect_args={"timeout": _WAIT_SECONDS, "isolation_level": None})

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        _enter_wal_mode(connection)
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA cache_size = -32768")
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
    engine = _engine(url.set(query={**patience, **url.query}), pool_pre_ping=True)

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
