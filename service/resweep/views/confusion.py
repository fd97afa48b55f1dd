"""The confusion matrix of a classifier."""

from resweep.store.candidates import read_model
from resweep.views.chart import Cells, Chart, NothingToDrawError, Scale, Tick, View
from resweep.views.source import Source
from resweep.views.wording import label
from resweep_core.models.base import read_about

_MAX_TICKS = 30


def confusion(source: Source) -> View:
    if source.sweep.kind != "classification":
        raise NothingToDrawError("Only a classification has a confusion matrix.")
    if not source.sweep.has_model:
        raise NothingToDrawError("It is drawn once the sweep has a model.")
    about = read_about(read_model(source.database, source.sweep.id))
    names, rows = list(map(label, about["classes"])), about["confusion"]["counts"][::-1]
    edges = [at - 0.5 for at in range(len(names) + 1)]

    def scale(title: str, names: list[str]) -> Scale:
        ticks = [Tick(at=at, label=name) for at, name in enumerate(names)]
        every = -(-len(names) // _MAX_TICKS)
        return Scale(title=title, range=(edges[0], edges[-1]), ticks=ticks[::every])

    shares = [Tick(at=at, label=f"{at:.0%}") for at in (0, 0.5, 1)]
    cells = Cells(
        x_edges=edges,
        y_edges=edges,
        shades=[[count / sum(row) if count else None for count in row] for row in rows],
        text=[[f"{count:,} of {sum(row):,}" if count else None for count in row] for row in rows],
        scale=Scale(title="share of the true class", ticks=shares),
        low_is_best=False,
    )
    chart = Chart(x=scale("predicted", names), y=scale("true", names[::-1]), cells=cells)
    caption = (
        f"The model's own seed, on {about['confusion']['part']} data. Blank cells hold no case."
    )
    return View(caption=caption, charts=[chart])
