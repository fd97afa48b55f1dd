"""Commands that read stored sweeps and change their state."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from resweep.cli import options
from resweep.cli.following import Download, follow, save
from resweep.cli.options import ExistingHome, Json, Server, SweepId

if TYPE_CHECKING:
    from resweep.results import Sweep

_BY_SUFFIX: dict[str, Download] = {".csv": "results.csv", ".parquet": "results.parquet"}


def list_sweeps(
    status: Annotated[
        list[str] | None, Option("--status", metavar="STATUS", help="Only these. Repeatable.")
    ] = None,
    limit: Annotated[int, Option(metavar="N", min=1, help="The most to list.")] = 50,
    home: ExistingHome = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """List sweeps, newest first."""
    from resweep.cli.terminal import print_json, print_table, say, tell
    from resweep.client.connection import connect

    with connect(server, home=home) as client:
        found = list(islice(client.sweeps(status or ()), limit + 1))
    if json:
        print_json(found[:limit])
    elif found:
        print_table(("id", "created", "status", "kind", "best", "name"), map(_row, found[:limit]))
    else:
        say(f"No sweeps at {server}." if server else "No sweeps here; a server needs --server.")
    if len(found) > limit:
        tell("There are more: raise --limit.", "dim")


def show(
    sweep_id: SweepId,
    wait: Annotated[bool, Option("--wait", help="Follow it to its end first.")] = False,
    home: ExistingHome = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Show a sweep's state and its results so far."""
    from resweep.cli.report import print_report
    from resweep.cli.terminal import print_json, tell
    from resweep.cli.widening import print_widening
    from resweep.client.connection import connect
    from resweep.client.run import command
    from resweep.results import ENDED

    with connect(server, home=home) as client:
        sweep = client.sweep(sweep_id)
        is_local = sweep.status not in ENDED and not server
        is_stranded = is_local and (
            sweep.progress.is_interrupted or not client.cluster().dispatchers
        )
        if is_stranded or sweep.status == "paused":
            resume = command("resume", sweep.id, server=server, home=home)
            tell(f"Nothing is running this sweep. To go on: {resume}", "yellow")
        if wait and is_stranded:
            raise Exit(1)
        if wait:
            follow(client, sweep, server, home, json, steering=False)
        elif json:
            print_json(client.report(sweep))
        else:
            print_report(client, sweep)
            print_widening(client, sweep, server, home)


def cluster(server: Server = None, home: ExistingHome = None, json: Json = False) -> None:
    """Show the machines that run a server's sweeps."""
    from resweep.cli.terminal import print_json, print_table, say
    from resweep.client.connection import connect
    from resweep_core.wording import counted

    with connect(server, home=home) as client:
        found = client.cluster()
    if json:
        print_json(found)
        return
    say(f"{counted(found.dispatchers, 'dispatcher')}, {counted(found.cpus, 'CPU')} ready.")
    if found.nodes:
        fields = ("host", "address", "status", "cpus", "busy_cpus", "jobs_done", "reason")
        print_table(fields, ([getattr(node, name) for name in fields] for node in found.nodes))


def pause(
    sweep_id: SweepId, home: ExistingHome = None, server: Server = None, json: Json = False
) -> None:
    """Free a sweep's CPUs until it is resumed."""
    from resweep.client.connection import connect

    with connect(server, home=home) as client:
        print_state(client.pause(sweep_id), json)


def cancel(
    sweep_id: SweepId, home: ExistingHome = None, server: Server = None, json: Json = False
) -> None:
    """End a sweep for good. Finished results stay."""
    from resweep.client.connection import connect

    with connect(server, home=home) as client:
        print_state(client.cancel(sweep_id), json)


def delete(sweep_id: SweepId, home: ExistingHome = None, server: Server = None) -> None:
    """Remove a sweep with its results and its model."""
    from resweep.cli.terminal import say, tell
    from resweep.client.connection import connect
    from resweep.client.run import command

    with connect(server, home=home) as client:
        its_own = [each.id for each in client.datasets() if each.sweeps == [sweep_id]]
        client.delete(sweep_id)
    say(f"Sweep {sweep_id} is deleted.")
    for dataset_id in its_own:
        removal = command("datasets", "--delete", dataset_id, server=server, home=home)
        tell(f"A copy of its data is still stored. To delete that too: {removal}", "dim")


def export(
    sweep_id: SweepId,
    output: Annotated[
        Path | None, options.output("A .csv or .parquet file gets the results. [default: ID.npz]")
    ] = None,
    table: Annotated[
        bool, Option("--table", help="A comparison's table. A .md or .tex file implies it.")
    ] = False,
    metric: Annotated[str | None, Option(metavar="NAME", help="For the table.")] = None,
    home: ExistingHome = None,
    server: Server = None,
) -> None:
    """Write a sweep's model, its results or a comparison's table to a file."""
    from resweep.cli.cells import save_table
    from resweep.client.connection import connect

    with connect(server, home=home) as client:
        path = output or Path(f"{client.sweep(sweep_id).id}{'-cells.csv' if table else '.npz'}")
        if table or metric or path.suffix.lower() in (".md", ".tex"):
            save_table(client, sweep_id, path, metric)
        else:
            save(client, sweep_id, path, _BY_SUFFIX.get(path.suffix.lower(), "model"))


def print_state(sweep: "Sweep", json: bool) -> None:
    from resweep.cli.terminal import print_json, say

    if json:
        print_json(sweep)
    else:
        say(f"Sweep {sweep.id} is {sweep.status}.")


def _row(sweep: "Sweep") -> tuple[object, ...]:
    from resweep.client.progress import best_score, status_word

    share = f" {sweep.progress.fraction:.0%}" if sweep.status in ("running", "paused") else ""
    return (
        sweep.id,
        f"{sweep.created_at.astimezone():%Y-%m-%d %H:%M}",
        status_word(sweep) + share,
        sweep.kind,
        best_score(sweep),
        sweep.name,
    )
