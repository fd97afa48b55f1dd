"""Predicting a candidate's final score from its score with a share of the units.

A small reservoir prefers somewhat other settings than a large one. So the gain from growing is
learned, as a function of the settings, from the candidates that have gone on from each stage.
"""

from collections.abc import Sequence
from dataclasses import dataclass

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

        whole = [each for each in known if each.stage and None not in each.stage_scores]
        completed = list(filter(can_win, whole))
        if len(completed) < _FEWEST_COMPLETED:
            return None
        last = completed[0].stage
        # One that finished the last stage but cannot win has missed a threshold or a bound.
        scored = [c for c in candidates if can_win(c) or (c.score is not None and c.stage < last)]
        scores = (score for each in (*whole, *scored) for score in each.stage_scores)
        # An error gains by a factor.
        scale = np.log if all(score is None or score > 0 for score in scores) else np.asarray
        sign, positions = loss(1.0, self.direction), self._positions(scored)
        losses = sign * scale(np.array([each.score for each in scored], float))
        stages, variances = np.array([each.stage for each in scored]), np.zeros(len(scored))
        with one_thread():
            for stage in range(min(stages, default=last), last):
                grown = [each for each in whole if each.stage > stage][-TRAINING_POINTS:]
                pairs = scale(
                    np.array([c.stage_scores[stage - 1 : stage + 1] for c in grown], float)
                )
                gains, behind = sign * (pairs[:, 1] - pairs[:, 0]), stages <= stage
                mean, sd = regress(self._positions(grown), gains, positions[behind])
                losses[behind] += mean
                variances[behind] += sd**2
        bounds = losses - kappa * np.sqrt(variances)
        expected = dict(zip((each.id for each in scored), bounds.tolist(), strict=True))
        return sorted(candidates, key=lambda each: (expected.get(each.id, np.inf), each.id))

    def _positions(self, candidates: Sequence[Candidate]) -> Floats:
        return self.arm.positions([each.params for each in candidates], np.random.default_rng(0))
