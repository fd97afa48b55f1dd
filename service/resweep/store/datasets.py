"""Uploaded series, each stored once."""

from typing import Any

from sqlalchemy import select

from resweep.results import Dataset
from resweep.store.database import Database, now, upsert
from resweep.store.errors import MissingError
from resweep.store.tables import datasets
from resweep_core.data.table import Table


def store_dataset(database: Database, table: Table) -> Dataset:
    try:
        return read_dataset(database, table.id)
    except MissingError:
        description, content = table.describe(), table.to_bytes()
    with database.write() as connection:
        row = {"id": table.id, "description": description, "content": content, "created_at": now()}
        connection.execute(upsert(connection, datasets).values(row).on_conflict_do_nothing())
    return Dataset(id=table.id, **description)


def read_dataset(database: Database, dataset_id: str) -> Dataset:
    """Raises MissingError."""
    return Dataset(id=dataset_id, **_read(database, dataset_id, "description"))


def load_table(database: Database, dataset_id: str) -> Table:
    """Raises MissingError."""
    return Table.from_bytes(_read(database, dataset_id, "content"))


def _read(database: Database, dataset_id: str, column: str) -> Any:
    query = select(datasets.c[column]).where(datasets.c.id == dataset_id)
    with database.read() as connection:
        if "\0" in dataset_id or (value := connection.scalar(query)) is None:
            raise MissingError(f"there is no dataset {dataset_id!r}")
    return value
