"""Guiding a search with stages by size by the candidates that reached the full size.

A small reservoir has a short memory, so it prefers other settings than a large one. Its scores
therefore count only as far as a Gaussian process of the final ranks finds them useful.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from resweep_core.search.history import Candidate
from resweep_core.search.ranking import best_first, can_win, loss, thinned
from resweep_core.search.space import Subspace
from resweep_core.terms import Direction
from resweep_core.threads import one_thread

_KAPPA = 1.0
"""The confidence bound is wider than usual, since few candidates reach the full size."""


@dataclass(frozen=True)
class FullSizeGuide:
    subspace: Subspace
    direction: Direction

    def ranked(
        self, small: Sequence[Candidate], count: int, earlier: Sequence[Candidate]
    ) -> list[Candidate] | None:
        """Sort small models so that the first `count` are the most promising at full size.

        They come sorted by score. Return None if too few candidates have completed.
        """
        from resweep_core.search.gaussian_process import promising_order

        scored = [each for each in small if each.score is not None]
        if not scored:
            return None
        at = scored[0].stage - 1
        observed = self.observed([each for each in earlier if each.stage > at + 1])
        if not observed:
            return None
        both = [*observed, *scored]
        losses = np.array([loss(each.stage_scores[at], self.direction) for each in both])
        # The small model's rank counts as one more setting.
        ranks = np.searchsorted(np.sort(losses), losses) / len(both)
        settings = self.subspace.positions([each.params for each in both], np.random.default_rng(0))
        points, options = np.split(np.column_stack([settings, ranks]), [len(observed)])
        with one_thread():
            order = promising_order(options, points, count, _KAPPA)
        return [*(scored[index] for index in order), *small[len(scored) :]]

    def observed(self, earlier: Sequence[Candidate]) -> Sequence[Candidate]:
        """Select those with a final result, best first. A fit needs more winners than axes."""
        from resweep_core.search.gaussian_process import TRAINING_POINTS

        winners = list(filter(can_win, earlier))
        axes = sum(each.size > 1 for each in self.subspace.dimensions)
        if len(winners) <= max(1, axes):
            return []
        ended = (each for each in earlier if each.stage == winners[0].stage or each.score is None)
        return thinned(best_first(ended, self.direction), TRAINING_POINTS)
