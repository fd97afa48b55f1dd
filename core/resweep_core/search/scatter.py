"""The `random`, `sobol` and `gp` samplers: points spread over the space, or around good ones."""

import math
from collections.abc import Sequence

import numpy as np

from resweep_core.search.dimensions import Dimension, Positions

_FIRST_WIDTH = 0.25
_NARROWING = 0.5


def uniform(count: int, columns: int, rng: np.random.Generator) -> Positions:
    return rng.random((count, columns))


def sobol(count: int, columns: int, rng: np.random.Generator) -> Positions:
    from scipy.stats import qmc

    exponent = math.ceil(math.log2(count))
    positions: Positions = qmc.Sobol(columns, rng=rng).random_base2(exponent)
    return positions[:count]


def width_in(round: int) -> float:
    """Return the standard deviation of draws around a survivor, as a share of each range."""
    return float(_FIRST_WIDTH / (round - 1) ** _NARROWING)


def parents(best_first: Positions, count: int) -> Positions:
    """Pick a parent for each of `count` draws, with a weight of 1 / rank."""
    weights = 1 / np.arange(1, len(best_first) + 1)
    shares = np.cumsum(weights) / weights.sum()
    return best_first[np.searchsorted(shares, (np.arange(count) + 0.5) / count)]


def around(
    centres: Positions, spread: Positions, width: float, dimensions: Sequence[Dimension]
) -> Positions:
    """Turn evenly spread positions into a truncated Gaussian about each centre.

    Unordered values have no distance, so each is drawn again with a probability of 2 × width.
    """
    from scipy.special import ndtr, ndtri

    start, end = ndtr(-centres / width), ndtr((1 - centres) / width)
    near = np.clip(centres + width * ndtri(start + spread * (end - start)), 0, 1)
    chance = min(1.0, 2 * width)
    is_redrawn = (spread < chance) & [each.size > 1 for each in dimensions]
    redrawn = np.where(is_redrawn, spread / chance, centres)
    return np.where([each.ordered for each in dimensions], near, redrawn)
