"""The state of internal FORCE, in which the recurrent weights learn too."""

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.recurrent_force import UnitLearners
from resweep_core.kernels.rls import initial_inverse, pending_buffer
from resweep_core.kernels.vectors import aligned_zeros
from resweep_core.models.esn.network import Network


def unit_learners(network: Network, mixing: Floats, regularization: float) -> UnitLearners:
    slots = np.flatnonzero((network.wiring.sources < network.units) & mixing.any())
    owners = network.wiring.slot_units()[slots]
    counts = np.bincount(owners, minlength=network.units).tolist()
    inverse_of = {count: initial_inverse(count, regularization) for count in set(counts)}
    inverses = [inverse_of[count] for count in counts]
    pending = [pending_buffer(count).size for count in counts]
    sizes = [[0, *counts], [0, *map(len, inverses)], [0, *pending]]
    return UnitLearners(
        np.cumsum(sizes, axis=1),
        slots[np.argsort(owners, kind="stable")],
        np.concatenate(inverses, out=aligned_zeros(sum(sizes[1]))),
        aligned_zeros(sum(pending)),
        np.ascontiguousarray(mixing),
        np.zeros(max(counts)),
    )
