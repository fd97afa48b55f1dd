"""Inputs and targets for a model: ordered by a split, scaled, and with input gaps filled."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from resweep_core.arrays import Flags, Floats, Integers
from resweep_core.datasets.splits import PARTS, PartEnds, Split
from resweep_core.errors import InputError
from resweep_core.kernels.inputs import LEARN, RESET, InputBlock
from resweep_core.terms import Part
from resweep_core.wording import quoted

_MIN_RUN = 200


class Signals(NamedTuple):
    """Inputs and targets, with a row for each step of a dataset. NaN is a missing value."""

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
class SupervisedData:
    """The steps of a `Layout`, in scaled units."""

    inputs: Floats
    targets: Floats
    """NaN where nothing is fitted or scored: a washout or a missing value."""
    flags: NDArray[np.uint8]
    is_scored: Flags
    """False in a washout, and where a series' earlier steps are run again."""
    starts: Integers
    ends: PartEnds
    input_scaling: Scaling
    target_scaling: Scaling
    target_sd: Floats
    """The standard deviation of each scaled target in the training part."""

    @property
    def nbytes(self) -> int:
        return self.inputs.nbytes + 2 * self.targets.nbytes

    def rows(self, part: Part) -> range:
        ends = self.ends
        if part == "validation":
            return range(ends.train, ends.validation)
        return range(ends.validation, ends.test)

    def start_of(self, rows: Integers) -> Integers:
        """Return the row at which each row's series starts."""
        return self.starts[np.searchsorted(self.starts, rows, "right") - 1]

    def sample(self, rows: Integers, most: int) -> Integers:
        """Keep at most `most` rows. With many series, take the first rows of each."""
        _, first, series = np.unique(self.start_of(rows), return_index=True, return_inverse=True)
        quota = max(_MIN_RUN, most // len(first))
        return rows[np.arange(len(rows)) - first[series] < quota][:most]

    def block(self, first: int, stop: int) -> InputBlock:
        return InputBlock(self.flags[first:stop], self.inputs[first:stop])

    @cached_property
    def input_extent(self) -> Floats:
        """[2, inputs]: the least and the greatest value of each input in the training part."""
        seen = self.inputs[: self.ends.train]
        return np.array([seen.min(axis=0), seen.max(axis=0)])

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
        for column, missing in enumerate(np.isnan(self.targets[: self.ends.train]).T):
            groups.setdefault(np.packbits(missing).tobytes(), []).append(column)
        return [np.array(columns) for columns in groups.values()]


def fill_gaps(values: Floats, starts: Integers, fallback: Floats) -> Floats:
    """Fill each gap in place with the last value before it in its series, or the fallback."""
    first = values[starts]
    values[starts] = np.where(np.isnan(first), fallback, first)
    for column in values.T:
        if (missing := np.isnan(column)).any():
            column[:] = column[np.maximum.accumulate(np.where(missing, 0, np.arange(column.size)))]
    return values


def prepare(
    signals: Signals,
    split: Split,
    normalize: bool,
    names: Sequence[str],
    shared: int = 0,
    is_field: bool = False,
) -> SupervisedData:
    """Order and scale the signals. Only the training part sets the scaling.

    The first `shared` inputs are earlier values of the targets, and are scaled like them. Rows past
    the end of the split belong to the last series, and are not scored. With `is_field`, all targets
    share one scaling, and so do the same number of leading inputs. `names` are the targets'.
    """
    rows, is_scored, starts = split.layout()
    extra = np.arange(split.ends[:, 3].sum(), len(signals.inputs))
    rows, is_scored = np.append(rows, extra), np.pad(is_scored, (0, extra.size))
    inputs, targets = (np.asarray(values, np.float64).take(rows, axis=0) for values in signals)
    targets[~is_scored] = np.nan
    ends = split.part_ends
    for name, first, stop in zip(PARTS, ends[:-1], ends[1:], strict=True):
        present = (~np.isnan(targets[first:stop])).sum(axis=0)
        if present.min() < 2:
            raise InputError(
                f"column {quoted(names[present.argmin()])} is missing throughout steps "
                f"{first:,} to {stop:,}; choose other columns or other sizes for the parts",
                name,
            )
    sites = targets.shape[1] if is_field else 0
    of_targets = moments(targets[: ends.train], sites)
    of_inputs = moments(inputs[: ends.train][is_scored[: ends.train]], sites)
    for own, theirs in zip(of_inputs, of_targets, strict=True):
        own[:shared] = theirs[:shared]
    fill_gaps(inputs, starts, of_inputs.mean)
    target_sd = of_targets.scale
    if not normalize:
        of_inputs, of_targets = (
            Scaling(np.zeros(values.shape[1]), np.ones(values.shape[1]))
            for values in (inputs, targets)
        )
    flags = np.where(np.isnan(targets).all(axis=1), 0, LEARN).astype(np.uint8)
    flags[starts] |= RESET
    return SupervisedData(
        *(of_inputs.apply(inputs), of_targets.apply(targets), flags, is_scored, starts, ends),
        *(of_inputs, of_targets, target_sd / of_targets.scale),
    )


def moments(values: Floats, sites: int = 0) -> Scaling:
    """Return each column's mean and standard deviation, with a scale of 1 for a constant one.

    The first `sites` columns are a field, and share their moments.
    """
    mean, scale = np.zeros(values.shape[1]), np.ones(values.shape[1])
    for i, column in enumerate(values.T):
        column = column[~np.isnan(column)]
        if column.size:
            mean[i] = column.mean()
            scale[i] = column.std() if column.min() < column.max() else 1.0
    if sites:
        means, scales = mean[:sites], scale[:sites]
        means[:], scales[:] = means.mean(), np.sqrt(np.mean(scales**2) + means.var())
    return Scaling(mean, scale)
