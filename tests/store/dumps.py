"""Loading the SQLite dump of a released version into a database of either kind."""

import sqlite3
from contextlib import closing

from sqlalchemy import MetaData, create_engine, insert, select

from resweep.store import schema
from resweep.store.database import Database


def restore(folder, database_url):
    """Give the database the dump's rows, at the dump's revision."""
    dump, old = sqlite3.connect(":memory:"), MetaData()
    dump.executescript((folder / "database.sql").read_text())
    [revision] = dump.execute("SELECT version_num FROM alembic_version").fetchone()
    with (
        closing(dump),
        create_engine("sqlite://", creator=lambda: dump).connect() as source,
        closing(Database(database_url)) as database,
        database.write() as connection,
    ):
        schema.migrate(connection, revision)
        old.reflect(connection, only=lambda name, _: name != "alembic_version")
        for each in old.sorted_tables:
            for row in source.execute(select(each)):
                given = {name: value for name, value in row._asdict().items() if value is not None}
                connection.execute(insert(each).values(given))
    return database_url
