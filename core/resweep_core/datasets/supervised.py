"""A series as a network meets it: scaled, its gaps filled, and marked with what to learn."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.splits import PARTS, Split
from resweep_core.errors import InputError
from resweep_core.kernels.script import LEARN, RESET, Script
from resweep_core.terms import Part


class Signals(NamedTuple):
    """Row t pairs an input with the target for it; NaN is missing. The arrays are the caller's."""

    inputs: Floats
    targets: Floats


class Scaling(NamedTuple):
    mean: Floats
    scale: Floats

    def apply(self, values: Floats) -> Floats:
        return (values - self.mean) / self.scale

    def undo(self, values: Floats) -> Floats:
        return values * self.scale + self.mean


@dataclass(frozen=True, eq=False)
class Series:
    """Recordings end to end, in scaled units."""

    inputs: Floats
    targets: Floats
    """NaN where nothing is fitted or scored: a washout or a missing value."""
    cues: NDArray[np.uint8]
    starts: Integers
    split: Split
    input_scaling: Scaling
    target_scaling: Scaling
    target_sd: Floats
    """On the training part."""

    @property
    def nbytes(self) -> int:
        return self.inputs.nbytes + 2 * self.targets.nbytes

    def rows(self, part: Part) -> range:
        split = self.split
        if part == "validation":
            return range(split.train, split.validation)
        return range(split.validation, split.test)

    def start_of(self, rows: Integers) -> Integers:
        """Where each row's recording starts."""
        return self.starts[np.searchsorted(self.starts, rows, "right") - 1]

    def script(self, first: int, stop: int) -> Script:
        return Script(self.cues[first:stop], self.inputs[first:stop])

    @cached_property
    def teacher(self) -> Floats:
        """The last target before each row, to feed back in place of the output."""
        earlier = np.vstack([self.targets[:1], self.targets[:-1]])
        earlier[self.starts] = np.nan
        return fill_gaps(earlier, self.starts, np.zeros(earlier.shape[1]))

    @cached_property
    def target_groups(self) -> list[Integers]:
        """Targets that are present in the same training rows, and so can share one fit."""
        groups: dict[bytes, list[int]] = {}
        for column, missing in enumerate(np.isnan(self.targets[: self.split.train]).T):
            groups.setdefault(np.packbits(missing).tobytes(), []).append(column)
        return [np.array(columns) for columns in groups.values()]


def fill_gaps(values: Floats, starts: Integers, fallback: Floats) -> Floats:
    """In place, a missing value takes the last one before it in its recording, or the fallback."""
    first = values[starts]
    values[starts] = np.where(np.isnan(first), fallback, first)
    for column in values.T:
        if (missing := np.isnan(column)).any():
            column[:] = column[np.maximum.accumulate(np.where(missing, 0, np.arange(column.size)))]
    return values


def prepare(
    signals: Signals, starts: Integers, split: Split, normalize: bool, shared: int = 0
) -> Series:
    """The first `shared` inputs are the targets themselves, earlier, and are scaled like them.

    Only the training part sets the scaling, and no washout target is ever read.
    """
    inputs, targets = (np.array(values, np.float64, order="C") for values in signals)
    washing = np.zeros(len(inputs), bool)
    for start, stop in zip(starts, [*starts[1:], len(inputs)], strict=True):
        washing[start : min(start + split.washout, stop)] = True
    targets[washing] = np.nan
    for name, first, stop in zip(PARTS, split[:-1], split[1:], strict=True):
        present = (~np.isnan(targets[first:stop])).sum(axis=0)
        if present.min() < 2:
            raise InputError(
                f"target {present.argmin()} (counting from 0) is missing throughout steps "
                f"{first:,} to {stop:,}; choose other columns or other sizes for the parts",
                name,
            )
    of_targets = _moments(targets[: split.train])
    of_inputs = _moments(inputs[: split.train][~washing[: split.train]])
    for own, theirs in zip(of_inputs, of_targets, strict=True):
        own[:shared] = theirs[:shared]
    fill_gaps(inputs, starts, of_inputs.mean)
    target_sd = of_targets.scale
    if not normalize:
        of_inputs, of_targets = (
            Scaling(np.zeros(values.shape[1]), np.ones(values.shape[1]))
            for values in (inputs, targets)
        )
    cues = np.where(np.isnan(targets).all(axis=1), 0, LEARN).astype(np.uint8)
    cues[starts] |= RESET
    return Series(
        *(of_inputs.apply(inputs), of_targets.apply(targets), cues, starts, split),
        *(of_inputs, of_targets, target_sd / of_targets.scale),
    )


def _moments(values: Floats) -> Scaling:
    mean, scale = np.zeros(values.shape[1]), np.ones(values.shape[1])
    for i, column in enumerate(values.T):
        column = column[~np.isnan(column)]
        if column.size:
            mean[i] = column.mean()
            scale[i] = column.std() if column.min() < column.max() else 1.0
    return Scaling(mean, scale)
