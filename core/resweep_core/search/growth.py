"""Predicting a candidate's final score from its score with a share of the units.

A small reservoir prefers somewhat other settings than a large one. So the gain from growing is
learned, as a function of the settings, from the candidates that have been completed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.search.history import Candidate
from resweep_core.search.ranking import can_win, loss
from resweep_core.search.space import Arm
from resweep_core.terms import Direction
from resweep_core.threads import one_thread

_FEWEST_COMPLETED = 3


@dataclass(frozen=True)
class Growth:
    arm: Arm
    direction: Direction

    def ranked(
        self, candidates: Sequence[Candidate], known: Sequence[Candidate], kappa: float = 0
    ) -> list[Candidate] | None:
        """Sort candidates by their expected final score, less `kappa` standard deviations.

        Those with no score go last. Return None if too few of the `known` ones are completed.
        """
        from resweep_core.search.screen import TRAINING_POINTS, regress

        completed = [each for each in known if can_win(each) and None not in each.stage_scores]
        if len(completed := completed[-TRAINING_POINTS:]) < _FEWEST_COMPLETED:
            return None
        past = np.array([each.stage_scores for each in completed], float)
        # One that finished the last stage but cannot win has missed a threshold or a bound.
        scored = [
            each
            for each in sorted(candidates, key=attrgetter("stage"))
            if can_win(each) or (each.score is not None and each.stage < past.shape[1])
        ]
        losses = np.array([each.score for each in scored], float)
        if (past > 0).all() and (losses > 0).all():  # An error gains by a factor.
            past, losses = np.log(past), np.log(losses)
        past, losses = (each * loss(1.0, self.direction) for each in (past, losses))
        points, others, start = self._positions(completed), self._positions(scored), 0
        with one_thread():
            for stage, group in groupby(each.stage for each in scored):
                own = slice(start, start := start + len(list(group)))
                mean, sd = regress(points, past[:, -1] - past[:, stage - 1], others[own])
                losses[own] += mean - kappa * sd
        expected = dict(zip((each.id for each in scored), losses.tolist(), strict=True))
        return sorted(candidates, key=lambda each: (expected.get(each.id, np.inf), each.id))

    def _positions(self, candidates: Sequence[Candidate]) -> Floats:
        return self.arm.positions([each.params for each in candidates], np.random.default_rng(0))
