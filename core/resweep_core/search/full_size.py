"""Guiding a search with stages by size by the candidates that reached the full size.

A small reservoir has a short memory, so it prefers other settings than a large one. Its scores
therefore only screen the candidates, and a Gaussian process of the final ranks steers the search.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from resweep_core.search import scatter
from resweep_core.search.dimensions import Choice, Positions
from resweep_core.search.history import Candidate
from resweep_core.search.ranking import best_first, can_win, loss, thinned
from resweep_core.search.space import Subspace
from resweep_core.terms import Direction
from resweep_core.threads import one_thread

_OPTIONS = 2048
_PARENTS = 6
_WIDTHS = (0.03, 1.0)
"""Draws around a parent have a standard deviation in this range, on a log scale."""
_DRAWING_KAPPA = 1.5
_CUTTING_KAPPA = 1.0
"""Both confidence bounds are wider than usual, since few candidates reach the full size."""


@dataclass(frozen=True)
class FullSizeGuide:
    subspace: Subspace
    direction: Direction

    def draw(
        self, count: int, earlier: Sequence[Candidate], rng: np.random.Generator
    ) -> Positions | None:
        """Draw a round's positions, or return None if too few candidates have completed."""
        from resweep_core.search.gaussian_process import promising_order

        if not (observed := self._observed(earlier)):
            return None
        points = self.subspace.positions([each.params for each in observed], rng)
        winners = min(_PARENTS, sum(map(can_win, observed)))
        centres = scatter.parents(points[:winners], max(count, _OPTIONS))
        low, high = np.log(_WIDTHS)
        widths = np.exp(rng.uniform(low, high, (len(centres), 1)))
        dimensions = self.subspace.dimensions
        options = scatter.around(centres, rng.random(centres.shape), widths, dimensions)
        for column, each in zip(options.T, dimensions, strict=True):
            if isinstance(each, Choice):  # Draws of the same value are the same point.
                column[:] = np.minimum(column * each.size // 1 + 0.5, each.size - 0.5) / each.size
        with one_thread():
            return options[promising_order(options, points, count, _DRAWING_KAPPA)[:count]]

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
        observed = self._observed([each for each in earlier if each.stage > at + 1])
        if not observed:
            return None
        both = [*observed, *scored]
        losses = np.array([loss(each.stage_scores[at], self.direction) for each in both])
        # The small model's rank counts as one more setting.
        ranks = np.searchsorted(np.sort(losses), losses) / len(both)
        settings = self.subspace.positions([each.params for each in both], np.random.default_rng(0))
        points, options = np.split(np.column_stack([settings, ranks]), [len(observed)])
        with one_thread():
            order = promising_order(options, points, count, _CUTTING_KAPPA)
        return [*(scored[index] for index in order), *small[len(scored) :]]

    def _observed(self, earlier: Sequence[Candidate]) -> Sequence[Candidate]:
        """Select those with a final result, best first. A fit needs more winners than axes."""
        from resweep_core.search.gaussian_process import TRAINING_POINTS

        winners = list(filter(can_win, earlier))
        axes = sum(each.size > 1 for each in self.subspace.dimensions)
        if len(winners) <= max(1, axes):
            return []
        ended = (each for each in earlier if each.stage == winners[0].stage or each.score is None)
        return thinned(best_first(ended, self.direction), TRAINING_POINTS)
