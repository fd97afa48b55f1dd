"""Commands that need no service."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from resweep.cli import options
from resweep.cli.options import DataFile, Json, Missing, Real, Series
from resweep_core.errors import InputError
from resweep_core.files import write_file

if TYPE_CHECKING:
    from resweep_core.io.table import Table
    from resweep_core.models.base import Model

_MAX_STEPS = 10_000_000


def inspect(file: DataFile, missing: Missing = None, real: Real = None, json: Json = False) -> None:
    """Show what is read from a file."""
    from resweep.cli.reading import print_description
    from resweep.cli.terminal import print_json, tell
    from resweep_core.io.description import IN_DOUBT, describe
    from resweep_core.io.reading import read_file

    description = describe(read_file(file), missing or (), real or ())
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
    output: Annotated[
        Path | None, options.output("In place of standard output: .csv or .parquet.")
    ] = None,
) -> None:
    """Predict or forecast with a model file, as CSV with the time that each row is for."""
    from resweep.cli.terminal import tell
    from resweep_core.io.reading import read_file
    from resweep_core.models.base import load_model

    if file is None and steps is None:
        raise BadParameter("give a FILE to predict from, or --steps to forecast")
    if future and steps is None:
        raise BadParameter("--future belongs to a forecast: give --steps too")
    if series is not None and steps is not None:
        raise BadParameter("a forecast goes on from one recording: leave out --series")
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
    table = None if file is None else read_file(file)
    try:
        if table is not None and series is not None:
            notes, rows = _each_recording(model, table, series)
        else:
            found = model.labelled(table, steps=steps, future=future)
            notes, rows = found.notes, found.rows()
    except InputError as error:
        path = (
            str(file) if error.path in ("inputs", "history") else error.path and f"--{error.path}"
        )
        raise InputError(error.message, path) from None
    for note in notes:
        tell(note, "dim")
    _write(rows, output)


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


def _each_recording(
    model: "Model", table: "Table", series: str
) -> tuple[tuple[str, ...], list[list[object]]]:
    """The notes, and the rows with their recording's name. Each recording is taken on its own."""
    from resweep_core.io.alignment import recordings
    from resweep_core.io.description import cell_of

    selection = model.reader.select(table, options.column(series, table.names))
    assert selection.series is not None
    rows: list[list[object]] = []
    for start, steps in zip(
        selection.starts, recordings(table, selection, model.calendar), strict=True
    ):
        header, *own = model.labelled(steps).rows()
        name = cell_of(table, int(selection.rows[start]), selection.series)
        rows += [[name, *row] for row in own]
    return selection.notes, [[table.names[selection.series], *header], *rows]


def _write(rows: list[list[object]], output: Path | None) -> None:
    from resweep.cli.terminal import plain
    from resweep.spreadsheet import csv_text

    if output and output.suffix.lower() == ".parquet":
        import pandas as pd

        frame = pd.DataFrame(rows[1:], columns=rows[0])
        for name in frame.columns[:2]:
            if str(name).rstrip("_") == "time" and pd.api.types.is_string_dtype(frame[name]):
                frame[name] = pd.to_datetime(frame[name])
        write_file(output, frame.to_parquet(index=False))
        return
    text = csv_text(
        [plain(each) if isinstance(each, str) else each for each in row] for row in rows
    )
    if output:
        write_file(output, text.encode())
    else:
        sys.stdout.write(text.replace("\r\n", "\n"))
