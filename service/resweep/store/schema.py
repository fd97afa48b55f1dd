"""Create the schema in a new database, or migrate that of an older release."""

from sqlalchemy import Column, Connection, MetaData, String, Table, func, insert, inspect, select

from resweep.store.errors import StoreError
from resweep.store.tables import metadata

REVISION = "0008"
"""The latest migration. It is named here so that most commands need not import Alembic."""

_MIGRATION_LOCK = int.from_bytes(b"resweep")
_versions = Table(
    "alembic_version",
    MetaData(naming_convention={"pk": "%(table_name)s_pkc"}),
    Column("version_num", String(32), primary_key=True),
)


def prepare_schema(connection: Connection) -> None:
    """Create or migrate the schema. Call it in a write transaction, which is SQLite's lock."""
    if connection.dialect.name == "postgresql":
        _check_postgresql(connection)
        connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    if not inspect(connection).has_table(_versions.name):
        metadata.create_all(connection, checkfirst=False)
        _versions.create(connection)
        connection.execute(insert(_versions).values(version_num=REVISION))
    elif connection.scalar(select(_versions)) != REVISION:
        migrate(connection, REVISION)


def migrate(connection: Connection, revision: str) -> None:
    """Apply the migrations up to `revision`, within the caller's transaction."""
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "resweep_migrations:.")
    try:
        command.upgrade(config, revision)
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
