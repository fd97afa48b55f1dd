"""The winner's test score beside the baselines', with warnings about its parameters."""

import math
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from resweep.results import ENDED, Best, Candidate, Sweep
from resweep.views.baselines import baseline_name, baseline_scores, standing
from resweep.views.chart import Chart, NothingToDrawError, Scale, Series, Tick, View
from resweep.views.comparison import metric_of
from resweep.views.free_run import at_least, valid_time_note, with_unit
from resweep.views.parameter import parameter_of
from resweep.views.source import Source
from resweep.views.wording import label, number, plus_minus, sentences
from resweep_core.errors import InputError
from resweep_core.search.dimensions import Choice, Dimension

_EDGE = 0.05
_PENDING = "The winner is scored on test data once the search has ended."


def winner(source: Source) -> View:
    sweep, metric = source.sweep, metric_of(source)
    if (best := source.best()) is None:
        is_pending = sweep.has_winner and sweep.status not in ENDED
        raise NothingToDrawError(_PENDING if is_pending else "This sweep has no winner.")
    notes = list(_edge_notes(sweep, best.candidate))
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


def _edge_notes(sweep: Sweep, best: Candidate) -> Iterator[str]:
    """Warn of each parameter that is at an end of its range, if the range could be widened."""
    for path, value in best.params.items():
        if path not in sweep.axes:  # An average of candidates has no place on an axis.
            continue
        dimension = parameter_of(sweep, path).dimension
        if not (side := _side(dimension, value)):
            continue
        end = dimension.extremes[0 if side < 0 else -1]
        beyond = end + side if isinstance(value, int) else math.nextafter(end, side * math.inf)
        if not _is_allowed(sweep, {**best.params, path: beyond}):
            continue
        low, high = label(dimension.extremes[0]), label(dimension.extremes[-1])
        place = "at" if math.isclose(value, end, rel_tol=0.2) else "near"
        yield (
            f"{path} = {label(value)} is {place} the {'bottom' if side < 0 else 'top'} of its "
            f"range, {low} to {high}: a wider range may hold a better model."
        )


def _is_allowed(sweep: Sweep, params: dict[str, Any]) -> bool:
    # Imported here, since no other view needs the kinds.
    from resweep_core.search.spec import Spec

    try:
        Spec.model_validate(sweep.resolved_spec).experiment_at(params)
    except (InputError, ValidationError):  # The spec of an old sweep may be valid no longer.
        return False
    return True


def _side(dimension: Dimension, value: float) -> int:
    """Return -1 at the bottom of the range, 1 at its top, and otherwise 0."""
    if not dimension.ordered or dimension.size < 3:
        return 0
    if isinstance(dimension, Choice):
        return int(value == dimension.values[-1]) - int(value == dimension.values[0])
    position = dimension.position(value)
    return (position > 1 - _EDGE) - (position < _EDGE)
