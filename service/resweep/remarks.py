"""What a sweep says of its own search, which the report and the dashboard show as it is."""

import math
import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from resweep.results import Stage, Sweep

Survivors = Sequence[tuple[int, float, float]]
"""The round of each candidate that reached a stage, and its scores in the one before and in it."""

_UNITS = {
    "assimilation": "cycles",
    "classification": "cases",
    "delayed_recognition": "epochs",
    "function": None,
}
_LEAST_SAVING = 1.05
_USEFUL_CORRELATION = 0.25
_STANDARD_ERRORS = 2.5
_FEWEST_SURVIVORS = 5
_NEARLY_EQUAL = 0.05
"""Survivors are nearly equal if their median score is within this share of their best."""


def with_remarks(
    sweep: Sweep, scores_at: Callable[[int], Survivors], widened_for: int | None = None
) -> Sweep:
    """Fill in the warnings and the saving. `scores_at` is asked only about a stage in doubt."""
    sweep.training_unit, sweep.saving = _UNITS.get(sweep.kind, "steps"), _saving(sweep)
    sweep.warnings = list(islice(_misleading_stages(sweep, scores_at), 1))
    if sweep.status == "succeeded" and "cancelled" in sweep.progress.candidates:
        sweep.warnings.append("The time budget ended the search early: more time may find better.")
    if widened_for:
        search = sweep.resolved_spec["search"]
        sweep.warnings.append(
            f"To use more of the cluster's {widened_for:,} CPUs, this sweep has search.candidates: "
            f"{search['candidates']}, rounds: {search['rounds']} and lag: {search['lag']}. "
            "Set those to get the same results elsewhere."
        )
    return sweep


def _saving(sweep: Sweep) -> float | None:
    """Give the saving only where no training was left out for another reason than discarding."""
    usage, counts = sweep.usage, sweep.progress.candidates
    is_cut_short = "cancelled" in counts or sweep.resolved_spec["experiment"].get("stop_early")
    if (
        sweep.status != "succeeded"
        or is_cut_short
        or not (counts.get("discarded") and usage.train_steps)
    ):
        return None
    ratio = usage.train_steps_without_discard / usage.train_steps
    return ratio if ratio >= _LEAST_SAVING else None


def _misleading_stages(sweep: Sweep, scores_at: Callable[[int], Survivors]) -> Iterator[str]:
    """Warn of each stage whose ranking the next stage does not bear out.

    Only survivors are scored twice, and a round may have a single one, so all rounds are pooled.
    Where the survivors are nearly equal, their order means nothing.
    """
    for stage in range(1, sweep.progress.stages):
        cuts = {
            each.round
            for each in sweep.stages
            if each.stage == stage
            and each.kept not in (None, each.candidates)
            and sweep.is_cut_by_score(each.round, stage)
        }
        following = [e for e in sweep.stages if e.stage == stage + 1 and e.round in cuts]
        if not any(map(_is_in_doubt, following)):
            continue
        pairs = [(first, then) for round, first, then in scores_at(stage + 1) if round in cuts]
        if len(pairs) < _FEWEST_SURVIVORS:
            continue
        before, after = zip(*pairs, strict=True)
        if len(set(before)) == 1 or not _differ(after, sweep.direction):
            continue
        correlation = statistics.correlation(_ranks(before), _ranks(after))
        # Fisher's transformation, with Fieller's variance for ranks.
        margin = _STANDARD_ERRORS * math.sqrt(1.06 / (len(pairs) - 3))
        if correlation < math.tanh(math.atanh(_USEFUL_CORRELATION) - margin):
            yield (
                f"Stage {stage} misleads: the candidates that did best in it did not do best "
                f"in stage {stage + 1} (rank correlation {correlation:.2f} among {len(pairs):,} "
                f"survivors), so good ones may have been discarded. {_remedy(sweep, stage)}"
            )


def _is_in_doubt(stage: Stage) -> bool:
    """Whether the stage's correlation is low, or it has too few candidates for a telling one."""
    is_low = stage.rank_correlation is not None and stage.rank_correlation < _USEFUL_CORRELATION
    return is_low or stage.candidates < _FEWEST_SURVIVORS


def _ranks(scores: Sequence[float]) -> list[float]:
    ordered = sorted(scores)
    return [(bisect_left(ordered, each) + bisect_right(ordered, each)) / 2 for each in scores]


def _differ(scores: Sequence[float], direction: str) -> bool:
    best = min(scores) if direction == "min" else max(scores)
    return not math.isclose(best, statistics.median(scores), rel_tol=_NEARLY_EQUAL)


def _remedy(sweep: Sweep, stage: int) -> str:
    if (size := sweep.size_in(stage)) < 1:
        return (
            f"Its models have only {size:.0%} of their {sweep.sized_by}: raise "
            "search.discard.sizes or search.discard.size_keep, or set search.discard.sizes to []."
        )
    return (
        "Give it a larger share of the training in search.discard.stages, raise "
        "search.discard.keep, or set search.discard to null."
    )
