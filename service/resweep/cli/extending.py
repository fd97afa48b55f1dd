"""The command that extends a sweep."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from resweep.cli import options
from resweep.cli.following import follow
from resweep.cli.options import Cpus, ExistingHome, Json, Server, SweepId
from resweep_core.errors import InputError

_Entries = list[str] | None


def extend(
    sweep_id: SweepId,
    file: Annotated[
        Path | None,
        Argument(metavar="[CHANGES]", help="YAML or JSON with the fields of the spec that change."),
    ] = None,
    rounds: Annotated[int | None, Option(metavar="N", help="In all, with the old ones.")] = None,
    candidates: Annotated[int | None, Option(metavar="N", help="In each round.")] = None,
    seeds: Annotated[int | None, Option(metavar="N", help="Trials for each candidate.")] = None,
    space: Annotated[
        _Entries,
        Option(metavar="PATH=AXIS", help="Such as 'reservoir.gain={low: 1, high: 3}'. Repeatable."),
    ] = None,
    compare: Annotated[
        _Entries,
        Option(metavar="PATH=VALUES", help="Such as 'reservoir.units=[50, 100]'. Repeatable."),
    ] = None,
    cpus: Cpus = None,
    home: ExistingHome = None,
    server: Server = None,
    json: Json = False,
    plugin: options.Plugins = None,
) -> None:
    """Run a sweep again with more rounds, seeds, cells or space, and reuse its trials."""
    from resweep.client.connection import connect
    from resweep.client.inputs import load_spec

    counts = {"rounds": rounds, "candidates": candidates}
    given = {
        "search": {name: count for name, count in counts.items() if count is not None},
        "seeds": seeds,
        "space": _read_entries(space, "--space"),
        "compare": _read_entries(compare, "--compare"),
    }
    changes = dict(load_spec(file)) if file else {}
    for name, value in given.items():
        if isinstance(value, dict) and isinstance(changes.get(name), dict):
            changes[name] = changes[name] | value
        elif value not in (None, {}):
            changes[name] = value
    with connect(server, home=home, cpus=cpus, workers=True) as client:
        follow(client, client.extend(sweep_id, changes), server, home, json)


def _read_entries(entries: _Entries, option: str) -> dict[str, Any]:
    from resweep.documents import read_yaml

    found = {}
    for entry in entries or ():
        path, _, value = entry.partition("=")
        if not value.strip():
            raise InputError(f"expected a path, = and its value, and not {entry!r}", option)
        try:
            found[path.strip()] = read_yaml(value.encode(errors="replace"))
        except InputError as error:
            raise InputError(error.message, f"{option} {path}") from error
    return found
