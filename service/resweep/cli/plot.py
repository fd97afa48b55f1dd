"""The command that draws a view of a sweep as a figure."""

from pathlib import Path
from typing import Annotated, Literal, get_args

from typer import Argument, BadParameter, Exit, Option

from resweep.cli import options
from resweep.cli.options import ExistingHome, Server, SweepId
from resweep.views.names import ViewName, figure_format
from resweep_core.files import write_file

_MAX_CANDIDATES = 20_000
_INCHES = (1.5, 30)


def plot(
    sweep_id: SweepId,
    view: Annotated[
        ViewName | None,
        Argument(
            metavar="[VIEW]",
            help=f"{', '.join(get_args(ViewName))}. "
            "[default: cells for a comparison, curves for a grid, else parameters]",
        ),
    ] = None,
    output: Annotated[
        Path | None, options.output("A .png, .svg or .pdf file. [default: ID-VIEW.png]")
    ] = None,
    parameter: Annotated[
        list[str] | None,
        Option("--parameter", "-p", metavar="PATH", help="Draw against this. Repeatable."),
    ] = None,
    stage: Annotated[
        int | None, Option(metavar="N", min=1, help="Compare candidates at this stage.")
    ] = None,
    metric: Annotated[str | None, Option(metavar="NAME", help="In place of the objective.")] = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="CONDITION", help="Such as 'reservoir.units>=100'. Repeatable."),
    ] = None,
    scale: Annotated[Literal["linear", "log"] | None, Option(help="Of the score's axis.")] = None,
    candidate: Annotated[
        list[int] | None,
        Option(metavar="N", min=0, help="Whose trace. Repeatable. [default: the best]"),
    ] = None,
    trial: Annotated[
        int | None, Option(metavar="N", min=0, help="Which trial. [default: its best]")
    ] = None,
    part: Annotated[
        Literal["validation", "test"], Option(help="The data of a trace.")
    ] = "validation",
    series: Annotated[
        str | None, Option(metavar="NAME", help="Whose forecast or backtest. [default: the first]")
    ] = None,
    size: Annotated[
        tuple[float, float] | None, Option(metavar="WIDTH HEIGHT", help="In inches.")
    ] = None,
    home: ExistingHome = None,
    server: Server = None,
) -> None:
    """Draw a view of a sweep as a figure, and print its caption."""
    format = figure_format(output) if output else "png"
    if not format:
        raise BadParameter("its name must end in .png, .svg or .pdf", param_hint="--output")
    if size and not all(_INCHES[0] <= side <= _INCHES[1] for side in size):
        raise BadParameter(
            "each side is from {} to {} inches".format(*_INCHES), param_hint="--size"
        )

    from resweep.cli.terminal import say, tell
    from resweep.client.connection import connect
    from resweep.views.figure import render

    with connect(server, home=home) as client:
        sweep = client.sweep(sweep_id)
        is_grid = all("values" in axis for axis in sweep.axes.values())
        view = view or ("cells" if sweep.compare else "curves" if is_grid else "parameters")
        drawn = client.view(
            sweep,
            view,
            parameter=parameter,
            stage=stage,
            metric=metric,
            where=where,
            scale=scale,
            candidate=candidate,
            trial=trial,
            part=part,
            series=series,
            limit=_MAX_CANDIDATES,
        )
    if not drawn.charts:
        tell(f"There is nothing to draw. {drawn.caption}", "red")
        raise Exit(1)
    path = output or Path(f"{sweep.id}-{view}.png")
    write_file(path, render(drawn, format, size))
    for text in (f"{drawn.title}. {drawn.caption}", *drawn.findings, *drawn.notes):
        say(text)
    tell(f"Wrote the figure to {path}.")
