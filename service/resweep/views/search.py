"""Views of the search itself: the best score over time, and the paths through the stages."""

from collections.abc import Sequence
from dataclasses import replace

from resweep.results import Candidate
from resweep.views.chart import Chart, NothingToDrawError, Scale, Series, Tick, Values, View
from resweep.views.comparison import compare, counted_sample, nothing_scored
from resweep.views.free_run import with_unit
from resweep.views.score_axis import ScoreAxis, fit_axis
from resweep.views.source import Source
from resweep.views.wording import number, sentences

_MOST_PATHS = 300
_FEW = 20
_WIDTH = 0.24
_GOLDEN = 0.618034
_UNITS = ((7200, 3600, "hours"), (180, 60, "minutes"), (0, 1, "seconds"))


def progress(source: Source) -> View:
    """Show the best score over time at the furthest stage, whose scores all have a time."""
    sweep = source.sweep
    if not sweep.has_winner:
        raise NothingToDrawError("This sweep compares tasks, so no score is the best.")
    if not (stage := len(source.finishers())):
        raise nothing_scored(sweep)
    comparison = compare(_of_the_objective(source), stage)
    # Leave out candidates at a later stage, whose stored time is that of the later score.
    here = [each for each in comparison.entries if each.candidate.stage == stage]
    axis, now = comparison.axis(), sweep.usage.wall_seconds
    seconds, unit = next((size, name) for least, size, name in _UNITS if now >= least)
    series = replace(comparison, entries=here).scatter(
        lambda candidate: (candidate.scored_after or 0) / seconds, axis, comparison.best()
    )
    for each in series:
        each.low = each.high = None
    records = source.records(stage)
    end = max(now, records[-1].seconds if records else 0) / seconds or 1
    if records:
        times: Values = [record.seconds / seconds for record in records]
        scores: Values = [axis.clipped(record.score) for record in records]
        line = Series(
            mark="steps", tone="ink", name="best score", x=[*times, end], y=[*scores, scores[-1]]
        )
        series.insert(0, line)
    time = Scale(title=f"{unit} of running", range=(0, 1.04 * end))
    chart = Chart(x=time, y=axis.scale(), series=series)
    sampled = len(comparison.entries) < comparison.sample.total
    caption = comparison.caption("The line takes in every candidate." if sampled else None)
    return View(caption=caption, charts=[chart], stage=stage)


def stages(source: Source) -> View:
    sweep, count = source.sweep, source.sweep.progress.stages
    if count == 1:
        raise NothingToDrawError("This sweep trains every candidate in one stage.")
    sample = source.sample(1, min(source.options.limit, _MOST_PATHS))
    scores = [s for each in sample.candidates for s in each.stage_scores if s is not None]
    if not scores:
        raise nothing_scored(sweep)
    title = with_unit(sweep, sweep.objective)
    axis = fit_axis(title, scores, sweep.direction == "min", source.options.scale)
    out = ("discarded", "diverged", "failed")
    stopped = [each for each in sample.candidates if each.status in out]
    kept = [each for each in sample.candidates if each.status not in out]
    ends = {each.status for each in stopped if any(s is not None for s in each.stage_scores)}
    best = source.best()
    series = [
        *_paths(stopped, axis, "muted", " or ".join(sorted(ends))),
        *_paths(kept, axis, "hue-0", "kept"),
        _cuts(source, axis),
        *_paths([best.candidate] if best else [], axis, "winner", source.best_name),
    ]
    finishers = [*sample.finishers, *[0] * count]
    ticks = [Tick(at=n, label=f"{n}\n({finishers[n - 1]:,})") for n in range(1, count + 1)]
    x = Scale(title="stage (candidates with a result)", range=(0.7, count + 0.3), ticks=ticks)
    caption = sentences(
        f"{counted_sample(len(sample.candidates), sample.total)}.",
        *(
            f"Stage {stage} has {size:.0%} of the {sweep.sized_by}."
            for stage, size in enumerate(sweep.sizes, 1)
            if size < 1
        ),
        "Scores compare only within a stage. A cut is the worst score that its round kept.",
        None if all(map(axis.shows, scores)) else "The worst scores lie off the scale.",
    )
    chart = Chart(x=x, y=axis.scale(), series=[each for each in series if each.x])
    return View(caption=caption, charts=[chart])


def _of_the_objective(source: Source) -> Source:
    return replace(source, options=source.options.model_copy(update={"metric": None}))


def _paths(candidates: Sequence[Candidate], axis: ScoreAxis, tone: str, name: str) -> list[Series]:
    """Return a line through each candidate's stage scores, and a dot where each line ends."""
    lines = Series(mark="curve", tone=tone, name=name, thin=tone != "winner", x=[], y=[])
    ends = Series(mark="points", tone=tone, thin=len(candidates) > _FEW, x=[], y=[])
    for candidate in candidates:
        # Jitter tells apart the candidates that stop at the same stage.
        jitter = _WIDTH * (candidate.id * _GOLDEN % 1 - 0.5)
        for stage, score in enumerate(candidate.stage_scores, 1):
            if score is not None:
                text = f"candidate {candidate.id}: {number(score)}"
                for series in (lines, ends) if stage == candidate.stage else (lines,):
                    series.add(stage + jitter, axis.clipped(score), text, candidate.id)
        lines.add(None, None)
    return [lines, ends]


def _cuts(source: Source, axis: ScoreAxis) -> Series:
    series = Series(mark="line", tone="warning", name="cut", x=[], y=[])
    for stage in source.sweep.stages[-_MOST_PATHS:]:
        if stage.cut is not None and stage.kept is not None and stage.kept < stage.candidates:
            series.x += [stage.stage - 0.7 * _WIDTH, stage.stage + 0.7 * _WIDTH, None]
            series.y += [axis.clipped(stage.cut), axis.clipped(stage.cut), None]
    return series
