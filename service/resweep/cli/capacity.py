"""The command that measures a reservoir from a recording."""

from typing import Annotated

from typer import Context, Option

from resweep.cli import options
from resweep.cli.options import DataFile, Json, Missing, Real
from resweep_core.errors import InputError

_OPTIONS = {"inputs": "input", "states": "state"}


def capacity(
    context: Context,
    file: DataFile,
    input: Annotated[str, Option(metavar="COLUMN", help="The random input that drove it.")],
    state: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Repeatable. [default: all other measurements]"),
    ] = None,
    max_degree: Annotated[int, Option(metavar="N", help="Of the targets' polynomials.")] = 3,
    max_delay: Annotated[
        int | None, Option(metavar="STEPS", help="[default: twice the states, plus 10]")
    ] = None,
    washout: Annotated[int, Option(metavar="STEPS", help="Leave out the first ones.")] = 100,
    plot: options.Plot = None,
    missing: Missing = None,
    real: Real = None,
    time: options.Time = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    json: Json = False,
) -> None:
    """Measure the memory and information processing capacities of recorded states."""
    from resweep.cli.terminal import print_json, print_table, say, tell
    from resweep.recordings import capacities
    from resweep_core.io.options import DataOptions
    from resweep_core.io.reading import read_data
    from resweep_core.io.selection import select
    from resweep_core.models.base import naming_field

    options.check_apart(plot, file, option="--plot")
    try:
        given = DataOptions.among(context.params)
        with naming_field("file"):
            table = read_data(file, given)
        with naming_field("inputs"):
            drive = select(table, [input], given)
        with naming_field("states"):
            chosen = select(table, state or None, given)
        if len(drive.starts) > 1:
            raise InputError(f"holds {len(drive.starts):,} series. Give one recording", "file")
        states = chosen.values[:, [name != drive.names[0] for name in chosen.names]]
        found = capacities(
            drive.values,
            states,
            max_degree=max_degree,
            max_delay=max_delay,
            washout=washout,
            plot=plot,
        )
    except InputError as error:
        if error.path == "file":
            raise InputError(error.message.removeprefix(f"{file}: "), str(file)) from None
        raise InputError(
            error.message, options.flag(_OPTIONS.get(error.path, error.path))
        ) from None
    for note in (*table.notes, *chosen.notes, *found.notes):
        tell(note, "dim")
    if drive.names[0] in chosen.names:
        tell(f"Column {drive.names[0]!r} is the input, and does not count as a state.", "dim")
    if json:
        names = ("total", "memory", "rank", "steps", "by_degree", "thresholds", "notes")
        by_delay = {degree: each.tolist() for degree, each in found.by_delay.items()}
        print_json({name: getattr(found, name) for name in names} | {"by_delay": by_delay})
        return
    say(
        f"{states.shape[1]:,} states, {found.rank:,} independent, over {found.steps:,} steps",
        "bold",
    )
    print_table(
        ("degree", "capacity", "delays tried", "threshold"),
        [
            (degree, own, f"0 to {found.max_delays[degree]}", found.thresholds[degree])
            for degree, own in found.by_degree.items()
        ],
    )
    say(f"Total capacity: {found.total:.4g}. Memory capacity, from delay 1: {found.memory:.4g}.")
