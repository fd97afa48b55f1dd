"""Ridge regression for many leads at once, on features that they share and on features of each.

The shared features are eliminated first (Frisch-Waugh-Lovell), so one Gram matrix serves all leads.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.models.ridge import GRAM_MARGIN, solve_normal

_OWN_PENALTY_SHARE = 0.1
_ROBUST_PASSES = 3
_LOCAL_PENALTY = 30
"""A series needs about this many origins for its own correction to count half."""
_CHUNK_CELLS = 8192
"""The features of so many origins times leads fit in the CPU's cache."""


class Design(NamedTuple):
    """The features at some origins. A forecast is offset + scale × (weights · features)."""

    shared: Floats
    """[origins, features]. The local correction uses the first two."""
    own: Floats
    """[leads, features, origins]"""
    offset: Floats
    """[origins, leads or 1]"""
    scale: Floats
    """[origins, 1]"""


class Weights(NamedTuple):
    shared: Floats
    """[leads, features]"""
    own: Floats
    """[leads, features]"""
    local: Floats
    """[series + 1, features]: each series' correction, for all leads. The last row is 0."""

    def predict(self, design: Design, series: Integers) -> Floats:
        leads = len(design.own)
        outputs = _combine(design.shared, design.own, self.shared[:leads], self.own[:leads])
        if len(self.local) > 1:
            for rows, features in _local_features(design, outputs):
                outputs[rows] += np.einsum("ohk,ok->oh", features, self.local[series[rows]])
        return design.offset + design.scale * outputs


def fit_direct(
    design: Design,
    targets: Floats,
    importance: Floats,
    regularization: float,
    is_robust: bool,
    series: Integers,
    series_count: int,
) -> Weights:
    """Fit targets [origins, leads], which may hold NaN. `series` must be in rising order.

    The penalty is relative to the mean diagonal of the Gram matrix. A robust fit approximates
    least absolute deviations, by weighting whole origins and then iterating on clipped residuals.
    The design's features are overwritten, since they are too large to copy.
    """
    is_present = ~np.isnan(targets)
    wanted = np.where(is_present, (targets - design.offset) / design.scale, 0)
    if is_robust:
        importance = importance * _robust_weights(design.shared, wanted, is_present)
    root = np.sqrt(importance / importance.mean())
    shared, own = design.shared, design.own
    shared *= root[:, None]
    own *= root
    wanted *= root[:, None]

    gram, (leads, count, _) = (shared.T @ shared).T, own.shape
    penalty = max(regularization / len(gram), GRAM_MARGIN) * gram.trace()
    cross = (own.reshape(-1, len(root)) @ shared).reshape(leads, count, len(gram))
    explained = solve_normal(gram, cross.reshape(-1, len(gram)).T, penalty).reshape(cross.shape)
    remaining = own @ own.swapaxes(1, 2) - cross @ explained.swapaxes(1, 2)
    floor = GRAM_MARGIN * np.einsum("hko,hko->h", own, own)[:, None, None]
    inverse = np.linalg.inv(
        remaining + (_OWN_PENALTY_SHARE * penalty + 100 * floor) * np.eye(count)
    )

    fixed: tuple[Floats | float, ...] = (0.0, 0.0)
    if not is_robust:
        # Without clipping, only the origins that have a gap change from pass to pass.
        has_gap = np.asarray(~is_present.all(axis=1))
        fixed = _moments(shared, own, np.where(has_gap[:, None], 0, wanted))
        shared, own = shared[has_gap], own[:, :, has_gap]
        wanted, is_present = wanted[has_gap], is_present[has_gap]

    filled = wanted
    for _ in range(1 + _ROBUST_PASSES if len(wanted) else 1):
        with_shared, with_own = map(np.add, fixed, _moments(shared, own, filled))
        alone = solve_normal(gram, with_shared, penalty)
        of_own = (inverse @ (with_own - cross @ alone[:, :, None]))[:, :, 0]
        of_shared = alone - np.einsum("hk,hkf->hf", of_own, explained)
        outputs = _combine(shared, own, of_shared, of_own)
        residuals = (wanted - outputs) * is_present
        usual = np.abs(residuals).sum(axis=0) / np.maximum(is_present.sum(axis=0), 1)
        # A gap is filled with the fit's own output, which then has no pull on it.
        step = 1.6 * np.clip(residuals, -0.8 * usual, 0.8 * usual) if is_robust else residuals
        filled = outputs + step

    local = np.zeros((1, count + 3))
    if series_count > 1 and is_robust:
        clipped = np.where(is_present, np.clip(residuals, -3 * usual, 3 * usual), np.nan)
        prior = _LOCAL_PENALTY * float(usual @ usual)
        local = _fit_local(design, outputs, clipped, series, series_count, prior)
    return Weights(of_shared, of_own, local)


def _moments(shared: Floats, own: Floats, targets: Floats) -> tuple[Floats, Floats]:
    return shared.T @ targets, own @ targets.T[:, :, None]


def _combine(shared: Floats, own: Floats, of_shared: Floats, of_own: Floats) -> Floats:
    return np.asarray(shared @ of_shared.T + (of_own[:, None] @ own)[:, 0].T)


def _robust_weights(shared: Floats, wanted: Floats, is_present: np.ndarray) -> Floats:
    """Give less weight to origins whose targets or features are unusually large."""
    size = np.abs(wanted).sum(axis=1) / is_present.sum(axis=1)
    leverage = np.linalg.norm(shared, axis=1)
    usual = float(np.median(size)) or float(size.mean()) or 1.0
    return np.asarray(
        1 / np.maximum(size, usual) / np.maximum(1, leverage / np.median(leverage) / 2)
    )


def _local_features(design: Design, outputs: Floats) -> Iterator[tuple[slice, Floats]]:
    """Yield the origins a chunk at a time, with their features [origins, leads, features]."""
    size = 1 + _CHUNK_CELLS // outputs.shape[1]
    for first in range(0, len(outputs), size):
        rows = slice(first, first + size)
        first_two = np.broadcast_to(design.shared[rows, None, :2], (*outputs[rows].shape, 2))
        yield rows, np.dstack([design.own[:, :, rows].transpose(2, 0, 1), outputs[rows], first_two])


def _fit_local(
    design: Design, outputs: Floats, residuals: Floats, series: Integers, count: int, prior: float
) -> Floats:
    """Fit a small ridge regression to the residuals of each series, which are NaN in its gaps."""
    present, places = np.unique(series, return_inverse=True)
    size = design.own.shape[1] + 3
    grams, moments = np.zeros((present.size, size, size)), np.zeros((present.size, size, 1))
    for rows, features in _local_features(design, outputs):
        features[np.isnan(residuals[rows])] = 0
        own, starts = np.unique(places[rows], return_index=True)
        turned = features.swapaxes(1, 2)
        grams[own] += np.add.reduceat(turned @ features, starts)
        moments[own] += np.add.reduceat(turned @ np.nan_to_num(residuals[rows, :, None]), starts)
    penalties = prior + 1e-3 * np.einsum("skk->s", grams) / size + 1e-300
    local = np.zeros((count + 1, size))
    local[present] = np.linalg.solve(grams + penalties[:, None, None] * np.eye(size), moments)[
        ..., 0
    ]
    return local
