"""What a sweep says of its own search, which the report and the dashboard show as it is."""

import math
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice

from resweep.results import Stage, Sweep

ScoresByRound = Mapping[int, Sequence[float]]

_UNITS = {
    "assimilation": "cycles",
    "classification": "cases",
    "delayed_recognition": "epochs",
    "function": None,
}
_LEAST_SAVING = 1.05
_USEFUL_CORRELATION = 0.25
_STANDARD_ERRORS = 2.5
_NEARLY_EQUAL = 0.05
"""Survivors are nearly equal if their median score is within this share of their best."""


def with_remarks(
    sweep: Sweep, scores_at: Callable[[int], ScoresByRound], widened_for: int | None = None
) -> Sweep:
    """Fill in the warnings and the saving. `scores_at` is asked only where a correlation is low."""
    sweep.training_unit, sweep.saving = _UNITS.get(sweep.kind, "steps"), _saving(sweep)
    sweep.warnings = list(islice(_misleading_stages(sweep, scores_at), 1))
    if sweep.status == "succeeded" and "cancelled" in sweep.progress.candidates:
        sweep.warnings.append("The time budget ended the search early: more time may find better.")
    if widened_for:
        search = sweep.resolved_spec["search"]
        sweep.warnings.append(
            f"To fill the cluster's {widened_for:,} CPUs, this sweep has search.candidates: "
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


def _misleading_stages(sweep: Sweep, scores_at: Callable[[int], ScoresByRound]) -> Iterator[str]:
    """Warn of each stage whose ranking the next stage does not bear out.

    Only survivors are scored twice. Where they are nearly equal their order means nothing, so those
    rounds are left out, and the rest must be too many for their correlation to be chance.
    """
    for later in range(2, sweep.progress.stages + 1):
        rounds = [
            each
            for each in sweep.stages
            if each.stage == later and each.rank_correlation is not None
        ]
        cuts = (each for each in sweep.stages if each.stage == later - 1 and each.kept is not None)
        has_discarded = any(each.kept != each.candidates for each in cuts)
        is_low = any((each.rank_correlation or 0) < _USEFUL_CORRELATION for each in rounds)
        if not (has_discarded and is_low):
            continue
        scores = scores_at(later)
        rounds = [each for each in rounds if _differ(scores.get(each.round, ()), sweep.direction)]
        if _is_too_low(rounds):
            yield (
                f"Stage {later - 1} misleads: the candidates that did best in it did not do best "
                f"in stage {later} (rank correlation {_pooled(rounds):.2f} where their scores "
                f"differed), so good ones may have been discarded. {_remedy(sweep, later - 1)}"
            )


def _is_too_low(rounds: Sequence[Stage]) -> bool:
    if not rounds:
        return False
    # Between unrelated rankings of n candidates, the correlation has a variance of 1 / (n − 1).
    error = 1 / math.sqrt(sum(each.candidates - 1 for each in rounds))
    return _pooled(rounds) + _STANDARD_ERRORS * error < _USEFUL_CORRELATION


def _pooled(rounds: Sequence[Stage]) -> float:
    correlations = [each.rank_correlation or 0 for each in rounds]
    return statistics.fmean(correlations, [each.candidates - 1 for each in rounds])


def _differ(scores: Sequence[float], direction: str) -> bool:
    if not scores:
        return False
    best = min(scores) if direction == "min" else max(scores)
    return not math.isclose(best, statistics.median(scores), rel_tol=_NEARLY_EQUAL)


def _remedy(sweep: Sweep, stage: int) -> str:
    if (size := sweep.size_in(stage)) < 1:
        return (
            f"Its models have only {size:.0%} of their units: raise search.discard.sizes or "
            "search.discard.size_keep, or set search.discard.sizes to []."
        )
    return (
        "Give it a larger share of the training in search.discard.stages, raise "
        "search.discard.keep, or set search.discard to null."
    )
