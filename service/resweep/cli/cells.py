"""Print and save the table of a comparison."""

from pathlib import Path
from typing import get_args

from typer import BadParameter

from resweep.cli.terminal import print_table, say, tell
from resweep.client.client import Client
from resweep.results import Sweep
from resweep.views.cell_table import caption, rounded_rows
from resweep.views.names import TableFormat
from resweep.views.wording import written
from resweep_core.files import write_file

_MAX_NOTES = 5


def print_cells(client: Client, sweep: Sweep) -> None:
    cells = client.cells(sweep)
    header, *rows = rounded_rows(sweep, cells)
    say()
    say(f"Cells ({'lower' if sweep.direction == 'min' else 'higher'} is better)", "bold")
    print_table([*header, "id"], ([*row, cell.id] for row, cell in zip(rows, cells, strict=True)))
    if any(cell.estimate for cell in cells):
        say(caption(cells), "dim")
    say("Each cell is a sweep of its own: `show`, `plot` and `export` take its id.", "dim")
    for cell in [cell for cell in cells if cell.note][:_MAX_NOTES]:
        say(f"  Cell {cell.id}: {cell.note}", "yellow")


def print_place_in_comparison(client: Client, sweep: Sweep) -> None:
    """Say which cell a sweep is, since all the cells of a comparison have the same name."""
    for cell in client.cells(sweep.cell_of) if sweep.cell_of else ():
        if cell.id == sweep.id:
            values = ", ".join(f"{path} = {written(each)}" for path, each in cell.labels.items())
            say(f"  Cell of {sweep.cell_of}: {values}")


def save_table(client: Client, sweep_id: str, path: Path, metric: str | None) -> None:
    formats: dict[str, TableFormat] = {f".{each}": each for each in get_args(TableFormat)}
    if not (format := formats.get(path.suffix.lower())):
        raise BadParameter("a table's name must end in .csv, .md or .tex", param_hint="--output")
    write_file(path, client.table(sweep_id, format, metric=metric).encode())
    tell(f"Wrote the table to {path}.")
