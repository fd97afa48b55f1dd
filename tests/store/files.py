"""What a database keeps on the disk."""

from pathlib import Path


def stored_bytes(database):
    """SQLite's file with its log, or the files of PostgreSQL's tables."""
    if database.is_sqlite:
        path = Path(database.engine.url.database)
        return b"".join(each.read_bytes() for each in path.parent.glob(f"{path.name}*"))
    with database.autocommit() as connection:
        connection.exec_driver_sql("CHECKPOINT")
        folder = connection.exec_driver_sql(
            "SELECT current_setting('data_directory') || '/base/' || oid FROM pg_database"
            " WHERE datname = current_database()"
        ).scalar()
    return b"".join(each.read_bytes() for each in Path(folder).iterdir())
