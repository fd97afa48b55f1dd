"""Parameter importance: how much worse an additive model predicts the ranks without each one."""

from collections.abc import Sequence

import numpy as np

from resweep.views.chart import Chart, NothingToDrawError, Scale, Series, Tick, View
from resweep.views.comparison import Comparison, compare
from resweep.views.parameter import Parameter, parameters_of
from resweep.views.source import Source
from resweep_core.arrays import Floats

_FEWEST = 10
_KNOTS = 5
_MOST_LEVELS = 24
_PENALTIES = (0.03, 0.3, 3.0)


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
        f"A sum of one curve for each parameter explains {explained:.0%} of the variance in rank",
        "of candidates left out of its fit; a bar is what is lost without that parameter.",
        "What parameters do only jointly is not counted.",
        unbiased=True,
    )
    return View(caption=caption, charts=[chart], stage=comparison.stage)


def importances(
    comparison: Comparison, parameters: Sequence[Parameter]
) -> tuple[float, list[float]]:
    """Return the share of the variance in rank that all parameters explain, and each one adds."""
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
    explained, penalty = max((_explained(bases, ranks, each), each) for each in _PENALTIES)
    without = [_explained(bases[:k] + bases[k + 1 :], ranks, penalty) for k in range(len(bases))]
    return explained, [max(explained - each, 0.0) for each in without]


def _basis(parameter: Parameter, positions: Floats) -> Floats:
    """Return a piecewise linear basis, plus a column that marks where the field is unused."""
    dimension = parameter.dimension
    if dimension.size <= (_KNOTS if dimension.ordered else _MOST_LEVELS):
        knots, width = (np.arange(dimension.size) + 0.5) / dimension.size, 1 / dimension.size
    else:
        knots, width = np.linspace(0, 1, _KNOTS), 1 / (_KNOTS - 1)
    hats = np.maximum(1 - np.abs(positions[:, None] - knots) / width, 0)
    return np.column_stack([np.nan_to_num(hats), np.isnan(positions)])


def _explained(bases: list[Floats], ranks: Floats, penalty: float) -> float:
    """Return the leave-one-out R² of a ridge regression of the ranks on the bases."""
    if not bases:
        return 0.0
    design = np.hstack(bases)
    design -= design.mean(axis=0)
    solved = design @ np.linalg.inv(design.T @ design + penalty * np.eye(design.shape[1]))
    leverage = 1 / len(ranks) + np.sum(solved * design, axis=1)
    errors = (ranks - solved @ (design.T @ ranks)) / (1 - leverage)
    return max(1 - float(np.mean(errors**2)), 0.0)
