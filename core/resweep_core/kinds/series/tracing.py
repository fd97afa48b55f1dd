"""Predictions against targets, for plotting."""

import numpy as np

from resweep_core.datasets.schema import DataSchema
from resweep_core.kernels.inputs import LEARN
from resweep_core.models.esn.predictor import Predictor
from resweep_core.models.free_run import free_run
from resweep_core.terms import Part
from resweep_core.trace import MAX_POINTS, Line, Panel, Trace, finite_values

_PANELS = 6
_STEPS = 500


def trace_of(predictor: Predictor, schema: DataSchema, part: Part) -> Trace:
    """Trace the start of a part, or its first free run if the kind runs free."""
    data = predictor.data
    rows = data.rows(part)
    first = rows.start + int(np.argmax(data.flags[rows.start : rows.stop] & LEARN))
    steps = min(schema.free_run or _STEPS, MAX_POINTS, rows.stop - first)
    predictor.go_to(first)
    block = data.block(first, first + steps)
    if schema.free_run:
        outputs = np.hstack(list(free_run(predictor.respond, block.inputs, block.flags[0])))
    else:
        outputs = predictor.respond(block)
    outputs = data.target_scaling.undo(outputs[0])
    targets = data.target_scaling.undo(data.targets[first : first + steps])
    shown = np.linspace(0, targets.shape[1] - 1, min(_PANELS, targets.shape[1]), dtype=int)
    output_name = "free run" if schema.free_run else "prediction"
    panels = [
        Panel(
            title=schema.target_names[k],
            lines=[
                Line(name="target", role="target", values=finite_values(targets[:, k])),
                Line(name=output_name, role="output", values=finite_values(outputs[:, k])),
            ],
        )
        for k in shown
    ]
    return Trace(time_label="step", time=list(range(first, first + steps)), panels=panels)
