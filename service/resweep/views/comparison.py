"""Compare candidates at one stage. Every view of scores starts from such a comparison."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from resweep.results import ENDED, Candidate, Sweep
from resweep.store.samples import Sample
from resweep.views.chart import Mark, NothingToDrawError, Series
from resweep.views.free_run import at_least, with_unit
from resweep.views.score_axis import ScoreAxis, fit_axis, is_crowded_low
from resweep.views.source import Source
from resweep.views.wording import (
    number,
    on_validation_data,
    plus_minus,
    sentences,
    settings,
    with_size,
)
from resweep_core.errors import InputError
from resweep_core.wording import counted

_MOST_SPREADS = 300


@dataclass(frozen=True)
class Entry:
    candidate: Candidate
    metric: str
    score: float | None
    sd: float | None
    """The standard deviation over seeds. It is stored only for a candidate's latest stage."""
    lack: str = ""
    """Why there is no score: `failed`, `diverged` or `unscored`."""
    bound: str = ""
    """The words that go before a score that is only a lower bound."""

    @property
    def spread(self) -> tuple[float, float] | None:
        if self.score is None or self.sd is None:
            return None
        return self.score - self.sd, self.score + self.sd

    @cached_property
    def text(self) -> str:
        candidate = self.candidate
        score = (
            self.lack if self.score is None else f"{self.metric} {self.bound}{number(self.score)}"
        )
        spread = plus_minus(self.score, self.sd)
        return f"candidate {candidate.id}: {score}{spread}\n" + settings(candidate.params, "\n")


@dataclass(frozen=True)
class Comparison:
    source: Source
    stage: int
    metric: str
    sample: Sample
    entries: list[Entry]
    """The sampled candidates, best first."""

    @property
    def low_is_best(self) -> bool:
        return self.source.sweep.metrics[self.metric] == "min"

    @property
    def title(self) -> str:
        stages = self.source.sweep.progress.stages
        partial = f" after stage {self.stage} of {stages}" if self.stage < stages else ""
        return f"{with_unit(self.source.sweep, self.metric)}{partial}"

    @property
    def unbiased(self) -> list[Entry]:
        """The random sample alone, since the best candidates added to it would bias statistics."""
        return [each for each in self.entries if each.candidate.id not in self.sample.extra]

    def loss(self, entry: Entry) -> float:
        if entry.score is None:
            return math.inf
        return entry.score if self.low_is_best else -entry.score

    def best(self) -> Entry | None:
        if (best := self.source.best()) is None:
            return None
        return next((each for each in self.entries if each.candidate.id == best.candidate.id), None)

    def axis(self, *, trim_outliers: bool = True, spreads: bool = False) -> ScoreAxis:
        ends = [each.spread for each in self.entries if spreads and each.spread]
        return fit_axis(
            self.title,
            self._scores,
            self.low_is_best,
            self.scale,
            spreads=ends,
            trim_outliers=trim_outliers,
        )

    @property
    def scale(self) -> Literal["linear", "log"] | None:
        """The scale to force on the axis, if any.

        A metric other than the objective need not be an error, so its axis is linear unless most
        values are low.
        """
        if (asked := self.source.options.scale) or self.metric == self.source.sweep.objective:
            return asked
        return None if is_crowded_low(self._scores) else "linear"

    @property
    def _scores(self) -> list[float]:
        return [each.score for each in self.entries if each.score is not None]

    def caption(self, *reading: str | None, unbiased: bool = False) -> str:
        """Say what is drawn and at which stage, followed by the sentences in `reading`."""
        stages = self.source.sweep.progress.stages
        shown = self.unbiased if unbiased else self.entries
        lacks = Counter(each.lack for each in shown if each.lack)
        what = counted_sample(len(shown), self.sample.total, unbiased)
        if self.stage < stages:
            what += f", as of stage {self.stage} of {stages}"
            what += with_size(self.source.sweep.size_in(self.stage), self.source.sweep.sized_by)
        elif not lacks:
            what += ", fully trained"
        what += on_validation_data(self.source.sweep.kind)
        if lacks:
            scored = "scored" if self.stage < stages else "fully trained"
            counts = {scored: len(shown) - lacks.total(), **lacks}
            what += ": " + ", ".join(f"{count:,} {name}" for name, count in counts.items())
        capped = sum(bool(each.bound) for each in shown)
        return sentences(
            f"{what}.",
            f"{'Lower' if self.low_is_best else 'Higher'} is better.",
            f"For {capped:,}, the score is a lower bound: a free run was still valid at its end."
            if capped
            else None,
            *reading,
        )

    def marks(
        self,
        entries: Sequence[Entry],
        x: Callable[[Candidate], float | None],
        axis: ScoreAxis,
        mark: Mark,
        tone: str,
        name: str | None = None,
    ) -> Series:
        """Place marks at the entries' scores, with their spread. Crosses go to the worst edge."""
        entries = [each for each in entries if x(each.candidate) is not None]
        series = Series(
            mark=mark,
            tone=tone,
            name=name,
            thin=len(entries) > _MOST_SPREADS,
            x=[x(each.candidate) for each in entries],
            y=[axis.worst_edge if mark == "crosses" else each.score for each in entries],
            text=[each.text for each in entries],
            candidates=[each.candidate.id for each in entries],
        )
        spreads = [each.spread for each in entries]
        if mark in ("points", "curve") and self.draws_spread and any(spreads):
            series.low = [each and axis.clipped(each[0]) for each in spreads]
            series.high = [each and axis.clipped(each[1]) for each in spreads]
        return series

    @property
    def draws_spread(self) -> bool:
        """Whether to draw error bars, which among many candidates would hide the points."""
        return len(self.entries) <= _MOST_SPREADS and any(each.spread for each in self.entries)

    @property
    def spread_caption(self) -> str | None:
        if not self.draws_spread:
            return None
        partial = any(each.candidate.stage > self.stage for each in self.entries)
        whose = ", for candidates that went no further" if partial else ""
        return f"Bars are one standard deviation over seeds{whose}."

    def scatter(
        self, x: Callable[[Candidate], float | None], axis: ScoreAxis, best: Entry | None
    ) -> list[Series]:
        """Give a point for every candidate, coloured by whether it was kept."""
        shown = [each for each in self.entries if axis.shows(each.score)]
        off = [each for each in self.entries if not axis.shows(each.score)]
        cut = [each for each in shown if self._was_cut(each.candidate)]
        kept = [each for each in shown if not self._was_cut(each.candidate)]
        last = self.stage == self.source.sweep.progress.stages
        starred = [best] if best and axis.shows(best.score) else []
        layers = [
            self.marks(cut, x, axis, "points", "muted", "discarded"),
            self.marks(kept, x, axis, "points", "hue-0", "completed" if last else "kept"),
            self.marks(off, x, axis, "crosses", "warning", name_of_crosses(off)),
            self.marks(starred, x, axis, "star", "winner", self.source.best_name),
        ]
        return [layer for layer in layers if layer.x]

    def _was_cut(self, candidate: Candidate) -> bool:
        return candidate.status == "discarded" and candidate.stage == self.stage


def compare(source: Source, stage: int | None = None, limit: int | None = None) -> Comparison:
    """Compare candidates at `stage` if it is given, and otherwise as the options say."""
    sweep, metric = source.sweep, metric_of(source)
    stage = stage or _stage(source, metric)
    sample = source.sample(stage, limit)
    entries = [_entry(sweep, each, stage, metric) for each in sample.candidates]
    if all(each.score is None for each in entries):
        raise nothing_scored(sweep, f"a value of {metric} at stage {stage}")
    return Comparison(source, stage, metric, sample, entries)


def metric_of(source: Source) -> str:
    metric = source.options.metric or source.sweep.objective
    if metric not in source.sweep.metrics:
        raise InputError(f"{metric!r} is not one of {', '.join(source.sweep.metrics)}", "metric")
    return metric


def name_of_crosses(entries: Iterable[Entry]) -> str:
    """Name the reasons for which these candidates have no place on the score's axis."""
    return " or ".join(sorted({each.lack or "off the scale" for each in entries}))


def counted_sample(shown: int, total: int, unbiased: bool = False) -> str:
    if shown == total:
        return counted(total, "candidate")
    return (
        f"{shown:,} of {total:,} candidates ({'a' if unbiased else 'the best and a'} random draw)"
    )


def nothing_scored(sweep: Sweep, what: str = "a score") -> NothingToDrawError:
    return NothingToDrawError(f"No candidate has {what}{'' if sweep.status in ENDED else ' yet'}.")


def _stage(source: Source, metric: str) -> int:
    stages, asked = source.sweep.progress.stages, source.options.stage
    if asked and asked > stages:
        raise InputError(f"the sweep has {counted(stages, 'stage')}", "stage")
    if metric != source.sweep.objective:
        if asked not in (None, stages):
            raise InputError("before the last stage, only the objective is kept", "metric")
        return stages
    if asked:
        return asked
    if not (finishers := source.finishers()):
        raise nothing_scored(source.sweep)
    # Take the latest stage that most have finished, since later ones lack the poor regions.
    return sum(2 * count > finishers[0] for count in finishers)


def _entry(sweep: Sweep, candidate: Candidate, stage: int, metric: str) -> Entry:
    summary = candidate.metrics.get(metric) if candidate.stage == stage else None
    score = candidate.stage_scores[stage - 1]
    if metric != sweep.objective and score is not None:
        score = sweep.score_of(summary) if summary else None
    if score is None:
        is_lost = candidate.stage == stage and candidate.status in ("failed", "diverged")
        return Entry(candidate, metric, None, None, candidate.status if is_lost else "unscored")
    bound = at_least(metric, candidate.metrics) if summary else ""
    return Entry(candidate, metric, score, summary.sd if summary else None, bound=bound)
