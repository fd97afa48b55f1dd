"""Helpers that convert between Arrow arrays and numpy arrays."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from resweep_core.arrays import Flags, Floats

_FIRST_CELLS = 200


def matches(cells: pa.Array, pattern: str) -> Flags:
    """Flag the cells that match a pattern. An empty cell does not match."""
    found = pc.match_substring_regex(cells, pattern).fill_null(False)
    return np.array(found.to_numpy(zero_copy_only=False))


def floats_of(cells: pa.Array) -> Floats:
    """Convert cells to floats, with NaN for an empty one."""
    return np.asarray(cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def cast_whole(cells: pa.Array, arrow_type: pa.DataType) -> pa.Array | None:
    """Convert cells to a type, or return None if any of them does not fit it."""
    try:
        # Arrow is slow to fail on a long column, so its first cells are tried first.
        cells[:_FIRST_CELLS].cast(arrow_type)
        return cells.cast(arrow_type)
    except pa.ArrowInvalid:
        return None


def by_row(values: Floats, encoded: pa.DictionaryArray) -> Floats:
    """Expand one value per dictionary entry to one per row, with NaN for an empty cell."""
    return np.asarray(np.append(values, np.nan)[encoded.indices.fill_null(-1).to_numpy()])
