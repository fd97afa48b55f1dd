"""Commands that run a sweep to its end."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Exit, Option

from resweep.cli import options
from resweep.cli.options import Cpus, DataFile, Home, Json, Missing, Real, Series, Server, SweepId
from resweep_core.errors import InputError

if TYPE_CHECKING:
    from resweep.client.client import Client
    from resweep.results import Sweep

_Columns = list[str] | None
_OPTIONS_OF_TUNE = {
    "experiment.columns": "--column",
    "experiment.inputs": "--input",
    "experiment.horizon": "--horizon",
    "experiment.free_run": "--free-run",
    "experiment.reservoir.units": "--units",
    "time_budget": "--time-budget",
    "seed": "--seed",
}


def run(
    spec: Annotated[Path, Argument(metavar="SPEC", help="A YAML or JSON file.")],
    cpus: Cpus = None,
    home: Home = None,
    server: Server = None,
    json: Json = False,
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
    home: Home = None,
    server: Server = None,
    json: Json = False,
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
    column: Annotated[
        _Columns,
        Option(
            "--column",
            "--columns",
            "-c",
            metavar="COLUMN",
            help="To forecast, by header or position from 0. Repeatable. [default: all measured]",
        ),
    ] = None,
    input: Annotated[
        _Columns,
        Option("--input", "--inputs", metavar="COLUMN", help="Seen but not forecast. Repeatable."),
    ] = None,
    horizon: Annotated[int, Option(metavar="STEPS", help="How far ahead to forecast.")] = 1,
    free_run: Annotated[
        int | None, Option(metavar="STEPS", help="Tune for running on its own output this long.")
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
    units: Annotated[int | None, Option(metavar="N", help="The reservoir's size.")] = None,
    time_budget: Annotated[
        float | None, Option(metavar="SECONDS", help="Then go on with the best so far.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The source of all that is random.")] = 0,
    output: Annotated[Path | None, options.output("Write the model to this file.")] = None,
    cpus: Cpus = None,
    home: Home = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Find a forecaster for a series, with no spec to write."""
    from resweep.cli.reading import print_choice
    from resweep.client.connection import connect
    from resweep_core.io.options import DataOptions

    options.check_apart(output, file)
    try:
        given = DataOptions.among(context.params)
    except InputError as error:
        raise InputError(error.message, options.flag(error.path)) from None
    with connect(server, home=home, cpus=cpus, workers=True) as client:
        dataset = client.upload(file, **given.for_file())
        names = [each.name for each in dataset.columns]
        experiment = _given(
            kind="forecast",
            data=_given(
                dataset=dataset.id,
                dt=dt,
                lyapunov=lyapunov,
                **given.model_dump(exclude_defaults=True),
            ),
            columns=options.columns(column, names),
            inputs=options.columns(input, names),
            horizon=horizon,
            free_run=free_run,
            reservoir=None if units is None else {"units": units},
        )
        spec = _given(experiment=experiment, space="auto", time_budget=time_budget, seed=seed)
        sweep = _submit_options(client, {"name": file.name, **spec})
        if not json:
            print_choice(sweep)
        follow(client, sweep, server, home, json, output=output)


def _submit_options(client: "Client", spec: dict[str, Any]) -> "Sweep":
    """The user wrote no spec, so a refusal names the options."""
    from resweep.client.errors import InvalidInputError
    from resweep.results import FieldError

    try:
        return client.submit(spec)
    except InvalidInputError as error:
        faults = [
            FieldError(path=_option_of(each.path), message=each.message) for each in error.errors
        ]
        raise InvalidInputError("; ".join(map(str, faults)) or str(error), faults) from None


def _option_of(path: str) -> str:
    section, _, field = path.rpartition(".")
    return options.flag(field) if section == "experiment.data" else _OPTIONS_OF_TUNE.get(path, path)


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
    from resweep.cli.sweeps import save
    from resweep.cli.terminal import print_json, tell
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
        (bool(sweep.axes), "A figure:", ["plot", sweep.id]),
        (True, "All results:", ["export", sweep.id, "-o", "results.csv"]),
        (sweep.has_model and not saved, "The model:", ["export", sweep.id]),
    ):
        if is_there:
            tell(f"{what:12} {command(*words, server=server, home=home)}", "dim")
    if sweep.has_model and sweep.kind == "forecast":
        words = ["predict", str(saved or f"{sweep.id}.npz"), "--steps", "24"]
        tell(f"{'A forecast:':12} {command(*words, server=None, home=None)}", "dim")


def _given(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
