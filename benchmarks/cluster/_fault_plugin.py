"""A plugin with a kind and a metric, for `cluster.faults`."""

from typing import Any, Literal

import numpy as np

from resweep import plugins


@plugins.register_metric("median_error", direction="min")
def median_error(outputs: Any, targets: Any) -> float:
    return float(np.median(np.abs(outputs - targets)))


@plugins.register_kind
class DelayedProduct(plugins.SeriesExperiment):
    """The network sees noise, and is asked for the product of its last two values."""

    metrics = plugins.ERROR_METRICS
    task_fields = plugins.SPLIT_FIELDS

    kind: Literal["delayed_product"]

    def data_schema(self, tables: Any) -> plugins.DataSchema:
        return plugins.DataSchema(input_names=("noise",), target_names=("product",))

    def signals(self, seed: Any, tables: Any, stream: Any, steps: int) -> plugins.Signals:
        noise = seed.stream(stream).uniform(-1, 1, (steps, 1))
        return plugins.Signals(noise, noise * np.roll(noise, 1, axis=0))
