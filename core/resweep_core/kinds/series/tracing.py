"""Predictions against targets, for plotting."""

import numpy as np

from resweep_core.evaluation.scoring import Playback
from resweep_core.kernels.script import LEARN
from resweep_core.kinds.series.schema import Outline
from resweep_core.terms import Part
from resweep_core.trace import MAX_POINTS, Line, Panel, Trace, finite_values

_PANELS = 6
_STEPS = 500


def trace_of(playback: Playback, outline: Outline, part: Part) -> Trace:
    """The start of a part; for a kind that runs free, its first free run."""
    series = playback.series
    rows = series.rows(part)
    first = rows.start + int(np.argmax(series.cues[rows.start : rows.stop] & LEARN))
    steps = min(outline.free_run or _STEPS, MAX_POINTS, rows.stop - first)
    playback.go_to(first)
    chunks = playback.run_free(steps) if outline.free_run else playback.play(first + steps)
    outputs = series.target_scaling.undo(np.vstack([outputs[0] for outputs, _ in chunks]))
    targets = series.target_scaling.undo(series.targets[first : first + steps])
    shown = np.linspace(0, targets.shape[1] - 1, min(_PANELS, targets.shape[1]), dtype=int)
    output_name = "free run" if outline.free_run else "prediction"
    panels = [
        Panel(
            title=outline.target_names[k],
            lines=[
                Line(name="target", role="target", values=finite_values(targets[:, k])),
                Line(name=output_name, role="output", values=finite_values(outputs[:, k])),
            ],
        )
        for k in shown
    ]
    return Trace(time_label="step", time=list(range(first, first + steps)), panels=panels)
