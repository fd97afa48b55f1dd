"""Predictions against targets, for plotting."""

import numpy as np

from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.splits import Split
from resweep_core.kernels.inputs import LEARN
from resweep_core.models.esn.predictor import Predictor
from resweep_core.models.free_run import free_run
from resweep_core.terms import Part
from resweep_core.trace import MAX_POINTS, Line, Panel, Trace, excerpt, finite_values, traced
from resweep_core.wording import quoted

_GENERATED_STEPS = 500


def trace_of(predictor: Predictor, schema: DataSchema, split: Split, part: Part) -> Trace:
    """Trace the first series of a part, or its first free run if the kind runs free."""
    data = predictor.data
    rows = data.rows(part)
    first = rows.start + int(np.argmax(data.flags[rows.start : rows.stop] & LEARN))
    length = int(data.starts[data.starts > first].min(initial=rows.stop)) - first
    usual = MAX_POINTS if schema.dataset else _GENERATED_STEPS
    steps = min(schema.free_run or usual, MAX_POINTS, length)
    predictor.go_to(first)
    block = data.block(first, first + steps)
    if schema.free_run:
        outputs = np.hstack(list(free_run(predictor.respond, block.inputs, block.flags[0])))
    else:
        outputs = predictor.respond(block)
    outputs = data.target_scaling.undo(outputs[0])
    targets = data.target_scaling.undo(data.targets[first : first + steps])
    output_name = "free run" if schema.free_run else "prediction"
    panels = [
        Panel(
            title=schema.target_names[k],
            lines=[
                Line(name="target", role="target", values=finite_values(targets[:, k])),
                Line(name=output_name, role="output", values=finite_values(outputs[:, k])),
            ],
        )
        for k in traced(targets.shape[1])
    ]
    start = first - int(data.start_of(np.array(first)))
    trace = Trace(time_label="step", time=list(range(start, start + steps)), panels=panels)
    if dataset := schema.dataset:
        shown = split.layout().rows[first : first + steps]
        series = int(np.searchsorted(dataset.starts, shown[0], "right")) - 1
        if (count := len(dataset.starts)) > 1:
            label = dataset.labels[series]
            name = "" if label is None else f" ({quoted(str(label))})"
            trace.excerpts.append(f"1 of {count:,} series{name}")
        if (calendar := dataset.calendar_of(series)) and dataset.positions is not None:
            trace.dates = calendar.clock_times(dataset.positions[shown])
    trace.excerpts += excerpt(len(panels), targets.shape[1], "outputs")
    trace.excerpts += excerpt(steps, length, "steps", "the first")
    return trace
