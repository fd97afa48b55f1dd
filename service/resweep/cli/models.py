"""Commands that use a model file. They need no service."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Context, Option

from resweep.cli import options
from resweep.cli.options import DataFile, Json, Missing, Real, Series
from resweep.views.names import figure_format
from resweep_core.errors import InputError
from resweep_core.files import write_file

if TYPE_CHECKING:
    from resweep_core.models.base import Model
    from resweep_core.models.labelled import Labelled

_MAX_STEPS = 10_000_000
_PLOTTED_LEVELS = (80, 95)
_OTHER_FORMATS = (
    ".npy",
    ".npz",
    ".xlsx",
    ".xls",
    ".json",
    ".gz",
    ".zip",
    ".png",
    ".svg",
    ".pdf",
    ".jpg",
    ".jpeg",
)

_ModelFile = Annotated[
    Path, Argument(metavar="MODEL", exists=True, dir_okay=False, help="From `tune` or `export`.")
]
_Table = Annotated[Path | None, options.output("In place of standard output: .csv or .parquet.")]
_Levels = Annotated[
    list[float] | None,
    Option(metavar="PERCENT", help="Add the bounds of this prediction interval. Repeatable."),
]


def predict(
    context: Context,
    model_file: _ModelFile,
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
            help="Forecast onward from FILE, or from the end of the series that were tuned on.",
        ),
    ] = None,
    level: _Levels = None,
    future: Annotated[
        Path | None,
        Option(metavar="FILE", exists=True, dir_okay=False, help="Further inputs' coming values."),
    ] = None,
    plot: options.Plot = None,
    missing: Missing = None,
    real: Real = None,
    series: Series = None,
    time: options.Time = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    output: _Table = None,
    plugin: options.Plugins = None,
) -> None:
    """Predict, forecast or classify with a model file, as CSV with each row's time or case."""
    if file is None and steps is None:
        raise BadParameter("give a FILE to predict from, or --steps to forecast")
    if future and steps is None:
        raise BadParameter("--future belongs to a forecast: give --steps too")
    if series and not (file or future):
        raise BadParameter("names a column of FILE, and there is no FILE", param_hint="--series")
    format = figure_format(plot) if plot else None
    if plot and not format:
        raise BadParameter("figures are written as .png, .svg or .pdf", param_hint="--plot")
    _check_table(output, model_file, file, future)
    with _opened(context, model_file, file) as model:
        found = model.labelled(file, steps=steps, future=future, level=level)
        if file and series and not found.series_name:
            raise InputError(f"{file} has no column {series!r}", "series")
        if plot and found.label_name:
            raise InputError("draws a forecast, and this model is a classifier", "plot")
        if plot and format:
            from resweep.views.forecast import render_forecast

            drawn = found
            if model.type_name == "direct" and not level:
                drawn = model.labelled(file, steps=steps, future=future, level=_PLOTTED_LEVELS)
            write_file(plot, render_forecast(drawn, model.output_names, format))
    _write(found, output)


def backtest(
    context: Context,
    model_file: _ModelFile,
    file: DataFile,
    windows: Annotated[
        int | None, Option(metavar="K", min=1, help="How many cutoffs. [default: up to 5]")
    ] = None,
    level: _Levels = None,
    missing: Missing = None,
    real: Real = None,
    series: Series = None,
    time: options.Time = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    output: _Table = None,
    json: Json = False,
    plugin: options.Plugins = None,
) -> None:
    """Forecast a file's last windows, each by a model fitted only to the rows before it."""
    from resweep.cli.terminal import print_json, print_table
    from resweep.results import Backtest

    _check_table(output, model_file, file)
    with _opened(context, model_file, file) as model:
        found = model.backtest(file, windows, level or 80)
    if output or not json:
        _write(found.forecasts, output)
    if json:
        print_json(Backtest.of_backtest(found))
        return
    shown = ("mae", "rmse", "mase", "smape", "wape", "bias", "coverage")
    names = [name for name in found.summary["forecast"] if name.startswith(shown)]
    rows = [(method, *map(metrics.get, names)) for method, metrics in found.summary.items()]
    print_table(("", *names), rows, is_remark=not output)


def update(
    context: Context,
    model_file: _ModelFile,
    file: DataFile,
    output: Annotated[Path, options.output("Write the new model here. It may be MODEL.")],
    missing: Missing = None,
    real: Real = None,
    series: Series = None,
    time: options.Time = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    plugin: options.Plugins = None,
) -> None:
    """Take in newer data and fit the model again, with no search."""
    from resweep.cli.terminal import tell

    options.check_apart(output, file)
    with _opened(context, model_file, file) as model:
        model.update(file).save(output)
    for note in model.update_notes:
        tell(note, "dim")
    tell(f"Wrote the model to {output}.")


def detect(
    context: Context,
    model_file: _ModelFile,
    file: DataFile,
    level: Annotated[float, Option(metavar="PERCENT", help="The interval's coverage.")] = 99,
    missing: Missing = None,
    real: Real = None,
    series: Series = None,
    time: options.Time = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    output: _Table = None,
    plugin: options.Plugins = None,
) -> None:
    """List the readings that lie outside the interval predicted for them a step before."""
    _check_table(output, model_file, file)
    with _opened(context, model_file, file) as model:
        found = model.detect(file, level)
    _write(found, output)


@contextmanager
def _opened(context: Context, model_file: Path, file: Path | None) -> Iterator["Model"]:
    """Load a model with the command's data options. A refusal then names an option or the file."""
    from resweep_core.io.options import DataOptions
    from resweep_core.models.base import load_model

    model = load_model(model_file)
    try:
        for markers in ("missing", "real"):
            model.about[markers] = [*model.about[markers], *(context.params[markers] or ())]
        given = DataOptions.among(context.params).model_dump(exclude_unset=True)
        model.about["reading"] = model.about.get("reading", {}) | given
        yield model
    except InputError as error:
        if error.path not in ("inputs", "history", "data"):
            raise InputError(error.message, options.flag(error.path)) from None
        raise InputError(error.message.removeprefix(f"{file}: "), str(file)) from None


def _check_table(output: Path | None, *inputs: Path | None) -> None:
    if output and output.suffix.lower() in _OTHER_FORMATS:
        message = "a table is written as .csv or .parquet; `predict --plot` draws a figure"
        raise BadParameter(message, param_hint="--output")
    options.check_apart(output, *inputs)


def _write(found: "Labelled", output: Path | None) -> None:
    from resweep.cli.terminal import plain, tell
    from resweep.spreadsheet import csv_text

    for note in found.notes:
        tell(note, "dim")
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
