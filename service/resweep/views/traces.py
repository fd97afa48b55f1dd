"""What candidates' trials do over time."""

from resweep.results import Candidate
from resweep.store.candidates import read_candidate
from resweep.store.trace_requests import request_trace
from resweep.views.chart import Chart, Mark, Scale, Series, Values, View, hue
from resweep.views.comparison import nothing_scored
from resweep.views.source import Source
from resweep.views.wording import label, sentences, settings
from resweep_core.trace import Line, Panel, Trace

_MOST_NAMED = 8


def trace(source: Source) -> View | None:
    """None while a worker has yet to replay a trial."""
    sweep, options = source.sweep, source.options
    chosen = [read_candidate(source.database, sweep.id, each) for each in options.candidate]
    chosen = chosen or [_leader(source)]
    traces = [
        request_trace(source.database, sweep.id, each.id, options.trial, options.part)
        for each in chosen
    ]
    charts = []
    for candidate, found in zip(chosen, traces, strict=True):
        if found is None:
            return None
        whose = settings(candidate.params) if len(chosen) > 1 else ""
        charts += [_chart(found, panel, whose) for panel in found.panels]
    stages = sweep.progress.stages
    caption = sentences(
        f"Trial {options.trial} of candidate {', '.join(str(each.id) for each in chosen)}",
        f"on {options.part} data, replayed from its seed.",
        *(
            f"Candidate {each.id} was trained only to stage {each.stage} of {stages}."
            for each in chosen
            if each.stage < stages
        ),
        "A band is one standard deviation."
        if any(series.low for chart in charts for series in chart.series)
        else None,
    )
    return View(caption=caption, charts=charts, stacked=True)


def _leader(source: Source) -> Candidate:
    if best := source.best():
        return best.candidate
    if not (ranked := source.sample(1).candidates):
        raise nothing_scored(source.sweep)
    return ranked[0]


def _chart(trace: Trace, panel: Panel, whose: str) -> Chart:
    coloured = [line for line in panel.lines if line.role in ("output", "activity")]
    series = [
        _series(trace, line, hue(index), thin=len(coloured) > 3, named=len(coloured) <= _MOST_NAMED)
        for index, line in enumerate(coloured)
    ]
    # Beneath the outputs, which would otherwise hide behind a target that they match.
    for line in panel.lines:
        if line.role == "target":
            series.insert(0, _series(trace, line, "ink", thin=False, named=True))
        elif line.role == "observation":
            series.insert(0, _series(trace, line, "muted", thin=True, named=True))
    return Chart(
        title=whose,
        x=Scale(title=trace.time_label),
        y=Scale(title=label(panel.title)),
        series=series,
    )


def _series(trace: Trace, line: Line, tone: str, thin: bool, named: bool) -> Series:
    mark: Mark = "points" if line.role == "observation" else "line"
    name = label(line.name) if named else None
    series = Series(mark=mark, tone=tone, name=name, thin=thin, x=[*trace.time], y=line.values)
    if line.spread:
        series.low, series.high = _shifted(line, -1), _shifted(line, 1)
    return series


def _shifted(line: Line, sign: int) -> Values:
    return [
        None if value is None or spread is None else value + sign * spread
        for value, spread in zip(line.values, line.spread or (), strict=True)
    ]
