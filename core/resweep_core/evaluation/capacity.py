"""The memory and information processing capacities of recorded states (Dambre et al. 2012).

A target is a product of polynomials of delayed inputs. Its capacity is the share of its variance
that a linear readout of the states explains. The targets are orthogonal, so the sum of their
capacities cannot exceed the number of independent states.
"""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import ArrayLike

from resweep_core.arrays import Floats
from resweep_core.errors import InputError
from resweep_core.threads import one_thread

MAX_DEGREE = 9
_MAX_PRODUCTS = 5000
"""Above degree 1, the delays are limited so that a degree has at most this many targets."""
_MIN_SHUFFLED = 1000
_STEPS_PER_STATE = 10
_BLOCK_VALUES = 2**21

Delays = tuple[int, ...]
"""A target. A delay that occurs n times stands for the polynomial of degree n of that input."""


class Capacities(NamedTuple):
    targets: dict[Delays, float]
    """The capacity of each target that passes its threshold."""
    max_delays: dict[int, int]
    """For each degree, the longest delay that was tried."""
    thresholds: dict[int, float]
    """For each degree, the least capacity that can be told from chance."""
    rank: int
    """The number of linearly independent states."""
    steps: int
    """How many steps were used."""

    @property
    def total(self) -> float:
        return float(sum(self.targets.values()))

    @property
    def memory(self) -> float:
        """The memory capacity: that of degree 1, over the delays from 1."""
        return float(self.by_delay[1][1:].sum())

    @property
    def by_degree(self) -> dict[int, float]:
        return {degree: float(each.sum()) for degree, each in self.by_delay.items()}

    @property
    def by_delay(self) -> dict[int, Floats]:
        """For each degree, the capacity at each delay from 0. A product counts at its longest."""
        sums = {degree: np.zeros(most + 1) for degree, most in self.max_delays.items()}
        for delays, capacity in self.targets.items():
            sums[len(delays)][delays[-1]] += capacity
        return sums

    @property
    def notes(self) -> list[str]:
        return [
            f"Degree {degree} still has capacity at {len(each) - 1}, the longest delay that was "
            "tried, so it may have more."
            for degree, each in self.by_delay.items()
            if each[-1]
        ]


def measure_capacities(
    inputs: ArrayLike, states: ArrayLike, max_degree: int, max_delay: int | None, washout: int
) -> Capacities:
    """Row t of the states has seen the inputs up to t. Steps that lack a state are left out."""
    drive, rows = _checked(inputs, states)
    if not 1 <= max_degree <= MAX_DEGREE:
        raise InputError(f"must be 1 to {MAX_DEGREE}", "max_degree")
    if max_delay is None:
        max_delay = min(2 * rows.shape[1] + 10, len(rows) // 10)
    if min(max_delay, washout) < 0:
        raise InputError("must be at least 0", "washout" if washout < 0 else "max_delay")
    first = max(washout, max_delay)
    is_used = ~np.isnan(rows[first:]).any(axis=1)
    if (steps := int(is_used.sum())) < (needed := _STEPS_PER_STATE * max(rows.shape[1], 10)):
        raise InputError(
            f"{rows.shape[1]:,} states need {needed:,} complete steps after the first {first:,}, "
            f"and there are {steps:,}. With fewer, a readout fits any target by chance",
            "states",
        )
    _check_independent(drive, max_delay)
    with one_thread():
        spanning, polynomials = _basis(rows[first:][is_used]), _polynomials(drive, max_degree)
        basis = np.zeros((len(rows) - first, spanning.shape[1]))
        basis[is_used] = spanning

        def capacities(polynomials: Floats, targets: Sequence[Delays]) -> Floats:
            size, found = max(1, _BLOCK_VALUES // len(basis)), []
            for at in range(0, len(targets), size):
                block = np.array([_target(polynomials, e, first) for e in targets[at : at + size]])
                variances = steps * block.var(axis=1, where=is_used)
                explained = np.sum((block @ basis) ** 2, axis=1)
                found.append(explained / np.where(variances > 1e-9, variances, np.inf))
            return np.concatenate(found)

        def unbiased(shares: Floats) -> Floats:
            return 1 - (1 - shares) * (steps - 1) / (steps - 1 - basis.shape[1])

        result, random = Capacities({}, {}, {}, basis.shape[1], steps), np.random.default_rng(0)
        for degree in range(1, max_degree + 1):
            longest, targets = _targets(degree, max_delay, len(polynomials) - 1)
            if not targets:
                break
            threshold = 2 * max(
                capacities(random.permutation(polynomials, axis=1), targets).max()
                for _ in range(math.ceil(_MIN_SHUFFLED / len(targets)))
            )
            shares = capacities(polynomials, targets)
            for at in np.flatnonzero(shares > threshold).tolist():
                result.targets[targets[at]] = float(unbiased(shares[at]))
            result.max_delays[degree] = longest
            result.thresholds[degree] = float(unbiased(threshold))
    return result


def _checked(inputs: ArrayLike, states: ArrayLike) -> tuple[Floats, Floats]:
    try:
        drive, rows = np.asarray(inputs, np.float64), np.asarray(states, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"inputs and states must be arrays of numbers ({error})") from None
    if drive.ndim == 0 or drive.shape[1:] not in ((), (1,)):
        raise InputError(f"must be one column, and has the shape {list(drive.shape)}", "inputs")
    if rows.ndim not in (1, 2) or len(rows) != len(drive) or not rows.size:
        raise InputError(f"must be [{len(drive)}, states], not {list(rows.shape)}", "states")
    if not np.isfinite(drive).all() or not np.ptp(drive):
        raise InputError("must vary, and have no missing or infinite value", "inputs")
    if np.isinf(rows).any():
        raise InputError("holds an infinite value", "states")
    return drive.ravel(), rows.reshape(len(drive), -1)


def _check_independent(drive: Floats, max_delay: int) -> None:
    """Refuse correlated inputs. Their targets overlap, so capacity would be counted many times."""
    centred = (drive - drive.mean()) / drive.std()
    for lag in range(1, max_delay + 1):
        correlation = centred[lag:] @ centred[:-lag] / len(drive)
        if abs(correlation) > 6 / math.sqrt(len(drive)):
            raise InputError(
                f"has an autocorrelation of {correlation:.2f} at lag {lag}. Capacities need "
                "independent random inputs, with one row for each",
                "inputs",
            )


def _basis(states: Floats) -> Floats:
    """Return orthonormal columns that span the centred states."""
    varying = states[:, np.ptp(states, axis=0) > 0]
    centred = (varying - varying.mean(axis=0)) / varying.std(axis=0)
    # Rounding in the first mean is large beside a state that varies little.
    vectors, sizes, _ = np.linalg.svd(centred - centred.mean(axis=0), full_matrices=False)
    return np.asarray(vectors[:, sizes > sizes.max(initial=0) * len(states) * np.finfo(float).eps])


def _polynomials(drive: Floats, max_degree: int) -> Floats:
    """Return [degree, steps]: polynomials that are orthonormal for these very inputs.

    For uniform inputs they are Legendre's. An input of n levels has none above degree n − 1.
    """
    degree = min(max_degree, len(np.unique(drive)) - 1)
    scaled = 2 * (drive - drive.min()) / np.ptp(drive) - 1
    orthonormal = np.linalg.qr(legvander(scaled, degree))[0] * math.sqrt(len(drive))
    return np.ascontiguousarray(orthonormal.T)


def _targets(degree: int, max_delay: int, max_power: int) -> tuple[int, list[Delays]]:
    """Return the longest delay that this degree gets, and its targets."""
    while degree > 1 and math.comb(max_delay + degree, degree) > _MAX_PRODUCTS:
        max_delay -= 1
    every = combinations_with_replacement(range(max_delay + 1), degree)
    return max_delay, [each for each in every if max(Counter(each).values()) <= max_power]


def _target(polynomials: Floats, delays: Delays, first: int) -> Floats:
    stop = polynomials.shape[1]
    factors = [polynomials[n, first - delay : stop - delay] for delay, n in Counter(delays).items()]
    return np.asarray(math.prod(factors[1:], start=factors[0]))
