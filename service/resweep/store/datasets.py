"""Store and read uploaded datasets. Equal content is stored once."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from resweep.results import Dataset
from resweep.store.blobs import read_blob
from resweep.store.database import Database, now, upsert
from resweep.store.errors import MissingError
from resweep.store.tables import datasets
from resweep_core.io.description import describe
from resweep_core.io.table import Table


def store_dataset(database: Database, table: Table) -> Dataset:
    try:
        return read_dataset(database, table.id)
    except MissingError:
        description, content = describe(table), table.to_bytes()
    with database.write() as connection:
        row = {"id": table.id, "description": description, "content": content, "created_at": now()}
        connection.execute(upsert(connection, datasets).values(row).on_conflict_do_nothing())
    return Dataset(id=table.id, **description)


def read_dataset(database: Database, dataset_id: str) -> Dataset:
    """Return what was read from an upload. Raises MissingError."""
    return Dataset(id=dataset_id, **_read(database, dataset_id, _description))


def load_table(database: Database, dataset_id: str) -> Table:
    """Return the content of an upload. Raises MissingError."""
    return Table.from_bytes(_read(database, dataset_id, _content))


def _read(database: Database, dataset_id: str, read: Callable[..., Any]) -> Any:
    with database.read() as connection:
        if "\0" in dataset_id or (value := read(connection, datasets.c.id == dataset_id)) is None:
            raise MissingError(f"there is no dataset {dataset_id!r}")
    return value


def _description(connection: Connection, row: ColumnElement[bool]) -> Any:
    return connection.scalar(select(datasets.c.description).where(row))


def _content(connection: Connection, row: ColumnElement[bool]) -> bytes | None:
    return read_blob(connection, datasets.c.content, row)
