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
