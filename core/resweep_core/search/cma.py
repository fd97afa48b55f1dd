"""The `cma` sampler: CMA-ES, replayed for each round over the latest generations."""

from collections.abc import Sequence

import numpy as np
from cmaes import CMA, get_warm_start_mgd

from resweep_core.search.dimensions import Positions
from resweep_core.search.history import HISTORY_LIMIT

_MIN_POPULATION = 6
_ELITE_SHARE = 0.25
_START_WIDTH = 0.05
"""This share of each range is added to the spread of the points that the replay starts from."""


def draw(
    count: int,
    best_first: Positions,
    ids: Sequence[int],
    per_round: int,
    rng: np.random.Generator,
) -> Positions | None:
    """Draw positions from the ranks of earlier points, or return None before a full generation.

    A generation is a round, or several small ones. The oldest that the history still holds gives
    the starting distribution, and each later one updates it.
    """
    size = per_round * -(-_MIN_POPULATION // per_round)
    population = min(size, HISTORY_LIMIT)
    generation_of = np.array(ids) // size
    generations: list[Positions] = []
    for generation in range(generation_of.max(), -1, -1):
        members = best_first[generation_of == generation]
        if len(members) >= population:
            generations.insert(0, members[:population])
        elif generations:
            break
    if not generations:
        return None
    first, *later = ([(row, float(place)) for place, row in enumerate(g)] for g in generations)
    elite = max(_ELITE_SHARE, 2.5 / population)
    mean, sigma, covariance = get_warm_start_mgd(first, gamma=elite, alpha=_START_WIDTH)
    optimizer = CMA(
        mean,
        sigma,
        bounds=np.tile([0.0, 1.0], (len(mean), 1)),
        n_max_resampling=3,
        seed=int(rng.integers(2**32)),
        population_size=population,
        cov=covariance,
    )
    for solutions in later:
        optimizer.tell(solutions)
    return np.array([optimizer.ask() for _ in range(count)])
