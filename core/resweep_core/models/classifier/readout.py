"""Ridge regression from features to one column for each class, and the choice of its penalty.

With few cases it is solved in the dual form, and each case is validated by leaving it out. With
many, only the features' Gram matrix is kept, and a part of the cases is set aside for validation.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, eigh, solve

from resweep_core.arrays import Floats, Integers
from resweep_core.kernels.rings import Singles

_PENALTIES = np.geomspace(30, 1e-3, 10)
"""Features are scaled so that their variances sum to at most 1."""
_FIRST_GROUP_SHARES = (0.25, 0.03, 0.8)
"""The shares of the variance that are tried for the first of two groups of features."""
_MIN_SPREAD = 1e-5
"""A feature that varies less holds only rounding errors."""


class Hyperparameters(NamedTuple):
    penalty: float
    importances: Floats
    """The variance that each feature is scaled to."""


class Readout(NamedTuple):
    weights: Floats
    """[features, classes]"""
    intercepts: Floats

    def scores(self, features: Singles) -> Floats:
        return np.asarray(features @ self.weights + self.intercepts)


@dataclass
class CaseFeatures:
    """The features and classes of some cases: as rows, or summed into a Gram matrix, or both."""

    class_count: int
    rows: list[Singles] = field(default_factory=list)
    classes: list[Integers] = field(default_factory=list)
    gram: Floats | None = None
    """The upper triangle, for the columns: the features, one for each class, and the constant 1."""

    def keep(self, features: Singles, classes: Integers) -> None:
        self.rows.append(features)
        self.classes.append(classes)

    def add_to_gram(self, features: Singles, classes: Integers) -> None:
        block = np.column_stack(
            [features, _one_hot(classes, self.class_count), np.ones(len(classes))]
        )
        if self.gram is None:
            self.gram = np.zeros((block.shape[1],) * 2, order="F")
        self.gram = blas.dsyrk(1.0, block.T, beta=1.0, c=self.gram, overwrite_c=True)

    @property
    def targets(self) -> Floats:
        return _one_hot(np.concatenate(self.classes), self.class_count)


def _one_hot(classes: Integers, count: int) -> Floats:
    return np.eye(count)[classes]


def _scales(variances: Floats, importances: Floats) -> Floats:
    """Standardise, except that a feature which hardly varies stays small."""
    divisors = variances + 0.3 * np.median(variances)
    divisors[variances <= _MIN_SPREAD**2] = np.inf
    return np.asarray(np.sqrt(importances / divisors))


def _mixtures(groups: int) -> list[Floats]:
    return (
        [np.array([each, 1 - each]) for each in _FIRST_GROUP_SHARES] if groups > 1 else [np.ones(1)]
    )


class Dual:
    """Ridge regression on the rows of few cases."""

    def __init__(self, parts: Sequence[CaseFeatures]) -> None:
        self.centred = np.vstack([rows for part in parts for rows in part.rows], dtype=np.float64)
        self.targets = np.vstack([part.targets for part in parts if part.rows])
        self.means = self.centred.mean(axis=0)
        self.centred -= self.means
        self.variances = np.einsum("ij,ij->j", self.centred, self.centred) / len(self.centred)

    def _kernel(self, importances: Floats) -> Floats:
        used = np.flatnonzero(importances)
        scaled = self.centred.take(used, axis=1)
        scaled *= _scales(self.variances, importances)[used]
        return scaled @ scaled.T

    def left_out(
        self, importances: Floats, groups: Integers
    ) -> Iterator[tuple[Hyperparameters, Floats]]:
        """Yield each choice with every case's scores from a fit without that case's group.

        With A = I − hat matrix, a group g left out has the residuals (A_gg)⁻¹ (A y)_g.
        """
        kernels = [self._kernel(each) for each in importances]
        shared = [
            np.flatnonzero(groups == each) for each in np.flatnonzero(np.bincount(groups) > 1)
        ]
        for mixture in _mixtures(len(kernels)):
            # Adding 2 makes the constant the last eigenvector. The intercept fits that one exactly.
            values, vectors = eigh(np.tensordot(mixture, kernels, 1) + 2, driver="evd")
            values, vectors = np.maximum(values[:-1], 0), vectors[:, :-1]
            projected, squares = vectors.T @ self.targets, vectors**2
            for penalty in _PENALTIES:
                unfitted = penalty / (values + penalty)
                residuals = vectors @ (unfitted[:, None] * projected)
                errors = residuals / (squares @ unfitted)[:, None]
                for members in shared:
                    root = vectors[members] * np.sqrt(unfitted)
                    errors[members] = np.linalg.solve(root @ root.T, residuals[members])
                yield Hyperparameters(float(penalty), mixture @ importances), self.targets - errors

    def fit(self, choice: Hyperparameters) -> Readout:
        shares = self.targets.mean(axis=0)
        kernel = self._kernel(choice.importances) + choice.penalty * np.eye(len(self.targets))
        dual = solve(kernel, self.targets - shares, assume_a="pos")
        weights = self.centred.T @ dual * _scales(self.variances, choice.importances)[:, None] ** 2
        return Readout(weights, shares - self.means @ weights)


class Primal:
    """Ridge regression on the Gram matrices of many cases."""

    def __init__(self, parts: Sequence[CaseFeatures]) -> None:
        gram = np.asarray(sum(part.gram for part in parts if part.gram is not None))
        gram += np.triu(gram, 1).T
        count, size = gram[-1, -1], len(gram) - 1 - parts[0].class_count
        means = gram[-1] / count
        gram -= np.outer(count * means, means)
        self.scatter, self.cross = gram[:size, :size], gram[:size, size:-1]
        self.means, self.shares = means[:size], means[size:-1]
        self.variances = np.diag(self.scatter) / count

    def held_out(
        self, importances: Floats, features: Singles
    ) -> Iterator[tuple[Hyperparameters, Floats]]:
        """Yield each choice with its scores for other cases."""
        for mixture in _mixtures(len(importances)):
            scales = _scales(self.variances, mixture @ importances)
            values, vectors = eigh(self.scatter * np.outer(scales, scales), driver="evd")
            vectors *= scales[:, None]
            projected, centred = vectors.T @ self.cross, features - self.means
            for penalty in _PENALTIES:
                weights = vectors @ (projected / (np.maximum(values, 0) + penalty)[:, None])
                yield (
                    Hyperparameters(float(penalty), mixture @ importances),
                    centred @ weights + self.shares,
                )

    def fit(self, choice: Hyperparameters) -> Readout:
        scales = _scales(self.variances, choice.importances)[:, None]
        matrix = self.scatter * scales * scales.T + choice.penalty * np.eye(len(scales))
        weights = scales * solve(matrix, scales * self.cross, assume_a="pos")
        return Readout(weights, self.shares - self.means @ weights)


def best_by_squared_error(
    tried: Iterator[tuple[Hyperparameters, Floats]], targets: Floats
) -> tuple[Hyperparameters, Floats]:
    """Choose by squared error, which is far less noisy than accuracy on few cases."""
    return min(tried, key=lambda each: float(np.sum((each[1] - targets) ** 2)))
