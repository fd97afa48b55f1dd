"""From Arrow's arrays to numpy's."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from resweep_core.arrays import Flags, Floats, Integers

_FIRST_CELLS = 200


def matches(cells: pa.Array, pattern: str) -> Flags:
    """False for an empty cell."""
    found = pc.match_substring_regex(cells, pattern).fill_null(False)
    return np.array(found.to_numpy(zero_copy_only=False))


def floats_of(cells: pa.Array) -> Floats:
    """NaN for an empty cell."""
    return np.asarray(cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def cast_whole(cells: pa.Array, held: pa.DataType) -> pa.Array | None:
    """Arrow's own fast conversion, if it suits every cell."""
    try:
        # Arrow is slow to fail on a long column, so its first cells go ahead.
        cells[:_FIRST_CELLS].cast(held)
        return cells.cast(held)
    except pa.ArrowInvalid:
        return None


def seconds_of(moments: pa.Array) -> Floats:
    """Seconds since 1970."""
    exact = moments.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
    return np.asarray(exact.to_numpy(zero_copy_only=False) / 1e6)


def distinct_cells(cells: pa.Array) -> tuple[pa.Array, Integers]:
    """Each different cell once, and each row's position among them: -1 for an empty cell."""
    encoded = cells.dictionary_encode()
    return encoded.dictionary, encoded.indices.fill_null(-1).to_numpy().astype(np.int64)


def by_row(values: Floats, positions: Integers) -> Floats:
    """The inverse of `distinct_cells`, for the values of the cells."""
    return np.append(values, np.nan)[positions]
