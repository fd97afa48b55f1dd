"""A sweep's progress, shown on standard error."""

import sys
from collections.abc import Iterable, Iterator

from tqdm import tqdm

from resweep.results import ENDED, Sweep


def displayed(updates: Iterable[Sweep]) -> Iterator[Sweep]:
    """Draw a bar in a terminal or notebook. In a log, print a line at each stage and tenth."""
    in_notebook = "ipykernel" in sys.modules
    live = in_notebook or sys.stderr.isatty()
    layout = "{percentage:3.0f}% |{bar:12}| {elapsed}  {desc}"
    logged = None
    with tqdm(
        total=1.0, bar_format=layout, leave=in_notebook, dynamic_ncols=True, disable=not live
    ) as bar:
        for number, sweep in enumerate(updates):
            for warning in sweep.warnings if number == 0 and sweep.status not in ENDED else ():
                bar.write(warning, sys.stderr)
            if live:
                bar.n = sweep.progress.fraction
                bar.set_description_str(describe(sweep))
            elif (reached := (_activity(sweep), int(10 * sweep.progress.fraction))) != logged:
                print(f"{sweep.progress.fraction:4.0%}  {describe(sweep)}", file=sys.stderr)
                logged = reached
            yield sweep


def describe(sweep: Sweep) -> str:
    progress = sweep.progress
    parts = [_activity(sweep)]
    if progress.seconds_left is not None:
        parts.append(f"{duration(progress.seconds_left)} left")
    if score := best_score(sweep):
        parts.append(f"best {score}")
    return ", ".join(parts)


def best_score(sweep: Sweep) -> str | None:
    if (score := sweep.progress.best_score) is None:
        return None
    return f"{sweep.objective} {'at least ' * sweep.progress.best_is_lower_bound}{score:.4g}"


def status_word(sweep: Sweep) -> str:
    return "interrupted" if sweep.progress.is_interrupted else sweep.status


def duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f} s"
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _activity(sweep: Sweep) -> str:
    progress = sweep.progress
    if progress.is_interrupted:
        return "waiting for a dispatcher"
    if sweep.compare and sweep.status == "running":
        ended = sum(progress.cells.get(status, 0) for status in ENDED)
        return f"{ended} of {sum(progress.cells.values())} cells done"
    if sweep.status == "queued" or (sweep.status == "running" and progress.phase is None):
        return "waiting for workers"
    if sweep.status != "running":
        return sweep.status
    if progress.phase == "confirm":
        return "confirming finalists"
    if progress.phase == "final":
        return "testing the winner" if sweep.confirms else "making the winner's model"
    counts = [
        ("round", progress.round, progress.rounds),
        ("stage", progress.stage, progress.stages),
    ]
    return " ".join(f"{name} {at}/{of}" for name, at, of in counts if of > 1) or "training"
