"""Whether a model's errors are smaller than a baseline's by more than chance."""

import numpy as np

from resweep_core.arrays import Floats

_RESAMPLES = 1000
_MAX_BLOCKS = 500


def paired_p_value(losses: Floats, baseline_losses: Floats, steps_ahead: int) -> float | None:
    """Test one-sidedly, by a block bootstrap of the differences at each step in time order.

    Forecasts overlap, so a block is as long as their horizon, provided that five blocks remain.
    """
    gains = baseline_losses - losses
    gains = gains[~np.isnan(gains)]
    if gains.size < 2 or not np.isfinite(gains).all():
        return None
    length = max(round(gains.size ** (1 / 3)), min(steps_ahead, gains.size // 5), 1)
    count = min(max(2, gains.size // length), _MAX_BLOCKS)
    sizes = gains.size // count + (np.arange(count) < gains.size % count)
    blocks = np.add.reduceat(gains, sizes.cumsum() - sizes) / sizes
    if not blocks.std():
        return float(blocks[0] <= 0)
    # Studentised, since with few blocks the spread of their mean is itself uncertain.
    resampled = np.random.default_rng(0).choice(blocks - blocks.mean(), (_RESAMPLES, count))
    is_larger = resampled.mean(axis=1) * blocks.std() >= blocks.mean() * resampled.std(axis=1)
    return float((1 + is_larger.sum()) / (1 + _RESAMPLES))
