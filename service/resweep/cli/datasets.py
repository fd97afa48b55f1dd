"""The command that lists and deletes uploaded datasets."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from resweep.cli.options import ExistingHome, Json, Server

if TYPE_CHECKING:
    from resweep.results import StoredDataset


def datasets(
    delete: Annotated[
        list[str] | None, Option(metavar="ID", help="Remove this one. Repeatable.")
    ] = None,
    home: ExistingHome = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """List the stored copies of your data files, or delete them."""
    from resweep.cli.terminal import print_json, print_table, say, tell
    from resweep.client.connection import connect

    with connect(server, home=home) as client:
        for dataset_id in delete or ():
            client.delete_dataset(dataset_id)
            (tell if json else say)(f"Dataset {dataset_id} is deleted.")
        found = list(client.datasets())
    if json:
        print_json(found)
    elif found and not delete:
        print_table(("id", "created", "rows", "size", "sweeps", "name"), map(_row, found))
    elif not delete:
        say(f"No datasets at {server}." if server else "No datasets here; a server needs --server.")


def _row(dataset: "StoredDataset") -> tuple[object, ...]:
    from rich.filesize import decimal

    return (
        dataset.id,
        f"{dataset.created_at.astimezone():%Y-%m-%d %H:%M}",
        dataset.rows,
        decimal(dataset.size_bytes),
        " ".join(dataset.sweeps) or None,
        dataset.name,
    )
