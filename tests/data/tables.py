"""Shorthand for reading and selecting in tests."""

import numpy as np

from resweep_core.io import description, selection
from resweep_core.io.building import build_table, numbers
from resweep_core.io.options import DataOptions
from resweep_core.io.reading import read_table


def read(text, **options):
    return read_table(text if isinstance(text, bytes) else text.encode(), DataOptions(**options))


def table_from_array(values, names=None):
    """A table of an array [rows] or [rows, columns]."""
    columns = np.atleast_2d(np.asarray(values, np.float64).T)
    names = names or [""] * len(columns)
    return build_table([numbers(*pair) for pair in zip(names, columns, strict=True)])


def select(table, columns=None, **options):
    return selection.select(table, columns, DataOptions(**options))


def describe(table, **options):
    return description.describe(table, DataOptions(**options))


def next_times(dataset, count=2, series=0):
    """The times after a series' last, as its file writes them."""
    calendar = dataset.calendar_of(series)
    first = dataset.origins[series] + dataset.lengths[series]
    return calendar.format(calendar.times(first + np.arange(count)))
