"""A ridge fit of targets that may each be missing in rows of their own."""

from collections.abc import Sequence

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.models.ridge import start_ridge


class Fit:
    def __init__(self, features: int, groups: Sequence[Integers], factored: bool) -> None:
        """The targets of a group are present in the same rows."""
        self._ridges = [(group, start_ridge(features, group.size, factored)) for group in groups]
        self._shape = (sum(group.size for group in groups), features)

    def add(self, features: Floats, targets: Floats) -> None:
        for group, ridge in self._ridges:
            own = targets if len(self._ridges) == 1 else targets[:, group]
            missing = np.isnan(own[:, 0])
            if not (count := np.count_nonzero(missing)):
                ridge.add(features, own)
            elif count < len(own):
                ridge.add(features[~missing], own[~missing])

    def solve(self, regularization: float) -> Floats:
        if len(self._ridges) == 1:
            return self._ridges[0][1].solve(regularization)
        readout = np.empty(self._shape)
        for group, ridge in self._ridges:
            readout[group] = ridge.solve(regularization)
        return readout
