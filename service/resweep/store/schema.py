"""Apply the migrations that ship with this version."""

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, func, select

from resweep.store.database import StoreError

_MIGRATION_LOCK = int.from_bytes(b"resweep")


def upgrade(connection: Connection) -> None:
    """Migrate within the caller's write transaction, which on SQLite already excludes others."""
    if connection.dialect.name == "postgresql":
        _check_postgresql(connection)
        connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "resweep_migrations:.")
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise StoreError(
            f"the database was written by a newer resweep or by another program ({error}); "
            "upgrade resweep, or use another database"
        ) from error


def _check_postgresql(connection: Connection) -> None:
    if (encoding := connection.scalar(select(func.current_setting("server_encoding")))) != "UTF8":
        raise StoreError(
            f"the database's encoding is {encoding}: "
            "make one with `createdb --encoding UTF8 --template template0`"
        )
    if connection.scalar(select(func.current_setting("transaction_read_only"))) == "on":
        raise StoreError("the database is read-only")
