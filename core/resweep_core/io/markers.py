"""Markers of missing values: those that a user declared, and those that are only suspected."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from resweep_core.arrays import Flags, Floats, Integers
from resweep_core.io.table import Table
from resweep_core.wording import counted, listed, quoted

ANY_TEXT = "text"
"""The marker that counts every non-numeric cell as missing."""
_INTEGER_LIMITS = {2.0**bits + offset for bits in (15, 16, 31, 32) for offset in (-1, 0)}
_MAX_MARKERS = 3
"""More round numbers in a row than this are readings of a coarse scale."""
_COLUMNS_SHOWN = 20
_FILL_VALUE = 1e20
"""Scientific formats fill holes with numbers this large or larger."""


@dataclass(frozen=True)
class Declared:
    """The values that a user declared as missing or as real."""

    numbers: frozenset[float]
    words: frozenset[str]
    real: frozenset[float]

    @classmethod
    def of(cls, missing: Sequence[float | str], real: Sequence[float]) -> Self:
        words = [marker.strip() for marker in missing if isinstance(marker, str)]
        numbers = [marker for marker in missing if not isinstance(marker, str)]
        for word in words:
            with suppress(ValueError):
                numbers.append(float(word.replace(",", ".")))
        return cls(frozenset(numbers), frozenset(map(str.casefold, words)), frozenset(real))


class Masked(NamedTuple):
    values: Floats
    """NaN for every marker, declared or not."""
    suspects: list["Suspect"]


class Suspect(NamedTuple):
    """A suspicious value in a column, which the user must declare as missing or as real."""

    column: str
    finding: str
    remedy: str


def describe_suspects(suspects: Sequence[Suspect]) -> list[str]:
    """Write one message for each remedy, with the first finding and the other columns' names."""
    alike: dict[str, list[Suspect]] = {}
    for suspect in suspects:
        alike.setdefault(suspect.remedy, []).append(suspect)
    texts = []
    for remedy, (first, *others) in alike.items():
        names = listed((quoted(each.column) for each in others), len(others), _COLUMNS_SHOWN)
        also = f", and likewise {names}" if others else ""
        texts.append(f"column {quoted(first.column)} {first.finding}{also}. {remedy}")
    return texts


def mask_markers(table: Table, position: int, declared: Declared) -> Masked:
    """Replace a numeric column's markers by NaN, and report those that were not declared."""
    column, values = table.columns[position], table.values[:, position].copy()
    values[is_marker(values, declared.numbers)] = np.nan
    suspects = []
    strays = [
        (row, cell)
        for row, cell in zip(column.stray_rows, column.stray_cells, strict=True)
        if cell.casefold() not in declared.words
    ]
    if strays and ANY_TEXT not in declared.words:
        cells = listed(
            (f"{quoted(cell)} ({table.place(row)})" for row, cell in strays), len(strays)
        )
        finding = f"has {counted(len(strays), 'cell')} with no number: {cells}"
        remedy = (
            f"Correct the file, or declare `{ANY_TEXT}` as missing, which covers every such cell"
        )
        suspects.append(Suspect(column.name, finding, remedy))
    for marker in likely_markers(values[~is_marker(values, declared.real)]):
        rows = np.flatnonzero(values == marker)
        values[rows] = np.nan
        shown = _format_value(marker)
        finding = (
            f"holds {shown} in {counted(len(rows), 'cell')} (first at {table.place(rows[0])}), "
            "which looks like a marker for a missing value"
        )
        remedy = f"If it is, declare {shown} as missing; if it is a measurement, declare it as real"
        suspects.append(Suspect(column.name, finding, remedy))
    return Masked(values, suspects)


def marker_like_values(values: Floats) -> list[float]:
    """List the values in [rows, columns] that count as markers unless they are declared real."""
    real: frozenset[float] = frozenset()
    while found := {
        each for column in values.T for each in likely_markers(column[~is_marker(column, real)])
    }:
        real |= found
    return sorted(real)


@np.errstate(over="ignore")
def likely_markers(values: Floats) -> list[float]:
    """Find the values that look like markers: typical marker numbers that are also outliers."""
    values = values[~np.isnan(values)]
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 2:
        return [float(value) for value in distinct if value <= -99 and _has_marker_shape(value)]
    # A file may use several markers, so each is compared with the values that are not markers.
    low, high = 0, len(distinct)
    while low < high - 1 and (_has_marker_shape(distinct[low]) and distinct[low] < 0):
        low += 1
    low = 1 if low > _MAX_MARKERS else low
    while low < high - 1 and _has_marker_shape(distinct[high - 1]):
        high -= 1
    while low > 0 and not _is_low_outlier(values, distinct[low - 1 : high], counts[low - 1 : high]):
        low -= 1
    span = distinct[high - 1] - distinct[low]
    while high < len(distinct) and distinct[high] - distinct[high - 1] <= span:
        high += 1
    distinct_rest, counts_rest = distinct[low:high], counts[low:high]
    spikes = distinct_rest[_spikes(distinct_rest, counts_rest)]
    return [float(value) for value in (*distinct[:low], *spikes, *distinct[high:])]


def _has_marker_shape(value: float) -> bool:
    """Whether a value is a typical marker, such as -1, -200, -9.99, -7777, 999.9, 32767 or 1e30."""
    if abs(value) >= _FILL_VALUE or abs(value) in _INTEGER_LIMITS:
        return True
    digits = _format_value(abs(value)).replace(".", "").lstrip("0")
    if value > 0:
        return value >= 99 and re.fullmatch("9+", digits) is not None
    return value == -1 or re.fullmatch(r"9+|99+[0-8]|(\d)\1\1+|\d00+", digits) is not None


def _is_low_outlier(values: Floats, distinct: Floats, counts: Integers) -> bool:
    """Whether the least of the distinct values is apart from the others."""
    least, following, greatest = distinct[0], distinct[1], distinct[-1]
    if least == -greatest and len(distinct) <= 3:
        return False  # A signal that switches between -1 and 1.
    if following < 0:
        return bool(following - least > (greatest - following) / 2)
    if following - least > 1 or counts[0] > 2 * counts[1]:
        return True
    # A real -1 is in the tail of the distribution, so its neighbours in time are low too.
    at = np.flatnonzero(values == least)
    beside = values[np.clip(np.concatenate([at - 1, at + 1]), 0, len(values) - 1)]
    beside, rest = beside[beside != least], values[values != least]
    whole = bool(np.all(distinct == np.round(distinct)))
    return not (whole and np.median(beside) < np.quantile(rest, 0.25))


def _spikes(distinct: Floats, counts: Integers) -> list[int]:
    """Find marker-like negative values that occur far more often than the nearest other values."""
    if len(distinct) < 10:
        return []
    padded = np.pad(counts, 1)
    often = (counts >= 5 * np.maximum(padded[:-2], padded[2:])) & (distinct <= -9)
    spikes = [int(at) for at in np.flatnonzero(often) if _has_marker_shape(distinct[at])]
    far_below = distinct[1] - distinct[0] > 2 * (distinct[-1] - distinct[1])
    if far_below and distinct[0] < 0 and counts[0] >= 3 and 0 not in spikes:
        spikes.insert(0, 0)
    return spikes


def is_marker(values: Floats, markers: frozenset[float]) -> Flags:
    """Flag the values that equal a marker, also in single precision, where -99.99 is inexact."""
    exact = np.array(list(markers), np.float64)
    with np.errstate(over="ignore"):
        return np.isin(values, np.concatenate([exact, exact.astype(np.float32)]))


def _format_value(value: float) -> str:
    with np.errstate(over="ignore"):
        single = np.float32(value)
    return str(single if float(single) == value else value).removesuffix(".0")
