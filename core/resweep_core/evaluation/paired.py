"""Whether a model's errors are smaller than a baseline's by more than chance."""

import numpy as np
from scipy.special import stdtr

from resweep_core.arrays import Floats

_MAX_BLOCKS = 10
_MAX_CORRELATION = 0.5
_SMALLEST_P = 0.001
"""The blocks are only roughly normal and independent, so a smaller value would claim too much."""

_NEGLIGIBLE = 1e-12
"""The share of the mean loss that is added to every loss, so that no ratio is infinite."""


def paired_p_value(losses: Floats, baseline_losses: Floats, steps_ahead: int) -> float | None:
    """Test one-sidedly, by a t-test of the log ratio of the total losses, with a block jackknife.

    A ratio stays steady where a baseline's loss grows with a trend, and a difference would not.
    """
    pairs = np.column_stack([losses, baseline_losses])
    pairs = pairs[~np.isnan(pairs).any(axis=1)]
    if len(pairs) < 2 or not np.isfinite(pairs).all():
        return None
    if not pairs.any():
        return 1.0
    pairs += _NEGLIGIBLE * pairs.mean()
    count = min(_independent_blocks(pairs, steps_ahead), _MAX_BLOCKS)
    blocks = _block_sums(pairs, count)
    gain = _log_ratio(blocks.sum(axis=0))
    without_each = _log_ratio((1 - np.eye(count)) @ blocks)
    if not (standard_error := np.sqrt((count - 1) * without_each.var())):
        return _SMALLEST_P if gain > 0 else 1.0
    return max(float(stdtr(count - 1, -gain / standard_error)), _SMALLEST_P)


def _independent_blocks(pairs: Floats, steps_ahead: int) -> int:
    """Return how many blocks are nearly independent, which is few if the errors change slowly."""
    # Forecasts overlap, so a block is as long as their horizon, provided that five blocks remain.
    length = max(round(len(pairs) ** (1 / 3)), min(steps_ahead, len(pairs) // 5))
    count = len(pairs) // length
    while count > 2:
        correlation = _correlation(_log_ratio(_block_sums(pairs, count)))
        if correlation <= _MAX_CORRELATION:
            break
        # The effective sample size of an AR(1) process.
        count = int(count * (1 - correlation) / (1 + correlation))
    return max(count, 2)


def _block_sums(pairs: Floats, count: int) -> Floats:
    return np.add.reduceat(pairs, np.arange(count) * len(pairs) // count)


def _log_ratio(pairs: Floats) -> Floats:
    return np.asarray(np.log(pairs[..., 1] / pairs[..., 0]))


def _correlation(values: Floats) -> float:
    """Return the autocorrelation at lag 1, corrected for its bias in a short series."""
    centred = values - values.mean()
    if not centred.any():
        return 0.0
    found = float(centred[1:] @ centred[:-1] / (centred @ centred))
    return found + (1 + 3 * found) / values.size
