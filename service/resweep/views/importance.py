"""Parameter importance: each one's share of what an additive model explains of the ranks."""

from collections.abc import Sequence

import numpy as np

from resweep.views.chart import Chart, NothingToDrawError, Scale, Series, Tick, View
from resweep.views.comparison import Comparison, compare
from resweep.views.parameter import Parameter, parameters_of
from resweep.views.source import Source
from resweep_core.arrays import Floats

_FEWEST = 10
_KNOTS = 5
_MAX_LEVELS = 24
_PENALTIES = (0.03, 0.3, 3.0)
_GRID_PENALTY = 1e-6


def importance(source: Source) -> View:
    drawn = parameters_of(source.sweep, source.options.parameter)
    comparison = compare(source)
    if len(comparison.unbiased) < _FEWEST:
        raise NothingToDrawError(f"This takes {_FEWEST} candidates that have finished one stage.")
    explained, shares = importances(comparison, drawn)
    order = sorted(range(len(drawn)), key=lambda index: shares[index])
    bars = Series(
        mark="bars",
        tone="hue-0",
        x=[100 * shares[index] for index in order],
        y=list(range(len(order))),
        text=[f"{shares[index]:.0%}" for index in order],
    )
    chart = Chart(
        x=Scale(title="% of the ranking explained", range=(0, max(10, 118 * max(shares)))),
        y=Scale(
            range=(-0.7, len(order) - 0.3),
            ticks=[Tick(at=row, label=drawn[index].path) for row, index in enumerate(order)],
        ),
        series=[bars],
    )
    caption = comparison.caption(
        f"A sum of one curve for each parameter explains {explained:.0%} of the variance in rank"
        f"{'' if source.sweep.is_grid else ' of candidates left out of its fit'}.",
        "A bar is one parameter's part of that. What they do only jointly is not counted.",
        "Those with no score rank last."
        if any(each.lack for each in comparison.unbiased)
        else None,
        unbiased=True,
    )
    return View(caption=caption, charts=[chart], stage=comparison.stage)


def importances(
    comparison: Comparison, parameters: Sequence[Parameter]
) -> tuple[float, list[float]]:
    """Return the share of the variance in rank that the parameters explain, and each one's part.

    A grid is the whole population, so its fit is taken as it is, and the parts are the main effects
    of an analysis of variance. Other candidates are a sample, so each is predicted from the rest.
    """
    entries = comparison.unbiased
    losses = [comparison.loss(each) for each in entries]
    # Equal scores share the middle of their ranks.
    rising = np.sort(losses)
    ranks = (rising.searchsorted(losses, "left") + rising.searchsorted(losses, "right")) / 2
    if ranks.std() == 0:
        return 0.0, [0.0] * len(parameters)
    ranks = (ranks - ranks.mean()) / ranks.std()
    bases = [
        _basis(each, np.array([each.position(entry.candidate) for entry in entries], float))
        for each in parameters
    ]
    if comparison.source.sweep.is_grid:
        explained, parts = _fit(bases, ranks, _GRID_PENALTY, leaves_one_out=False)
    else:
        explained, parts = max(_fit(bases, ranks, each, leaves_one_out=True) for each in _PENALTIES)
    return explained, [explained * each / (sum(parts) or 1) for each in parts]


def _basis(parameter: Parameter, positions: Floats) -> Floats:
    """Return a piecewise linear basis, plus a column that marks where the field is unused."""
    dimension = parameter.dimension
    if dimension.size <= (_KNOTS if dimension.ordered else _MAX_LEVELS):
        knots, width = (np.arange(dimension.size) + 0.5) / dimension.size, 1 / dimension.size
    else:
        knots, width = np.linspace(0, 1, _KNOTS), 1 / (_KNOTS - 1)
    hats = np.maximum(1 - np.abs(positions[:, None] - knots) / width, 0)
    return np.column_stack([np.nan_to_num(hats), np.isnan(positions)])


def _fit(
    bases: list[Floats], ranks: Floats, penalty: float, leaves_one_out: bool
) -> tuple[float, list[float]]:
    """Return the R² of a ridge regression of the ranks on the bases, and each basis's weight in it.

    A weight is the covariance of that basis's term with the ranks (Pratt 1987), or 0 if negative.
    """
    design = np.hstack(bases)
    design -= design.mean(axis=0)
    solved = design @ np.linalg.inv(design.T @ design + penalty * np.eye(design.shape[1]))
    weights = ranks @ solved
    errors = ranks - design @ weights
    if leaves_one_out:
        errors /= 1 - 1 / len(ranks) - np.sum(solved * design, axis=1)
        weights = weights - solved * errors[:, None]
    starts = np.cumsum([0, *(basis.shape[1] for basis in bases[:-1])])
    parts = np.add.reduceat(ranks @ (design * weights), starts)
    return max(1 - float(np.mean(errors**2)), 0.0), np.maximum(parts, 0).tolist()
