"""The views of a forecaster's forecast and of its backtest, for one series at a time."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from resweep.store.candidates import read_model
from resweep.store.datasets import load_table
from resweep.views.baselines import standing
from resweep.views.chart import Chart, Mark, NothingToDrawError, Scale, Series, View
from resweep.views.source import QueryCache, Source
from resweep.views.wording import label, sentences
from resweep_core.errors import InputError
from resweep_core.models.base import ERROR_OF, ONLY_DIRECT, Model
from resweep_core.models.labelled import Backtest, Labelled
from resweep_core.trace import finite_values
from resweep_core.wording import counted, quoted

_PANELS = 4
_USUAL_STEPS = 24
_METRICS = ("mae", "rmse", "mase", "smape", "wape", "bias")
_BACKTESTS = QueryCache()
"""A cache of its own, so that no other chart waits for a backtest."""


class _Shown(NamedTuple):
    """The series and the columns that are drawn, and all that could be."""

    series: str | None
    columns: Sequence[str]
    choices: dict[str, list[str]]


def forecast(source: Source) -> View:
    sweep, options, model = source.sweep, source.options, _forecaster(source)
    shown, is_direct = _choose(source, model), sweep.is_direct
    steps = options.steps or sweep.steps_ahead or _USUAL_STEPS
    future = load_table(source.database, options.future) if options.future else None
    try:
        found = model.for_series(shown.series).labelled(
            steps=steps, future=future, level=options.level if is_direct else None
        )
    except InputError as error:
        if error.path != "future" or future is not None:
            raise
        return View(
            caption=f"{error.message[0].upper()}{error.message[1:]}.", choices=shown.choices
        )
    charts = []
    for column in shown.columns:
        lines = [_forecast_line(found, range(steps), column, column, options.level)]
        if past := found.history:
            lines.insert(0, _line(past, range(len(past.values)), column, "history", "ink"))
        charts.append(_chart(found, column, lines))
    first, last = (found.stamps()[at] for at in (0, -1))
    span = f", from {first} to {last}" if steps > 1 else f", {first}"
    caption = sentences(
        f"The next {counted(steps, 'step')}{_of(found, shown)}{span * bool(found.calendar)}.",
        f"The band is the {options.level:g}% prediction interval."
        if is_direct
        else "A recursive forecaster keeps no history, and has no prediction intervals.",
    )
    notes = [note for note in found.notes if not note.startswith(ERROR_OF)]
    if (best := source.best()) and (verdict := standing(sweep, best, sweep.objective)):
        notes += [verdict.text] * (verdict.outcome != "ahead")
    own_errors = tuple(f"{ERROR_OF} {column} " for column in shown.columns)
    return View(
        caption=caption,
        charts=charts,
        stacked=True,
        notes=notes,
        findings=[note for note in found.notes if note.startswith(own_errors)],
        choices=shown.choices,
    )


def backtest(source: Source) -> View:
    model, level = _forecaster(source), source.options.level
    if not source.sweep.is_direct:
        raise NothingToDrawError(f"This model cannot be backtested. {ONLY_DIRECT}.")
    shown = _choose(source, model)
    try:
        result = _BACKTESTS.get(source.sweep, level, lambda: model.backtest(level=level))
    except InputError as error:
        raise NothingToDrawError(f"There is no backtest, since {error.message}.") from None
    found, cutoffs = result.forecasts, result.forecasts.cutoff_stamps()
    rows = [at for at, each in enumerate(found.series) if str(each) == shown.series]
    if not (rows := rows if found.series_name else list(range(len(cutoffs)))):
        raise NothingToDrawError("This series has no readings in the windows of the backtest.")
    windows = [list(own) for _, own in groupby(rows, cutoffs.__getitem__)]
    charts = []
    for column in shown.columns:
        lines = [_forecast_line(found, own, f"{column}_forecast", column, level) for own in windows]
        actual = _line(found, rows, f"{column}_actual", "actual", "ink")
        charts.append(_chart(found, column, [actual, *lines]))
    caption = sentences(
        f"The last {counted(len(windows), 'window')}{_of(found, shown)}, each forecast by a fit to "
        f"the rows before it, with the {level:g}% prediction interval.",
        "The table covers every series and column." if shown.choices else None,
        "The search saw the windows before the test part, so their errors are slightly optimistic.",
    )
    return View(
        caption=caption,
        charts=charts,
        stacked=True,
        notes=[*found.notes],
        table=_summary(result, level),
        choices=shown.choices,
    )


def _forecaster(source: Source) -> Model:
    if source.sweep.kind != "forecast":
        raise NothingToDrawError("Only a sweep of the kind forecast has a forecaster.")
    if not source.sweep.has_model:
        raise NothingToDrawError("It is drawn once the sweep has a model.")
    return Model.from_bytes(read_model(source.database, source.sweep.id))


def _choose(source: Source, model: Model) -> _Shown:
    offered = {"series": list(model.series_labels), "column": list(model.output_names)}
    for option, values in offered.items():
        if (given := getattr(source.options, option)) is not None and given not in values:
            raise InputError(f"the model has no {option} {quoted(given)}", option)
    series = source.options.series or next(iter(offered["series"]), None)
    columns, choices = offered["column"], {}
    if len(offered["series"]) > 1:
        choices["series"] = offered["series"]
    if len(columns) > _PANELS or source.options.column:
        columns, choices["column"] = [source.options.column or columns[0]], columns
    return _Shown(series, columns, choices)


def _of(found: Labelled, shown: _Shown) -> str:
    return "" if shown.series is None else f" of {found.series_name} {label(shown.series)}"


def _chart(found: Labelled, column: str, lines: list[Series]) -> Chart:
    x = Scale(title="" if found.calendar else "step", dates=bool(found.calendar))
    first, last = lines[0].x[0], lines[-1].x[-1]
    if first is not None and last is not None and first < last:
        x.range = (first, last)
    return Chart(x=x, y=Scale(title=label(column)), series=lines)


def _forecast_line(
    found: Labelled, rows: Sequence[int], name: str, column: str, level: float
) -> Series:
    line = _line(found, rows, name, "forecast", "hue-0")
    if f"{column}_lo_{level:g}" in found.columns:
        line.low, line.high = (
            _values(found, rows, f"{column}_{side}_{level:g}") for side in ("lo", "hi")
        )
        line.text = [
            f"{text}\n{_written(low)} to {_written(high)}"
            for text, low, high in zip(line.text or (), line.low, line.high, strict=True)
        ]
    return line


def _line(table: Labelled, rows: Sequence[int], column: str, name: str, tone: str) -> Series:
    own, values = table._replace(times=table.times[list(rows)]), _values(table, rows, column)
    times = own.local_times()
    x = (times - np.datetime64(0, "D")) / np.timedelta64(1, "D") if table.calendar else times
    text: list[str | None] = [
        f"{'' if table.calendar else 'step '}{stamp}\n{name} {_written(value)}"
        for stamp, value in zip(own.stamps(), values, strict=True)
    ]
    mark: Mark = "line" if len(rows) > 1 else "points"
    return Series(mark=mark, tone=tone, name=name, x=x.tolist(), y=values, text=text)


def _values(table: Labelled, rows: Sequence[int], column: str) -> list[float | None]:
    return finite_values(table.values[list(rows), table.columns.index(column)])


def _written(value: float | None) -> str:
    return "missing" if value is None else f"{value:,.6g}"


def _summary(result: Backtest, level: float) -> list[list[str | float | None]]:
    names = [*_METRICS, f"coverage_{level:g}"]
    rows: list[list[str | float | None]] = [["method", *names]]
    for method, metrics in result.summary.items():
        rows.append([method.replace("_", " "), *map(metrics.get, names)])
    return rows
