"""A direct forecaster's forecasts of a part against their targets, for plotting."""

from collections.abc import Sequence

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.kinds.direct.task import DirectTask
from resweep_core.models.direct.windows import Windows
from resweep_core.terms import Part
from resweep_core.trace import MAX_POINTS, Line, Panel, Trace, excerpt, finite_values, traced


def trace_of(
    task: DirectTask, outputs: Sequence[str], part: Part, windows: Windows, forecasts: Floats
) -> Trace:
    """Trace windows that do not overlap. Their origins are given as positions in the calendar."""
    scored, part_ends = np.unique(windows.series), task.split.ends[:, 1 + (part == "test")]
    drawn, ends = [], set()
    for number in scored[traced(len(scored))].tolist():
        column, series = outputs[number // len(task.series)], task.series[number % len(task.series)]
        own, stop = windows.series == number, series.start + int(part_ends[series.id])
        both = np.stack([windows.targets[own], forecasts[own]], axis=1)
        drawn.append((series.named(column), _end_to_end(windows.origins[own] + 1 - stop, both)))
        ends.add((series.calendar, stop - 1))
    longest = max(lines.shape[1] for _, lines in drawn)
    length, panels = min(longest, MAX_POINTS), []
    for title, lines in drawn:
        padded = np.pad(lines, ((0, 0), (length, 0)), constant_values=np.nan)
        target, forecast = map(finite_values, padded[:, -length:])
        shown = [
            Line(name="target", role="target", values=target),
            Line(name="forecast", role="output", values=forecast),
        ]
        panels.append(Panel(title=title, lines=shown))
    time, ((calendar, end), *others) = np.arange(1 - length, 1), ends
    return Trace(
        time_label=f"steps before the end of the {part} part",
        time=time.tolist(),
        panels=panels,
        dates=calendar.clock_times(end + time) if calendar and not others else None,
        excerpts=excerpt(len(panels), len(scored), "series")
        + excerpt(length, longest, "steps", "the last"),
    )


def _end_to_end(firsts: Integers, values: Floats) -> Floats:
    """Lay windows [windows, lines, steps] along one axis. Their first steps count from its end."""
    starts, steps = firsts - firsts[0], values.shape[2]
    lines = np.full((values.shape[1], -firsts[0]), np.nan)
    taken_from = lines.shape[1]
    while taken_from:
        # Take the earliest window that leaves no gap, or else the nearest, and cut off its overlap.
        reaching, nearest = np.searchsorted(starts, [taken_from - steps, taken_from])
        start = starts[row := min(reaching, nearest - 1)]
        count = min(steps, taken_from - start)
        lines[:, start : start + count], taken_from = values[row, :, :count], start
    return lines
