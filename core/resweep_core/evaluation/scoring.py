"""Scoring trained networks on the validation or the test part."""

from collections.abc import Iterable

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.datasets.schema import DataSchema
from resweep_core.evaluation.extra_metrics import ExtraScores
from resweep_core.evaluation.metrics import ErrorSums
from resweep_core.evaluation.valid_time import free_run_starts, valid_steps, valid_time
from resweep_core.models.esn.predictor import Predictor
from resweep_core.terms import Metrics, Part


def score_part(predictor: Predictor, schema: DataSchema, part: Part) -> list[Metrics]:
    """Return each network's errors, and its mean valid time if the schema has a free run."""
    data, lanes, length = predictor.data, predictor.lanes, schema.free_run
    rows, sums, valid = data.rows(part), ErrorSums(lanes.used, data.targets.shape[1]), []
    extra = ExtraScores(schema.extra_metrics, data.target_scaling)
    starts = free_run_starts(data, part, length).tolist() if length else []
    predictor.go_to(rows.start)
    for stop in [*starts, rows.stop]:
        for outputs, targets in predictor.predict(stop):
            sums.add(outputs, targets)
            extra.add(outputs, targets)
        if stop < rows.stop:
            activity = lanes.activity.copy()
            valid.append(valid_steps(predictor.respond, data, stop, schema))
            lanes.activity[:] = activity
    scale = data.target_scaling.scale
    scores = [sums.metrics(lane, scale) | extra.metrics(lane) for lane in range(lanes.used)]
    for metrics, steps in zip(scores, np.transpose(valid), strict=False):
        metrics |= valid_time(steps, schema)
    return scores


def step_losses(chunks: Iterable[tuple[Floats, Floats]], sd: Floats) -> Floats:
    """Return the summed squared error, in standard deviations, of each step that has a target.

    `chunks` yields one model's outputs and their targets, each [T, M].
    """
    losses = []
    for outputs, targets in chunks:
        is_known = ~np.isnan(targets)
        squares = np.where(is_known, (outputs - targets) / sd, 0) ** 2
        losses.append(squares.sum(axis=1)[is_known.any(axis=1)])
    return np.concatenate(losses)


def test_losses(predictor: Predictor) -> Floats:
    """Return the `step_losses` of one network on the test part."""
    rows = predictor.data.rows("test")
    predictor.go_to(rows.start)
    chunks = ((outputs[0], targets) for outputs, targets in predictor.predict(rows.stop))
    return step_losses(chunks, predictor.data.target_sd)
