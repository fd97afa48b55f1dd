"""The Theta method: a seasonally adjusted exponential smoother with half the long-run trend.

It is the form of Hyndman and Billah (2003), on the square root of the values.
"""

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.panel import Panel
from resweep_core.models.direct.features import Features, Transform
from resweep_core.models.direct.settings import ForecasterSettings, ForecastTask

_SETTINGS = ForecasterSettings(transform="sqrt")


class Theta:
    def __init__(self, panel: Panel, task: ForecastTask) -> None:
        transform = Transform(panel, _SETTINGS.transform)
        task = task._replace(seasons=task.seasons[:1])
        self._features = Features(panel, task, _SETTINGS, transform, None, None)

    def predict(self, origins: Integers, leads: Integers) -> Floats:
        """Forecast [origins, leads]."""
        features, column = self._features, origins[:, None]
        age_of_level = np.minimum(
            1 / features.adaptive_rate[column], features.panel.age[column] + 1
        )
        drift = features.slope[column] / 2 * (leads - 1 + age_of_level)
        return features.transform.undo(features.lead_terms(origins, leads)[1] + drift, column)
