"""Print a sweep's result for a person to read."""

from itertools import islice
from typing import Any

from resweep.cli.cells import print_cells, print_place_in_comparison
from resweep.cli.classes import print_confusion
from resweep.cli.reading import print_parts
from resweep.cli.terminal import cell, print_table, say
from resweep.client.client import Client
from resweep.client.progress import describe, duration, status_word
from resweep.results import ENDED, Best, Candidate, Summary, Sweep
from resweep.views.baselines import baseline_name, standing
from resweep.views.free_run import at_least, climate_note, valid_time_note, with_unit
from resweep.views.wording import (
    deviation,
    on_validation_data,
    plus_minus,
    scored_steps,
    short_names,
    with_size,
)
from resweep_core.wording import counted

_LEADERS = 5
_STUDY_ROWS = 100
"""How many candidates of a grid are printed, where a search shows only its best."""
_COLOURS = {"succeeded": "green", "failed": "red"}
_STANDING_STYLES = {
    "ahead": "green",
    "level": "yellow",
    "behind": "bold yellow",
    "unscored": "bold red",
}


def print_report(client: Client, sweep: Sweep) -> None:
    best = client.best(sweep)
    if sweep.compare:
        _print_state(client, sweep)
        print_cells(client, sweep)
    elif best and best.test and sweep.is_direct:
        _print_forecaster(client, sweep, best)
        _print_state(client, sweep)
        _print_best(client, sweep, best)
    else:
        _print_state(client, sweep)
        _print_candidates(client, sweep)
        if best:
            _print_best(client, sweep, best)
            _print_edges(client, sweep)
            _print_test(sweep, best)
            _print_errors_by_lead(client, sweep)
            _print_free_run(client, sweep)
            print_confusion(client, sweep)
    if sweep.note and sweep.note != sweep.error:
        say()
        say(f"{sweep.note[0].upper()}{sweep.note[1:].rstrip('.')}.", "yellow")


def _print_forecaster(client: Client, sweep: Sweep, best: Best) -> None:
    """Print what a forecaster's user needs first: the error to expect, and how it was measured."""
    test = {name: sweep.score_of(summary) for name, summary in (best.test or {}).items()}
    names = [
        name for name in dict.fromkeys(["mae", "rmse", "mase", sweep.objective]) if name in test
    ]
    ordered = sorted(best.baselines.items(), key=lambda each: each[0] != "seasonal_naive")
    say(f"Error on test data, {scored_steps(sweep.resolved_spec['experiment'])}", "bold")
    print_table(
        ("", *names),
        [
            (baseline_name(name), *map(metrics.get, names))
            for name, metrics in [("forecast", test), *ordered]
        ],
    )
    say("mae and rmse are in the data's own units.", "dim")
    if found := standing(sweep, best, sweep.objective):
        say(found.text, _STANDING_STYLES[found.outcome])
    if (coverage := test.get("coverage")) is not None:
        say(f"The 80% prediction interval held {coverage:.0%} of the test values.")
    if sweep.data:
        print_parts(sweep.data)
        say("The model was then fitted again on all the data.")
    _print_errors_by_lead(client, sweep)
    say()


def _print_state(client: Client, sweep: Sweep) -> None:
    title = f"{sweep.name} ({sweep.id})" if sweep.name else f"Sweep {sweep.id}"
    usage, counts = sweep.usage, sweep.progress.candidates
    if sweep.status == "paused" or sweep.progress.is_interrupted:
        state = f"{status_word(sweep)} at {sweep.progress.fraction:.0%}"
    elif sweep.status == "running":
        state = f"running, {sweep.progress.fraction:.0%} done: {describe(sweep)}"
    elif sweep.status == "queued":
        state = "queued"
    else:
        state = f"{sweep.status} after {duration(usage.wall_seconds)}"
    say(f"{title}: {state}", f"bold {_COLOURS.get(sweep.status, '')}")
    print_place_in_comparison(client, sweep)
    if sweep.error:
        say(sweep.error, "red")
    if counts:
        by_status = ", ".join(f"{count:,} {status}" for status, count in sorted(counts.items()))
        say(f"  Candidates: {by_status}")
    if sweep.status == "succeeded" and sweep.progress.stages > 1:
        amount = sweep.training_unit and f"{usage.train_steps:,} {sweep.training_unit}"
        if amount and sweep.size_in(1) < 1:
            amount += " in full-size equivalents"
        saving = f"{sweep.saving:.1f}x less than without discarding" if sweep.saving else None
        if training := ", ".join(filter(None, (amount, saving))):
            say(f"  Training: {training}")
    if sweep.status in ENDED and usage.parallel_efficiency is not None:
        say(f"  Parallel efficiency: {usage.parallel_efficiency:.0%}")
    if correlations := _correlations(sweep):
        say(f"  Rank correlation between stages, among survivors: {correlations}")
    for warning in sweep.warnings:
        say(f"  {warning}", "yellow")


def _correlations(sweep: Sweep) -> str:
    """Give each stage's rank correlation with the stage before, averaged over the rounds."""
    by_stage: dict[int, list[float]] = {}
    for stage in sweep.stages:
        is_telling = sweep.is_cut_by_score(stage.round, stage.stage - 1)
        if is_telling and stage.rank_correlation is not None:
            by_stage.setdefault(stage.stage, []).append(stage.rank_correlation)
    return ", ".join(f"{sum(each) / len(each):.2f}" for _, each in sorted(by_stage.items()))


def _print_candidates(client: Client, sweep: Sweep) -> None:
    is_study = sweep.is_grid or not sweep.has_winner
    rows = _STUDY_ROWS if is_study else _LEADERS
    shown = list(islice(client.candidates(sweep, sort="rank" if sweep.has_winner else "id"), rows))
    if not shown or (sweep.error and not any(each.score is not None for each in shown)):
        return
    total = sum(sweep.progress.candidates.values())
    which = f"The {'best' if sweep.has_winner else 'first'} {len(shown)} of {total:,} candidates"
    which = "All candidates" if len(shown) == total else which
    better = "lower" if sweep.direction == "min" else "higher"
    say()
    say(f"{which}{on_validation_data(sweep.kind)} ({better} {sweep.objective} is better)", "bold")
    all_completed = all(each.status == "completed" for each in shown)
    names = short_names(sweep.axes).values() if len(sweep.axes) > 2 else sweep.axes
    headers = ["#", with_unit(sweep, sweep.objective), "sd", *names]
    table = [
        [each.id, *_score_and_spread(sweep, each), *(each.params.get(path) for path in sweep.axes)]
        for each in shown
    ]
    if not all_completed:
        headers.append("status")
        for row, each in zip(table, shown, strict=True):
            row.append(_status(sweep, each))
    print_table(headers, table)
    broken = [each for each in shown if each.status in ("diverged", "failed") and each.reason]
    for each in list({each.reason: each for each in broken[::-1]}.values())[::-1][:3]:
        say(f"  Candidate {each.id} {each.status}: {each.reason}", "yellow")


def _score_and_spread(sweep: Sweep, candidate: Candidate) -> tuple[str | None, str | None]:
    if candidate.score is None:
        return None, None
    summary = candidate.metrics.get(sweep.objective)
    sd = None if summary is None or summary.sd is None else deviation(candidate.score, summary.sd)
    return at_least(sweep.objective, candidate.metrics) + cell(candidate.score), sd


def _status(sweep: Sweep, candidate: Candidate) -> str:
    if candidate.status == "completed" or sweep.progress.stages == 1 or not candidate.stage:
        return candidate.status
    size = with_size(sweep.size_in(candidate.stage), sweep.sized_by)
    return f"{candidate.status}, stage {candidate.stage}/{sweep.progress.stages}{size}"


def _print_best(client: Client, sweep: Sweep, best: Best) -> None:
    title = "Winner" if sweep.status == "succeeded" else "Best so far"
    score = cell(best.candidate.score)
    if best.confirm_score is not None:
        seeds = "new seeds" if sweep.resolved_spec["confirm"]["seeds"] > 1 else "a new seed"
        score = f"{cell(best.confirm_score)} on {seeds}"
    score = f"{sweep.objective} {at_least(sweep.objective, best.candidate.metrics)}{score}"
    part = "validation " * (sweep.kind != "function")
    say()
    say(f"{title}: candidate {best.candidate.id}, {part}{score}", "bold")
    if members := best.candidate.params.get("members"):
        say(f"  It is the average of the best {len(members)} candidates.")
        return
    for path, value in best.candidate.params.items():
        is_chosen = (path, value) == ("readout.regularization", "auto") and sweep.has_model
        say(f"  {path}: {cell(value)}{_chosen_penalty(client, sweep) if is_chosen else ''}")


def _chosen_penalty(client: Client, sweep: Sweep) -> str:
    penalty = _about(client, sweep).get("regularization")
    return "" if penalty is None else f", which chose {cell(penalty)} for the exported model"


def _about(client: Client, sweep: Sweep) -> dict[str, Any]:
    from resweep_core.models.base import read_about

    return read_about(client.download(sweep, "model"))


def _print_edges(client: Client, sweep: Sweep) -> None:
    """Print the parameters whose range may be too narrow."""
    for note in client.view(sweep, "winner").notes:
        if note.startswith(tuple(sweep.axes)):
            say(f"  {note}", "yellow")


def _print_test(sweep: Sweep, best: Best) -> None:
    """Print the test scores: the objective, then the metrics that a baseline has too."""
    if not best.test or sweep.objective not in best.test:
        return
    test, baselines = best.test, best.baselines
    compared = [
        name for name in test if any(each.get(name) is not None for each in baselines.values())
    ]
    names = dict.fromkeys([sweep.objective, *(compared or (name for name in test if test[name].n))])
    say()
    ahead = ""
    if sweep.kind == "forecast":
        ahead = f", {scored_steps(sweep.resolved_spec['experiment'])}"
    seeds = test[sweep.objective].n
    over = f" ({sweep.aggregate} ± sd over {seeds} seeds)" * (seeds > 1)
    say(f"On test data{ahead}{over}", "bold")
    rows = [
        (
            with_unit(sweep, name),
            _test_score(sweep, name, test),
            *(at_least(name, each) + cell(each.get(name)) for each in baselines.values()),
        )
        for name in names
    ]
    if any(summary.n for summary in test.values()):
        print_table(("", "winner", *map(baseline_name, baselines)), rows)
    if note := valid_time_note(sweep, best):
        say(note)
    if found := standing(sweep, best, sweep.objective):
        say(found.text, _STANDING_STYLES[found.outcome])


def _print_errors_by_lead(client: Client, sweep: Sweep) -> None:
    """Print the exported model's errors, for each column in its own unit."""
    if not (sweep.kind == "forecast" and sweep.data and sweep.has_model and sweep.confirms):
        return
    from resweep_core.models.base import forecast_errors

    about = _about(client, sweep)
    if not (errors := forecast_errors(about)):
        return
    say()
    say("The model's forecast on test data (rmse, by steps ahead)", "bold")
    rows = zip(about["outputs"], *errors.values(), strict=True)
    print_table(("", *map(str, errors)), list(islice(rows, _STUDY_ROWS)))
    if about["runs_free"] and about["inputs"] == about["outputs"]:
        say("It runs on its own output.")


def _print_free_run(client: Client, sweep: Sweep) -> None:
    if not (sweep.has_model and sweep.resolved_spec["experiment"].get("free_run")):
        return
    about = _about(client, sweep)
    if ngrc := about.get("ngrc"):
        steps = counted(ngrc["delays"], "step")
        degree = f"degree {ngrc['degree']}"
        say(f"Within max_terms, the model's polynomials are of {degree}, on the inputs of {steps}.")
    if climate := about.get("climate"):
        say(climate_note(climate), "yellow" if climate["escapes_at"] else "")


def _test_score(sweep: Sweep, metric: str, test: dict[str, Summary]) -> str:
    score, bound = sweep.score_of(test[metric]), at_least(metric, test)
    return bound + cell(score) + ("" if bound else plus_minus(score, test[metric].sd))
