"""The features of the linear baseline: a case's own readings, at a common length."""

from typing import NamedTuple, Self

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.datasets.cases import Cases
from resweep_core.kernels.rings import Singles

_MAX_FEATURES = 1500


class Resampled(NamedTuple):
    steps: int
    centre: Floats
    spread: Floats

    @classmethod
    def like(cls, sample: Cases) -> Self:
        """Take the median length of these cases, and the scale of each channel."""
        steps = min(int(np.median(sample.lengths)), _MAX_FEATURES // len(sample.channels))
        return cls(max(1, steps), *sample.mean_and_sd())

    @property
    def importances(self) -> Floats:
        count = self.steps * len(self.centre)
        return np.full((1, count), 1 / count)

    def features(self, cases: Cases) -> Singles:
        """Interpolate each channel linearly at evenly spaced places."""
        places = cases.bounds[:-1, None] + np.outer(
            cases.lengths - 1, np.linspace(0, 1, self.steps)
        )
        rows, values = np.arange(len(cases.values)), cases.standardised(self.centre, self.spread)
        return np.hstack([np.interp(places, rows, each) for each in values.T], dtype=np.float32)
