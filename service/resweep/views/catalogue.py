"""Every view, by name."""

from collections.abc import Callable

from resweep.views.cells import cells
from resweep.views.chart import NothingToDrawError, View
from resweep.views.confusion import confusion
from resweep.views.heatmap import heatmap
from resweep.views.importance import importance
from resweep.views.names import ViewName
from resweep.views.parallel import parallel
from resweep.views.predictions import backtest, forecast
from resweep.views.search import progress, stages
from resweep.views.slices import curves, parameters
from resweep.views.source import Source
from resweep.views.traces import trace
from resweep.views.winner import winner

_VIEWS: dict[ViewName, tuple[str, Callable[[Source], View | None]]] = {
    "cells": ("The cells of the comparison", cells),
    "progress": ("Best score over time", progress),
    "stages": ("Paths through the stages", stages),
    "curves": ("Curves of the grid", curves),
    "parameters": ("Score against each parameter", parameters),
    "heatmap": ("Heat map", heatmap),
    "parallel": ("Parallel coordinates", parallel),
    "importance": ("Which parameters matter", importance),
    "winner": ("Test score against the baselines", winner),
    "confusion": ("Confusion matrix", confusion),
    "trace": ("Trace", trace),
    "forecast": ("Forecast", forecast),
    "backtest": ("Backtest", backtest),
}


def build_view(name: ViewName, source: Source) -> View | None:
    """Build a view, or return None while it waits for a worker.

    Raises InputError for options that do not fit the sweep.
    """
    title, build = _VIEWS[name]
    if source.sweep.compare and name != "cells":
        return View(title=title, caption="A comparison has this view for each of its cells.")
    try:
        view = build(source)
    except NothingToDrawError as reason:
        view = View(caption=str(reason))
    return view and view.model_copy(update={"title": title})
