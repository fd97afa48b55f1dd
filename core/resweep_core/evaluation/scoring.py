"""Scoring trained networks on the validation or the test part."""

import numpy as np

from resweep_core.datasets.schema import DataSchema
from resweep_core.evaluation.metrics import ErrorSums
from resweep_core.evaluation.valid_time import free_run_starts, valid_steps
from resweep_core.models.esn.predictor import Predictor
from resweep_core.terms import Metrics, Part


def score_part(predictor: Predictor, schema: DataSchema, part: Part) -> list[Metrics]:
    """Return each network's errors, and its mean valid time if the schema has a free run."""
    data, lanes, length = predictor.data, predictor.lanes, schema.free_run
    rows, sums, valid = data.rows(part), ErrorSums(lanes.used, data.targets.shape[1]), []
    starts = free_run_starts(data, part, length).tolist() if length else []
    predictor.go_to(rows.start)
    for stop in [*starts, rows.stop]:
        for outputs, targets in predictor.predict(stop):
            sums.add(outputs, targets)
        if stop < rows.stop:
            activity = lanes.activity.copy()
            valid.append(valid_steps(predictor.respond, data, stop, length))
            lanes.activity[:] = activity
    scores = [sums.metrics(lane, data.target_scaling.scale) for lane in range(lanes.used)]
    for metrics, steps in zip(scores, np.mean(valid, axis=0) if valid else (), strict=False):
        metrics["valid_time"] = steps * schema.time_per_step
    return scores
