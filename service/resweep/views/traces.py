"""The view of what candidates' trials do over time."""

from resweep.results import Candidate, Sweep
from resweep.store.candidates import list_trials, read_candidate
from resweep.store.filters import Query
from resweep.store.paging import Window
from resweep.store.trace_requests import request_trace
from resweep.views.chart import (
    HUES,
    Chart,
    NothingToDrawError,
    Scale,
    Series,
    Values,
    View,
    hue,
)
from resweep.views.comparison import nothing_scored
from resweep.views.source import Source
from resweep.views.wording import label, number, scored_steps, sentences, settings
from resweep_core.datasets.calendar import DAY, seconds_of
from resweep_core.trace import Line, Panel, Trace
from resweep_core.wording import counted

_FEW_LINES = 4


def trace(source: Source) -> View | None:
    """Show the traces, or return None while a worker has yet to replay a trial."""
    sweep, options = source.sweep, source.options
    if sweep.kind == "function":
        raise NothingToDrawError("A function returns only metrics, so its trials have no trace.")
    chosen = [read_candidate(source.database, sweep.id, each) for each in options.candidate]
    chosen = chosen or [_leader(source)]
    trials = [_trial(source, each) for each in chosen]
    traces = [
        request_trace(source.database, sweep.id, each.id, trial, options.part)
        for each, trial in zip(chosen, trials, strict=True)
    ]
    charts, names, excerpts = [], list[str](), dict[str, None]()
    for candidate, found in zip(chosen, traces, strict=True):
        if found is None:
            return None
        if found.dates:
            days = (seconds_of(found.dates) / DAY).tolist()
            found = found.model_copy(update={"time": days, "time_label": ""})
        whose = settings(candidate.params) if len(chosen) > 1 else ""
        charts += [_chart(found, panel, whose, names) for panel in found.panels]
        excerpts |= dict.fromkeys(found.excerpts)
    for chart in charts[:-1]:
        chart.x.title = ""
    has_band = any(series.low for chart in charts for series in chart.series)
    caption = sentences(
        *(_origin(source, each, trial) for each, trial in zip(chosen, trials, strict=True)),
        f"Replayed from its seed, on {options.part} data.",
        f"It shows only {', and '.join(excerpts)}." if excerpts else None,
        _windows(sweep),
        "A band is one standard deviation." if has_band else None,
    )
    return View(caption=caption, charts=charts, stacked=True)


def _leader(source: Source) -> Candidate:
    if best := source.best():
        return best.candidate
    if not (ranked := source.sample(1).candidates):
        raise nothing_scored(source.sweep)
    return ranked[0]


def _trial(source: Source, candidate: Candidate) -> int:
    if source.options.trial is not None:
        return source.options.trial
    best_first = "score" if source.sweep.direction == "min" else "-score"
    query = Query(best_first, where=[f"candidate={candidate.id}", "phase=search"])
    found = list_trials(source.database, source.sweep.id, query, Window(1)).items
    return found[0].trial if found else 0


def _origin(source: Source, candidate: Candidate, trial: int) -> str:
    stages = source.sweep.progress.stages
    chosen = " (its best in the search)" if source.options.trial is None else ""
    partial = f", trained only to stage {candidate.stage} of {stages}"
    if (size := source.sweep.size_in(candidate.stage)) < 1:
        partial += f" and scored there with {size:.0%} of its {source.sweep.sized_by}"
    return f"Candidate {candidate.id}, trial {trial}{chosen}{partial * (candidate.stage < stages)}."


def _windows(sweep: Sweep) -> str | None:
    """Say how far ahead a forecast's line looks."""
    experiment = sweep.resolved_spec["experiment"]
    if sweep.kind != "forecast" or experiment.get("free_run"):
        return None
    if sweep.is_direct:
        steps = sweep.steps_ahead or experiment["horizon"]
        return f"Scored forecasts of {counted(steps, 'step')} lie end to end; a gap has none."
    return f"Each value is forecast {scored_steps(experiment)}."


def _chart(trace: Trace, panel: Panel, title: str, names: list[str]) -> Chart:
    """Chart one panel. `names` collects the lines of all panels, so that each keeps one hue."""
    # Observations are dots behind the lines, unless the panel has nothing else.
    dots = [line for line in panel.lines if line.role == "observation"]
    dots = dots if len(dots) < len(panel.lines) else []
    targets = [line for line in panel.lines if line.role == "target"]
    coloured = [line for line in panel.lines if line not in dots and line not in targets]
    names += [line.name for line in coloured if line.name not in names]
    is_crowded = len(coloured) > _FEW_LINES
    lines = [_series(trace, line, hue(names.index(line.name)), is_crowded) for line in coloured]
    if len(coloured) > HUES:
        lines = [each.model_copy(update={"name": None}) for each in lines]
    target_series = [_series(trace, line, "ink", thin=False) for line in targets]
    observed = [_series(trace, line, "muted", thin=True) for line in dots]
    # Draw a few outputs above the target, which would hide them, and many outputs below it.
    series = (
        [*observed, *lines, *target_series] if is_crowded else [*observed, *target_series, *lines]
    )
    span = (trace.time[0], trace.time[-1]) if len(trace.time) > 1 else None
    x = Scale(title=trace.time_label, range=span, dates=bool(trace.dates))
    return Chart(title=title, x=x, y=Scale(title=label(panel.title)), series=series)


def _series(trace: Trace, line: Line, tone: str, thin: bool) -> Series:
    series = Series(
        mark="points" if tone == "muted" else "line",
        tone=tone,
        name=label(line.name),
        thin=thin,
        x=[*trace.time],
        y=line.values,
    )
    if trace.dates:
        series.text = [
            None if value is None else f"{date}\n{series.name} {number(value)}"
            for date, value in zip(trace.dates, line.values, strict=True)
        ]
    if line.spread:
        series.low, series.high = _shifted(line, -1), _shifted(line, 1)
    return series


def _shifted(line: Line, sign: int) -> Values:
    return [
        None if value is None or spread is None else value + sign * spread
        for value, spread in zip(line.values, line.spread or (), strict=True)
    ]
