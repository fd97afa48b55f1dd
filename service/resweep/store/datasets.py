"""Store, list, read and delete uploaded datasets. Equal content is stored once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, func, select

from resweep.results import Dataset, Page, StoredDataset
from resweep.store.blobs import read_blob
from resweep.store.database import Database, now, upsert
from resweep.store.errors import MissingError, StateError
from resweep.store.paging import Ordering, Window, read_page
from resweep.store.tables import datasets, sweeps
from resweep_core.io.description import describe
from resweep_core.io.table import Table
from resweep_core.wording import listed


def store_dataset(database: Database, table: Table, name: str | None = None) -> Dataset:
    try:
        return read_dataset(database, table.id)
    except MissingError:
        description, content = describe(table) | {"name": name}, table.to_bytes()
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


def list_datasets(database: Database, window: Window) -> Page[StoredDataset]:
    size = func.length(datasets.c.content).label("size_bytes")
    query = select(datasets.c.id, datasets.c.description, datasets.c.created_at, size)
    newest_first = Ordering([datasets.c.created_at, datasets.c.id], descending=True)
    with database.read() as connection:
        rows, cursor = read_page(connection, query, newest_first, window)
        users = _sweeps_by_dataset(connection)
    items = [
        StoredDataset(**row._asdict(), **row.description, sweeps=users[row.id]) for row in rows
    ]
    return Page[StoredDataset](items=items, next=cursor)


def delete_dataset(database: Database, dataset_id: str) -> None:
    """Raises MissingError, or StateError while a stored sweep names the dataset."""
    with database.write() as connection:
        lock_datasets(connection, [dataset_id])
        if users := _sweeps_by_dataset(connection)[dataset_id]:
            named = f"sweep{'s' * (len(users) > 1)} {listed(users, len(users), 20)}"
            raise StateError(f"dataset {dataset_id} is in use: first delete {named}")
        connection.execute(delete(datasets).where(datasets.c.id == dataset_id))


def lock_datasets(connection: Connection, dataset_ids: Iterable[str]) -> None:
    """Keep others from deleting these until the transaction ends. Raises MissingError."""
    for dataset_id in sorted(dataset_ids):
        query = select(datasets.c.id).where(datasets.c.id == dataset_id).with_for_update()
        if "\0" in dataset_id or connection.scalar(query) is None:
            raise MissingError(f"there is no dataset {dataset_id!r}")


def _sweeps_by_dataset(connection: Connection) -> defaultdict[str, list[str]]:
    users = defaultdict[str, list[str]](list)
    oldest_first = select(sweeps.c.id, sweeps.c.spec).order_by(sweeps.c.created_at)
    for sweep_id, spec in connection.execute(oldest_first):
        for dataset_id in set(_named_datasets(spec)):
            users[dataset_id].append(sweep_id)
    return users


def _named_datasets(node: Any, is_under_dataset: bool = False) -> Iterator[str]:
    """Find the ids in a stored spec without parsing it, which would need its plugins."""
    if isinstance(node, dict):
        for key, value in node.items():
            yield from _named_datasets(value, is_under_dataset or key.endswith("dataset"))
    elif isinstance(node, list):
        for value in node:
            yield from _named_datasets(value, is_under_dataset)
    elif is_under_dataset and isinstance(node, str):
        yield node


def _read(database: Database, dataset_id: str, read: Callable[..., Any]) -> Any:
    with database.read() as connection:
        if "\0" in dataset_id or (value := read(connection, datasets.c.id == dataset_id)) is None:
            raise MissingError(f"there is no dataset {dataset_id!r}")
    return value


def _description(connection: Connection, row: ColumnElement[bool]) -> Any:
    return connection.scalar(select(datasets.c.description).where(row))


def _content(connection: Connection, row: ColumnElement[bool]) -> bytes | None:
    return read_blob(connection, datasets.c.content, row)
