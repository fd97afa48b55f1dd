"""Commands that show a data file, an example or the schema."""

import sys
from typing import Annotated

from typer import Argument, Context, Option

from resweep.cli import options
from resweep.cli.options import DataFile, Json, Missing, Real, Series
from resweep_core.errors import InputError


def inspect(
    context: Context,
    file: DataFile,
    missing: Missing = None,
    real: Real = None,
    series: Series = None,
    time: options.Time = None,
    hold_out: options.HoldOut = None,
    steps: Annotated[
        int | None, Option(metavar="N", min=1, help="Show the parts for `tune --steps N`.")
    ] = None,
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
    from resweep_core.io.description import SUSPECTED_MARKER, describe
    from resweep_core.io.options import DataOptions
    from resweep_core.io.reading import read_data
    from resweep_core.io.timeline import arrange

    try:
        given = DataOptions.among(context.params)
        table = read_data(file, given)
        description = describe(table, given, ahead=steps)
        if all(column["mean"] is None for column in description["columns"]) and not missing:
            raise InputError(f"no column of {file} holds numbers")
        if description["series"] is None:
            arrange(table, series, time)
    except InputError as error:
        # A file of several series is still shown, so that the user can pick their column.
        if error.path != "series" or series:
            raise InputError(error.message, options.flag(error.path)) from None
    (print_json if json else print_description)(description)
    if not json and any(note.startswith(SUSPECTED_MARKER) for note in description["notes"]):
        tell("To declare a value: --missing VALUE, or --real VALUE", "dim")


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


def schema(plugin: options.Plugins = None) -> None:
    """Print the spec's JSON Schema, for completion in editors."""
    from resweep.cli.terminal import print_json
    from resweep_core.search.spec import Spec

    print_json(Spec.model_json_schema())
