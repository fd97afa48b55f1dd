"""Commands that need no service."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from resweep.cli import options
from resweep.cli.options import DataFile, Json, Missing, Real, Series
from resweep_core.errors import InputError

if TYPE_CHECKING:
    from resweep_core.arrays import Floats
    from resweep_core.data.table import Table
    from resweep_core.model import Model

_MAX_STEPS = 10_000_000


def inspect(file: DataFile, missing: Missing = None, real: Real = None, json: Json = False) -> None:
    """Show what is read from a file."""
    from resweep.cli.reading import print_description
    from resweep.cli.terminal import print_json, tell
    from resweep_core.data.description import IN_DOUBT

    description = _read(file).describe(missing or (), real or ())
    (print_json if json else print_description)(description)
    if not json and any(note.startswith(IN_DOUBT) for note in description["notes"]):
        tell("To declare a value: --missing VALUE, or --real VALUE", "dim")


def predict(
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
    output: Annotated[Path | None, options.output("In place of standard output.")] = None,
) -> None:
    """Predict or forecast with a model file, as CSV."""
    from resweep.cli.terminal import plain
    from resweep.spreadsheet import csv_text
    from resweep_core.model import load_model

    if file is None and steps is None:
        raise BadParameter("give a FILE to predict from, or --steps to forecast")
    if future and steps is None:
        raise BadParameter("--future belongs to a forecast: give --steps too")
    if series is not None and steps is not None:
        raise BadParameter("a forecast goes on from one recording: leave out --series")
    options.check_apart(output, model_file, file, future)
    model = load_model(model_file)
    model.about["missing"] = [*model.about["missing"], *(missing or ())]
    model.about["real"] = [*model.about["real"], *(real or ())]
    table = None if file is None else _read(file)
    try:
        if steps is not None:
            values = model.forecast(steps, table, None if future is None else _read(future))
        elif table is not None:
            values = _predictions(model, table, series)
    except InputError as error:
        raise InputError(error.message, error.path and f"--{error.path}") from None
    text = csv_text([map(plain, model.output_names), *values.tolist()])
    if output:
        output.write_text(text, "utf-8", newline="")
    else:
        sys.stdout.write(text.replace("\r\n", "\n"))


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
    from resweep_core.spec import Spec

    print_json(Spec.model_json_schema())


def _read(file: Path) -> "Table":
    from resweep_core.data.limits import check_bytes
    from resweep_core.data.reading import read_table

    try:
        check_bytes(file.stat().st_size)
        return read_table(file.read_bytes())
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _predictions(model: "Model", table: "Table", series: str | None) -> "Floats":
    """A row per step in time, each recording on its own."""
    import numpy as np

    from resweep.cli.terminal import tell

    recordings = None if series is None else options.column(series, table.names)
    selection = model.select(table, recordings)
    for note in selection.notes:
        tell(note, "dim")
    outputs = []
    for recording in np.split(selection.values, selection.starts[1:]):
        model.reset()
        outputs.append(model.predict(recording))
    return np.vstack(outputs)
