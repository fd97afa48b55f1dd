"""Packing networks that have the same connections into the SIMD lanes of the kernels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.reservoir import (
    Lanes,
    StepSettings,
)
from resweep_core.kernels.sparse import WIDTHS
from resweep_core.kernels.vectors import aligned_zeros
from resweep_core.models.esn.network import Network


def at_rest(units: int, outputs: int) -> Floats:
    """Return the activity of a network at rest: its potentials, rates and outputs, all 0."""
    return np.zeros(2 * units + outputs)


def width_for(count: int) -> int:
    return next(width for width in WIDTHS if width >= count)


def interleave(columns: Sequence[Floats] | Sequence[float], width: int) -> Floats:
    """Stack one column for each lane. Spare lanes repeat the last, so that they stay finite."""
    return np.array([*columns, *[columns[-1]] * (width - len(columns))]).T.copy()


def side_by_side(networks: Sequence[Network], activities: Sequence[Floats]) -> Lanes:
    """Pack networks and their activities into lanes, in that order."""
    first, count = networks[0], len(networks)
    width = width_for(count)
    wiring, size = first.wiring, first.units * width
    if any(network.wiring.weights is not wiring.weights for network in networks):
        weights = interleave([network.wiring.weights for network in networks], width)
        wiring = wiring._replace(weights=weights.ravel())
    activity = interleave(activities, width)
    gains = interleave([network.gains for network in networks], width).ravel()
    settings = StepSettings(*(_setting(networks, name, width) for name in StepSettings._fields))
    sources = aligned_zeros(gains.size)
    sources[-2 * width : -width] = gains[-2 * width : -width]
    flat = activity.ravel()
    return Lanes(
        *(count, width, first.inputs, first.feedback, first.time_step),
        *(wiring, gains, settings, activity),
        *(
            flat[:size],
            flat[size : 2 * size],
            flat[2 * size :],
            sources,
            aligned_zeros(size + width),
        ),
    )


def _setting(networks: Sequence[Network], name: str, width: int) -> Any:
    values = [getattr(network.settings, name) for network in networks]
    if name not in networks[0].settings.scale_fields:
        return values[0]
    per_unit = np.empty((networks[0].units, width))
    per_unit[:] = interleave(values, width)
    return per_unit.ravel()
