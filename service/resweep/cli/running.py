"""Commands that run a sweep to its end."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from resweep.cli import options
from resweep.cli.following import follow
from resweep.cli.options import Cpus, DataFile, Home, Json, Missing, Real, Series, Server, SweepId
from resweep_core.errors import InputError

_Columns = list[str] | None


def run(
    spec: Annotated[Path, Argument(metavar="SPEC", help="A YAML or JSON file.")],
    cpus: Cpus = None,
    home: Home = None,
    server: Server = None,
    json: Json = False,
    plugin: options.Plugins = None,
) -> None:
    """Run a sweep to its end and print the result."""
    from resweep.client.connection import connect
    from resweep.client.inputs import load_spec
    from resweep.examples import examples

    if not spec.exists() and (name := spec.stem) in examples():
        save = f"resweep example {name} > {name}.yaml"
        raise InputError(f"there is no file {spec}; to save the example of that name: {save}")
    document = load_spec(spec)
    with connect(server, home=home, cpus=cpus, workers=True) as client:
        follow(client, client.submit(document), server, home, json)


def resume(
    sweep_id: SweepId,
    cpus: Cpus = None,
    home: options.ExistingHome = None,
    server: Server = None,
    json: Json = False,
    plugin: options.Plugins = None,
) -> None:
    """Go on with a paused or interrupted sweep.

    Without --server, run it to its end here and print the result.
    """
    from resweep.cli.sweeps import print_state
    from resweep.client.connection import connect

    with connect(server, home=home, cpus=cpus, workers=True) as client:
        sweep = client.resume(sweep_id)
        if server:
            print_state(sweep, json)
        else:
            follow(client, sweep, server, home, json)


def tune(
    context: Context,
    file: DataFile,
    columns: Annotated[
        _Columns,
        Option(
            "--column",
            "--columns",
            "-c",
            metavar="COLUMN",
            help="To forecast, by header or position from 0. Repeatable. [default: all measured]",
        ),
    ] = None,
    inputs: Annotated[
        _Columns,
        Option("--input", "--inputs", metavar="COLUMN", help="Seen but not forecast. Repeatable."),
    ] = None,
    known: Annotated[
        _Columns, Option(metavar="COLUMN", help="Known in advance, such as a holiday. Repeatable.")
    ] = None,
    steps: Annotated[
        int | None, Option(metavar="N", help="Forecast steps 1 to N. [default: from the season]")
    ] = None,
    horizon: Annotated[
        int | None, Option(metavar="STEPS", help="Score only this far ahead, in place of --steps.")
    ] = None,
    season: Annotated[
        list[float] | None,
        Option(metavar="N", help="A season's steps. Repeatable. [default: from the dates or data]"),
    ] = None,
    free_run: Annotated[
        int | None, Option(metavar="STEPS", help="Tune for running on its own output this long.")
    ] = None,
    targets: Annotated[
        _Columns,
        Option("--target", metavar="COLUMN", help="Predict it from the other columns. Repeatable."),
    ] = None,
    label: Annotated[
        str | None, Option(metavar="COLUMN", help="Classify each series by this column.")
    ] = None,
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="Never train and score on cases of one group.")
    ] = None,
    test: Annotated[
        Path | None,
        Option(metavar="FILE", exists=True, dir_okay=False, help="Cases to score the winner on."),
    ] = None,
    balanced: Annotated[
        bool | None, Option("--balanced", help="Let rare classes count as much as common ones.")
    ] = None,
    missing: Missing = None,
    real: Real = None,
    series: Series = None,
    time: options.Time = None,
    hold_out: options.HoldOut = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    dt: Annotated[float | None, Option(metavar="TIME", help="The time between two rows.")] = None,
    lyapunov: Annotated[
        float | None, Option(metavar="RATE", help="The largest Lyapunov exponent per unit of time.")
    ] = None,
    units: Annotated[
        int | None, Option(metavar="N", help="The reservoir's size; 0 for none.")
    ] = None,
    time_budget: Annotated[
        float | None, Option(metavar="SECONDS", help="Then go on with the best so far.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The seed of all random numbers.")] = 0,
    output: Annotated[Path | None, options.output("Write the model to this file.")] = None,
    cpus: Cpus = None,
    home: Home = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Find a forecaster, a regression or a classifier for a file, with no spec to write."""
    from resweep.cli.reading import print_choice
    from resweep.client.connection import connect
    from resweep.client.errors import InvalidInputError
    from resweep.client.tuning import start_tuning

    options.check_apart(output, file, test)
    given = {name: value for name, value in context.params.items() if value not in ((), [])}
    with connect(server, home=home, cpus=cpus, workers=True) as client:
        try:
            sweep = start_tuning(client, file, given)
        except InvalidInputError as error:
            faults = [each.model_copy(update={"path": _flag(each.path)}) for each in error.errors]
            raise InvalidInputError("; ".join(map(str, faults)) or str(error), faults) from None
        if not json:
            print_choice(sweep)
        follow(client, sweep, server, home, json, output=output)


def _flag(option: str) -> str:
    singular = {"columns": "column", "inputs": "input", "targets": "target"}
    return option if "." in option else options.flag(singular.get(option, option))
