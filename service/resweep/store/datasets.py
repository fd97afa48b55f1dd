"""Store, list, read and delete uploaded datasets. Equal content is stored once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any
from zipfile import BadZipFile

from sqlalchemy import Connection, delete, func, select

from resweep.results import Dataset, Page, StoredDataset
from resweep.store.database import Database, now, upsert
from resweep.store.erasure import erasing
from resweep.store.errors import MissingError, StateError
from resweep.store.paging import Ordering, Window, read_page
from resweep.store.pieces import read_pieces, write_pieces
from resweep.store.tables import dataset_contents, datasets, sweeps
from resweep_core.errors import InputError
from resweep_core.io.description import describe
from resweep_core.io.table import Table
from resweep_core.wording import listed


def store_dataset(database: Database, table: Table, name: str | None = None) -> Dataset:
    """Store the table, unless it is stored already. A damaged copy of it is replaced."""
    description, content = describe(table), table.to_bytes()
    row = {"id": table.id, "name": name, "description": description, "created_at": now()}
    with database.write() as connection:
        insert = upsert(connection, datasets).values(row)
        connection.execute(
            insert.on_conflict_do_update(
                index_elements=[datasets.c.id], set_={"description": insert.excluded.description}
            )
        )
        if read_pieces(connection, dataset_contents, dataset_id=table.id) != content:
            write_pieces(connection, dataset_contents, content, dataset_id=table.id)
    return Dataset(id=table.id, **description)


def has_dataset(database: Database, dataset_id: str) -> bool:
    with database.read() as connection:
        return bool(connection.scalar(select(datasets.c.id).where(datasets.c.id == dataset_id)))


def read_dataset(database: Database, dataset_id: str) -> Dataset:
    """Return what was read from an upload. Raises MissingError."""
    with database.read() as connection:
        return Dataset(id=dataset_id, **_find(connection, dataset_id))


def load_table(database: Database, dataset_id: str) -> Table:
    """Return the content of an upload. Raises MissingError, or InputError if it is damaged."""
    with database.read() as connection:
        _find(connection, dataset_id)
        content = read_pieces(connection, dataset_contents, dataset_id=dataset_id)
    try:
        return Table.from_bytes(content)
    except (BadZipFile, EOFError, KeyError, NotImplementedError, ValueError) as error:
        message = f"the stored copy of dataset {dataset_id} is damaged; upload its file again"
        raise InputError(message) from error


def list_datasets(database: Database, window: Window) -> Page[StoredDataset]:
    size = select(func.coalesce(func.sum(func.length(dataset_contents.c.content)), 0))
    size = size.where(dataset_contents.c.dataset_id == datasets.c.id)
    query = select(datasets, size.label("size_bytes"))
    newest_first = Ordering([datasets.c.created_at, datasets.c.id], descending=True)
    with database.read() as connection:
        rows, cursor = read_page(connection, query, newest_first, window)
        users = _sweeps_by_dataset(connection)
    items = [StoredDataset(**row.description | row._asdict(), sweeps=users[row.id]) for row in rows]
    return Page[StoredDataset](items=items, next=cursor)


def delete_dataset(database: Database, dataset_id: str) -> None:
    """Raises MissingError, or StateError while a stored sweep names the dataset."""
    with erasing(database, datasets, dataset_contents) as connection:
        lock_datasets(connection, [dataset_id])
        if users := _sweeps_by_dataset(connection)[dataset_id]:
            named = f"sweep{'s' * (len(users) > 1)} {listed(users, len(users), 20)}"
            raise StateError(f"dataset {dataset_id} is in use: first delete {named}")
        connection.execute(delete(datasets).where(datasets.c.id == dataset_id))


def lock_datasets(connection: Connection, dataset_ids: Iterable[str]) -> None:
    """Keep others from deleting these until the transaction ends. Raises MissingError."""
    for dataset_id in sorted(dataset_ids):
        _find(connection, dataset_id, lock=True)


def _sweeps_by_dataset(connection: Connection) -> defaultdict[str, list[str]]:
    users = defaultdict[str, list[str]](list)
    oldest_first = (
        select(sweeps.c.id, sweeps.c.spec)
        .where(sweeps.c.comparison_id.is_(None))
        .order_by(sweeps.c.created_at)
    )
    for sweep_id, spec in connection.execute(oldest_first):
        for dataset_id in set(named_datasets(spec)):
            users[dataset_id].append(sweep_id)
    return users


def named_datasets(node: Any, is_under_dataset: bool = False) -> Iterator[str]:
    """Find the ids in a stored spec without parsing it, which would need its plugins."""
    if isinstance(node, dict):
        for key, value in node.items():
            yield from named_datasets(value, is_under_dataset or key.endswith("dataset"))
    elif isinstance(node, list):
        for value in node:
            yield from named_datasets(value, is_under_dataset)
    elif is_under_dataset and isinstance(node, str):
        yield node


def _find(connection: Connection, dataset_id: str, *, lock: bool = False) -> Any:
    """Return the dataset's description. Raises MissingError."""
    query = select(datasets.c.description).where(datasets.c.id == dataset_id)
    query = query.with_for_update() if lock else query
    if "\0" in dataset_id or (description := connection.scalar(query)) is None:
        raise MissingError(f"there is no dataset {dataset_id!r}")
    return description
