"""Following a sweep to its end, and saving what it made."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from typer import Exit

from resweep_core.files import write_file

if TYPE_CHECKING:
    from resweep.client.client import Client
    from resweep.results import Sweep

Download = Literal["model", "results.csv", "results.parquet"]


def follow(
    client: "Client",
    sweep: "Sweep",
    server: str | None,
    home: Path | None,
    json: bool,
    *,
    steering: bool = True,
    output: Path | None = None,
) -> None:
    """Show progress, then the result. Exits unless the sweep succeeds. `output` gets the model."""
    from resweep.cli.report import print_report
    from resweep.cli.terminal import print_json, tell
    from resweep.cli.widening import print_widening
    from resweep.client.run import how_to_go_on

    try:
        tell(f"Sweep {sweep.id}", "dim")
        if server and sweep.status == "queued" and not client.cluster().dispatchers:
            tell("No dispatcher is running yet; the sweep is stored and waits for one.", "yellow")
        sweep = client.wait(sweep)
    except KeyboardInterrupt:
        if steering:
            tell(how_to_go_on(sweep, server, home))
        raise
    if json:
        print_json(client.report(sweep))
    else:
        print_report(client, sweep)
        print_widening(client, sweep, server, home)
    if sweep.status != "succeeded":
        raise Exit(1)
    if output:
        save(client, sweep.id, output, "model")
    if not json:
        _suggest_next(sweep, server, home, output)


def _suggest_next(
    sweep: "Sweep", server: str | None, home: Path | None, saved: Path | None
) -> None:
    from resweep.cli.terminal import tell
    from resweep.client.run import command

    tell("")
    for is_there, what, words in (
        (bool(sweep.axes or sweep.compare), "A figure:", ["plot", sweep.id]),
        (bool(sweep.compare), "The table:", ["export", sweep.id, "-o", "table.tex"]),
        (True, "All results:", ["export", sweep.id, "-o", "results.csv"]),
        (sweep.has_model and not saved, "The model:", ["export", sweep.id]),
    ):
        if is_there:
            tell(f"{what:12} {command(*words, server=server, home=home)}", "dim")
    if sweep.has_model and sweep.kind in ("classification", "regression"):
        words = ["predict", str(saved or f"{sweep.id}.npz"), "FILE"]
        tell(f"{'To use it:':12} {command(*words, server=None, home=None)}", "dim")
    if sweep.has_model and sweep.kind == "forecast":
        words = [
            "predict",
            str(saved or f"{sweep.id}.npz"),
            "--steps",
            str(sweep.steps_ahead or 24),
        ]
        experiment = sweep.resolved_spec["experiment"]
        words += ["--future", "FILE"] if experiment.get("known") else []
        words += ["--level", "80"] if sweep.is_direct else []
        tell(f"{'A forecast:':12} {command(*words, server=None, home=None)}", "dim")


def save(client: "Client", sweep_id: str, path: Path, file: Download) -> None:
    from resweep.cli.terminal import tell

    write_file(path, client.download(sweep_id, file))
    tell(f"Wrote the {file.partition('.')[0]} to {path}.")
