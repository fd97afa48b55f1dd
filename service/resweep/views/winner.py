"""The winner's test score beside the baselines', with warnings about its parameters."""

from resweep.results import ENDED, Best, Sweep
from resweep.views.baselines import baseline_name, baseline_scores, standing
from resweep.views.chart import Chart, NothingToDrawError, Scale, Series, Tick, View
from resweep.views.comparison import metric_of
from resweep.views.edges import edge_notes
from resweep.views.free_run import at_least, valid_time_note, with_unit
from resweep.views.source import Source
from resweep.views.wording import label, number, plus_minus, sentences

_PENDING = "The winner is scored on test data once the search has ended."


def winner(source: Source) -> View:
    sweep, metric = source.sweep, metric_of(source)
    if (best := source.best()) is None:
        is_pending = sweep.has_winner and sweep.status not in ENDED
        raise NothingToDrawError(_PENDING if is_pending else "This sweep has no winner.")
    notes = list(edge_notes(sweep, best.candidate))
    summary = (best.test or {}).get(metric)
    if summary is None or (score := sweep.score_of(summary)) is None:
        if sweep.kind == "function":
            return View(caption="A function has no test data and no baselines.", notes=notes)
        if not sweep.confirms:
            return View(caption="The spec turns confirm off, and with it the test.", notes=notes)
        lack = f"The {source.best_name} has no {metric} on test data."
        if found := standing(sweep, best, metric) if metric == sweep.objective else None:
            lack = found.text
        caption = lack if sweep.status in ENDED else _PENDING
        return View(caption=caption, notes=notes)
    found = standing(sweep, best, metric)
    findings: list[str] = []
    if found:
        (findings if found.outcome == "ahead" else notes).append(found.text)
    if metric == "valid_time" and (note := valid_time_note(sweep, best)):
        (notes if at_least(metric, best.test) else findings).append(note)
    origin = (
        f"The {sweep.aggregate} over {summary.n:,} seeds that the search never used, "
        "± one standard deviation."
        if summary.n > 1
        else "The score of one seed that the search never used."
    )
    better = f"{'Lower' if sweep.metrics[metric] == 'min' else 'Higher'} is better."
    chart = _chart(sweep, best, metric, score, summary.sd)
    return View(caption=sentences(origin, better), charts=[chart], notes=notes, findings=findings)


def _chart(sweep: Sweep, best: Best, metric: str, score: float, sd: float | None) -> Chart:
    baselines = baseline_scores(best, metric)
    own = Series(mark="columns", tone="winner", x=[0], y=[score])
    if sd is not None:
        own.low, own.high = [score - sd], [score + sd]
    others = Series(
        mark="columns", tone="muted", x=list(range(1, len(baselines) + 1)), y=[*baselines.values()]
    )
    bound = at_least(metric, best.test)
    names = [f"winner\n{bound}{number(score, 4)}{'' if bound else plus_minus(score, sd)}"]
    names += [
        "\n".join(label(baseline_name(name)).split())
        + f"\n{at_least(metric, best.baselines[name])}{number(value, 4)}"
        for name, value in baselines.items()
    ]
    ticks = [Tick(at=index, label=name) for index, name in enumerate(names)]
    return Chart(
        x=Scale(range=(-0.7, len(ticks) - 0.3), ticks=ticks),
        y=Scale(title=f"test {with_unit(sweep, metric)}"),
        series=[own, others] if baselines else [own],
    )
