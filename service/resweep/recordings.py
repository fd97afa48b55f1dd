"""Measuring a reservoir from its recorded inputs and states."""

from os import PathLike

from numpy.typing import ArrayLike

from resweep.views.chart import Chart, Scale, Series, Tick, View, hue
from resweep.views.names import figure_format
from resweep_core.errors import InputError
from resweep_core.evaluation.capacity import Capacities, measure_capacities
from resweep_core.files import write_file


def capacities(
    inputs: ArrayLike,
    states: ArrayLike,
    *,
    max_degree: int = 3,
    max_delay: int | None = None,
    washout: int = 100,
    plot: str | PathLike[str] | None = None,
) -> Capacities:
    """Measure the memory and information processing capacities, for each delay and degree.

    `inputs` [steps] are independent random numbers. Row t of `states` [steps, states] has seen them
    up to step t. `plot` names a .png, .svg or .pdf file to draw to. Raises ValueError on bad input.
    """
    format = figure_format(plot) if plot else None
    if plot and not format:
        raise InputError("figures are written as .png, .svg or .pdf", "plot")
    found = measure_capacities(inputs, states, max_degree, max_delay, washout)
    if plot and format:
        from resweep.views.figure import render

        write_file(plot, render(_view(found), format, (5, 4.5)))
    return found


def _view(found: Capacities) -> View:
    shown = max((delays[-1] for delays in found.targets), default=0) + 6
    curves, columns = [], []
    for degree, capacity in found.by_delay.items():
        tone, own = hue(degree - 1), capacity[:shown].tolist()
        delays = [*map(float, range(len(own)))]
        curves.append(Series(mark="curve", tone=tone, name=f"degree {degree}", x=[*delays], y=own))
        columns.append(Series(mark="columns", tone=tone, x=[degree], y=[float(capacity.sum())]))
    ticks = [Tick(at=at, label=f"{at}\n{each:.3g}") for at, each in found.by_degree.items()]
    total = f"total {found.total:.3g}, of at most {found.rank}"
    capacity_axis = Scale(title="capacity")
    return View(
        caption="",
        stacked=True,
        charts=[
            Chart(x=Scale(title="longest delay"), y=capacity_axis, series=curves),
            Chart(
                title=total, x=Scale(title="degree", ticks=ticks), y=capacity_axis, series=columns
            ),
        ],
    )
