"""Predicting a candidate's final score from the score of a smaller reservoir.

A small reservoir prefers somewhat other settings than a large one. So a Gaussian process learns
the gain from one stage to the next, as a function of the settings, from those that ran both.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.search.history import Candidate
from resweep_core.search.ranking import can_win, loss
from resweep_core.search.space import Subspace
from resweep_core.terms import Direction
from resweep_core.threads import one_thread

_MIN_COMPLETED = 3


@dataclass(frozen=True)
class SizeExtrapolation:
    subspace: Subspace
    direction: Direction

    def ranked(
        self, candidates: Sequence[Candidate], known: Sequence[Candidate], kappa: float = 0
    ) -> list[Candidate] | None:
        """Sort candidates by their expected final score, less `kappa` standard deviations.

        Those with no score go last. Return None if too few of the `known` ones are completed.
        """
        from resweep_core.search.gaussian_process import TRAINING_POINTS, regress

        valid = [each for each in known if each.stage and None not in each.stage_scores]
        completed = list(filter(can_win, valid))
        if len(completed) < _MIN_COMPLETED:
            return None
        last = completed[0].stage
        # One that finished the last stage but cannot win has missed a threshold or a bound.
        scored = [c for c in candidates if can_win(c) or (c.score is not None and c.stage < last)]
        scores = (score for each in (*valid, *scored) for score in each.stage_scores)
        # Errors change by factors, so positive scores are modelled on a log scale.
        scale = np.log if all(score is None or score > 0 for score in scores) else np.asarray
        sign, positions = loss(1.0, self.direction), self._positions(scored)
        losses = sign * scale(np.array([each.score for each in scored], float))
        stages, variances = np.array([each.stage for each in scored]), np.zeros(len(scored))
        with one_thread():
            for stage in range(min(stages, default=last), last):
                promoted = [each for each in valid if each.stage > stage][-TRAINING_POINTS:]
                pairs = scale(
                    np.array([c.stage_scores[stage - 1 : stage + 1] for c in promoted], float)
                )
                gains, is_behind = sign * (pairs[:, 1] - pairs[:, 0]), stages <= stage
                mean, sd = regress(self._positions(promoted), gains, positions[is_behind])
                losses[is_behind] += mean
                variances[is_behind] += sd**2
        bounds = losses - kappa * np.sqrt(variances)
        expected = dict(zip((each.id for each in scored), bounds.tolist(), strict=True))
        return sorted(candidates, key=lambda each: (expected.get(each.id, np.inf), each.id))

    def _positions(self, candidates: Sequence[Candidate]) -> Floats:
        return self.subspace.positions(
            [each.params for each in candidates], np.random.default_rng(0)
        )
