"""Sensitivity adjustment learning (SAL) for networks. `kernels.sal` has its equations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.inputs import InputBlock
from resweep_core.kernels.lanes import Lanes
from resweep_core.kernels.sal import Adjustment, adjust_block
from resweep_core.models.esn.lanes import interleave, side_by_side
from resweep_core.models.esn.network import Network
from resweep_core.models.esn.settings import Sal


@dataclass
class Plastic:
    """The weights of a network that learns, with each unit's mean sensitivity."""

    weights: Floats
    sensitivity: Floats
    radius: float | None = None
    """The cached spectral radius, or None if the weights have changed since it was measured."""

    @classmethod
    def of(cls, network: Network) -> "Plastic":
        return cls(network.scaled_weights(), np.zeros(network.units))


def adjustment_for(
    lanes: Lanes, settings: Sequence[Sal], plastics: Sequence[Plastic], freezes: bool
) -> Adjustment:
    units = plastics[0].sensitivity.size
    source_limit = units + (lanes.inputs + lanes.feedback if settings[0].weights == "all" else 0)

    def per_unit(values: list[float]) -> Floats:
        return np.tile(interleave(values, lanes.width), units + 1)

    sensitivity = interleave([np.append(each.sensitivity, 0.0) for each in plastics], lanes.width)
    return Adjustment(
        source_limit,
        freezes,
        per_unit([each.target for each in settings]),
        per_unit([each.rate for each in settings]),
        per_unit([each.smoothing for each in settings]),
        sensitivity.ravel(),
        np.zeros(sensitivity.size),
        np.zeros(sensitivity.size),
        np.zeros(sensitivity.size),
    )


def keep_adjusted(lanes: Lanes, adjustment: Adjustment, plastics: Sequence[Plastic]) -> None:
    """Copy each lane's weights and sensitivities back to its `Plastic`."""
    for lane, plastic in enumerate(plastics):
        plastic.weights = lanes.wiring.weights[lane :: lanes.width].copy()
        plastic.sensitivity = adjustment.sensitivity[lane : -lanes.width : lanes.width].copy()
        plastic.radius = None


def adjust(
    networks: Sequence[Network],
    settings: Sequence[Sal],
    plastics: Sequence[Plastic],
    activities: Sequence[Floats],
    block: InputBlock,
) -> None:
    """Run SAL through a block, in place, for networks with the same connections."""
    learning = [n.with_weights(p.weights) for n, p in zip(networks, plastics, strict=True)]
    lanes = side_by_side(learning, activities)
    adjustment = adjustment_for(lanes, settings, plastics, freezes=True)
    adjust_block(lanes, block, adjustment)
    keep_adjusted(lanes, adjustment, plastics)
    for lane, activity in enumerate(activities):
        activity[:] = lanes.activity[:, lane]


def all_frozen(settings: Sal, plastic: Plastic) -> bool:
    return bool((plastic.sensitivity > settings.target).all())
