"""Drawing a round's points, from the sweep's seed, the round and the earlier candidates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from resweep_core.randomness import TrialSeed
from resweep_core.search import ranking, scatter
from resweep_core.search.dimensions import Positions
from resweep_core.search.full_size import FullSizeGuide
from resweep_core.search.history import Candidate
from resweep_core.search.ranking import can_win, thinned
from resweep_core.search.space import Params, Space, Subspace
from resweep_core.search.strategy import Strategy
from resweep_core.terms import Direction
from resweep_core.threads import one_thread

_PARENT_SHARE = 1 / 8
_PARENTS = (4, 32)
"""The bounds on how many of the best candidates a round is drawn around."""
_OPTIONS = 64
"""Each candidate of a later round is the most promising of this many draws."""
_OPTIONS_PER_ROUND = 2048
_WIDTH_FACTORS = (2, 4, 8)


@dataclass(frozen=True)
class RoundSampler:
    space: Space
    strategy: Strategy
    seed: int
    direction: Direction
    guide: FullSizeGuide | None
    """Given if the first stages train smaller reservoirs."""

    def points(self, round: int, earlier: Sequence[Candidate]) -> Iterator[Params]:
        """Yield the sampler's points, then more widely spread ones to replace duplicates."""
        subspace, count = self.space.subspaces[0], self.strategy.candidates
        if self.strategy.sampler == "grid" or subspace.size <= count:
            yield from (point for each in self.space.subspaces for point in each.points())
            return
        rng = TrialSeed(self.seed).stream("search", round)
        positions = self._adaptive(subspace, round, earlier, rng)
        if positions is not None:
            yield from subspace.at(positions)
            for factor in _WIDTH_FACTORS:
                width = factor * scatter.width_in(round)
                spread = rng.random(positions.shape)
                yield from subspace.at(
                    scatter.around(positions, spread, width, subspace.dimensions)
                )
        for _ in range(4):
            yield from subspace.at(self._space_filling(subspace, count, rng))
        if subspace.size <= 8 * (count + len(earlier)):
            everything = list(subspace.points())
            yield from (everything[index] for index in rng.permutation(len(everything)))

    def _space_filling(self, subspace: Subspace, count: int, rng: np.random.Generator) -> Positions:
        sample = scatter.uniform if self.strategy.sampler == "random" else scatter.sobol
        return sample(count, len(subspace.dimensions), rng)

    def _around_survivors(
        self,
        subspace: Subspace,
        round: int,
        best_first: Sequence[Candidate],
        rng: np.random.Generator,
    ) -> Positions | None:
        from resweep_core.search import gaussian_process

        count = self.strategy.candidates
        most = int(np.clip(count * _PARENT_SHARE, *_PARENTS))
        survivors = [candidate.params for candidate in filter(can_win, best_first)][:most]
        if not survivors:
            return None
        # The guide's process picks among small models, and does better if they are varied.
        uses_gp = self.strategy.sampler == "gp" and not self.guide and len(best_first) > 1
        options = int(np.clip(_OPTIONS_PER_ROUND // count, 1, _OPTIONS)) if uses_gp else 1
        centres = scatter.parents(subspace.positions(survivors, rng), count).repeat(options, axis=0)
        spread, width = self._space_filling(subspace, len(centres), rng), scatter.width_in(round)
        near = scatter.around(centres, spread, width, subspace.dimensions)
        if options == 1:
            return near
        observed = [
            candidate.params for candidate in thinned(best_first, gaussian_process.TRAINING_POINTS)
        ]
        with one_thread():
            return gaussian_process.most_promising(
                near.reshape(count, options, -1), subspace.positions(observed, rng)
            )

    def _adaptive(
        self, subspace: Subspace, round: int, earlier: Sequence[Candidate], rng: np.random.Generator
    ) -> Positions | None:
        """Draw positions guided by earlier scores, or return None if there are none."""
        if all(candidate.score is None for candidate in earlier):
            return None
        count, best_first = self.strategy.candidates, ranking.best_first(earlier, self.direction)
        if self.strategy.sampler in ("random", "sobol", "gp"):
            return self._around_survivors(subspace, round, best_first, rng)
        if self.strategy.sampler == "tpe":
            from resweep_core.search import tpe

            if self.guide:  # Otherwise TPE would settle where small models do best.
                best_first = list(self.guide.observed(earlier)) or best_first
            observed = [candidate.params for candidate in thinned(best_first, tpe.TRAINING_POINTS)]
            return tpe.draw(count, subspace.positions(observed, rng), subspace.dimensions, rng)
        from resweep_core.search import cma

        points = subspace.positions([candidate.params for candidate in best_first], rng)
        return cma.draw(count, points, [candidate.id for candidate in best_first], count, rng)
