"""Commands that need no service."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Context, Option

from resweep.cli import options
from resweep.cli.options import DataFile, Json, Missing, Real, Series
from resweep_core.errors import InputError
from resweep_core.files import write_file

if TYPE_CHECKING:
    from resweep_core.models.base import Labelled

_MAX_STEPS = 10_000_000


def inspect(
    context: Context,
    file: DataFile,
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
    json: Json = False,
) -> None:
    """Show what is read from a file: its columns, series and calendar, and the parts in time."""
    from resweep.cli.reading import print_description
    from resweep.cli.terminal import print_json, tell
    from resweep_core.io.description import IN_DOUBT, describe
    from resweep_core.io.options import DataOptions
    from resweep_core.io.reading import read_data
    from resweep_core.io.timeline import arrange

    try:
        given = DataOptions.among(context.params)
        table = read_data(file, given)
        description = describe(table, given)
        if all(column["mean"] is None for column in description["columns"]) and not missing:
            raise InputError(f"no column of {file} holds numbers")
        if description["series"] is None:
            arrange(table, series, time)
    except InputError as error:
        # A file of several series is still shown, so that the user can pick their column.
        if error.path != "series" or series:
            raise InputError(error.message, options.flag(error.path)) from None
    (print_json if json else print_description)(description)
    if not json and any(note.startswith(IN_DOUBT) for note in description["notes"]):
        tell("To declare a value: --missing VALUE, or --real VALUE", "dim")


def predict(
    context: Context,
    model_file: Annotated[
        Path, Argument(metavar="MODEL", exists=True, dir_okay=False, help="From `resweep export`.")
    ],
    file: Annotated[
        Path | None,
        Argument(metavar="[FILE]", exists=True, dir_okay=False, help="New input, a row per step."),
    ] = None,
    steps: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            max=_MAX_STEPS,
            help="Forecast onward from FILE, or from the end of the series that was tuned on.",
        ),
    ] = None,
    future: Annotated[
        Path | None,
        Option(metavar="FILE", exists=True, dir_okay=False, help="Further inputs' coming values."),
    ] = None,
    missing: Missing = None,
    real: Real = None,
    series: Series = None,
    time: options.Time = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    output: Annotated[
        Path | None, options.output("In place of standard output: .csv or .parquet.")
    ] = None,
) -> None:
    """Predict or forecast with a model file, as CSV with the time that each row is for."""
    from resweep.cli.terminal import tell
    from resweep_core.io.options import DataOptions
    from resweep_core.models.base import load_model

    if file is None and steps is None:
        raise BadParameter("give a FILE to predict from, or --steps to forecast")
    if future and steps is None:
        raise BadParameter("--future belongs to a forecast: give --steps too")
    if output and output.suffix.lower() in (
        ".npy",
        ".npz",
        ".xlsx",
        ".xls",
        ".json",
        ".gz",
        ".zip",
    ):
        raise BadParameter("predictions are written as .csv or .parquet", param_hint="--output")
    options.check_apart(output, model_file, file, future)
    model = load_model(model_file)
    model.about["missing"] = [*model.about["missing"], *(missing or ())]
    model.about["real"] = [*model.about["real"], *(real or ())]
    try:
        given = DataOptions.among(context.params).model_dump(exclude_unset=True)
        model.about["reading"] = model.about.get("reading", {}) | given
        found = model.labelled(file, steps=steps, future=future)
        if file and series and not found.series_name:
            raise InputError(f"{file} has no column {series!r}", "series")
    except InputError as error:
        if error.path not in ("inputs", "history"):
            raise InputError(error.message, options.flag(error.path)) from None
        raise InputError(error.message.removeprefix(f"{file}: "), str(file)) from None
    for note in found.notes:
        tell(note, "dim")
    _write(found, output)


def example(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Without it, list them.")] = None,
) -> None:
    """Print an example spec, to save and run."""
    from resweep.cli.terminal import print_table, tell
    from resweep.examples import examples, summary

    known = examples()
    if name is None:
        print_table(("name", "what it does"), [(each, summary(known[each])) for each in known])
        tell("")
        tell("To run one: resweep example NAME > spec.yaml && resweep run spec.yaml", "dim")
    elif name.removesuffix(".yaml") in known:
        sys.stdout.write(known[name.removesuffix(".yaml")])
    else:
        raise InputError(f"there is no example {name!r}; there are {', '.join(known)}")


def schema() -> None:
    """Print the spec's JSON Schema, for completion in editors."""
    from resweep.cli.terminal import print_json
    from resweep_core.search.spec import Spec

    print_json(Spec.model_json_schema())


def _write(found: "Labelled", output: Path | None) -> None:
    from resweep.cli.terminal import plain
    from resweep.spreadsheet import csv_text

    if output and output.suffix.lower() == ".parquet":
        write_file(output, found.dataframe().reset_index().to_parquet(index=False))
        return
    text = csv_text(
        [plain(each) if isinstance(each, str) else each for each in row] for row in found.rows()
    )
    if output:
        write_file(output, text.encode())
    else:
        sys.stdout.write(text.replace("\r\n", "\n"))
