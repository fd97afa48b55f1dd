"""A network's sparse weight matrix, and its product with several state vectors at once.

States are interleaved: element i of lane l is at i × width + l. One connection is then one
multiply-add across all lanes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from resweep_core.arrays import Floats, Integers
from resweep_core.kernels.compiler import in_place_kernel, inner
from resweep_core.kernels.vectors import Vector, fma, load, splat, store, width_of, zeros

WIDTHS = (1, 4, 8)
"""The numbers of lanes that kernels are compiled for."""


class Wiring(NamedTuple):
    """A sparse matrix in sliced ELLPACK format: rows are sorted by length, in groups of four.

    Group g has the slots from starts[g] to starts[g + 1], with its four rows interleaved. `units`
    gives each row's index, and `sources` each slot's column. Short rows are padded with zero
    weights in one extra column, and the last group is padded with one extra row.
    """

    starts: Integers
    units: Integers
    sources: NDArray[np.uint32]
    weights: Floats
    """There is one for each slot, or for each slot and lane if the lanes' matrices differ."""
    full_groups: int
    """How many of the first groups are dense, with their columns in order. A multiple of 4."""

    @property
    def nbytes(self) -> int:
        return self.sources.nbytes + self.weights.nbytes

    def slot_units(self) -> Integers:
        """Return the row of each slot."""
        return np.repeat(self.units.reshape(-1, 4), np.diff(self.starts) // 4, axis=0).ravel()

    def matrix(self, rows: int, columns: int) -> csr_array:
        """Return the first `columns` columns in CSR format."""
        real = self.sources < columns
        places = (self.slot_units()[real], self.sources[real].astype(np.int64))
        return csr_array((self.weights[real], places), shape=(rows, columns))


def wire(matrix: csr_array, layers: int = 1) -> Wiring:
    """Convert a matrix from CSR to sliced ELLPACK format. Each layer gets groups of its own."""
    rows, columns = matrix.shape
    lengths, size = np.diff(matrix.indptr).astype(np.int64), rows // layers
    order = np.argsort(-lengths.reshape(layers, size), kind="stable")
    order += size * np.arange(layers)[:, None]
    units = np.hstack([order, np.full((layers, -size % 4), rows)]).ravel()
    starts = np.concatenate([[0], np.cumsum(4 * lengths[units[::4]])])
    first_slot, places = np.empty(rows, np.int64), np.flatnonzero(units < rows)
    first_slot[units[places]] = starts[places // 4] + places % 4
    slots = np.repeat(first_slot - 4 * matrix.indptr[:-1].astype(np.int64), lengths)
    slots += 4 * np.arange(matrix.nnz)
    sources, weights = np.full(starts[-1], columns, np.uint32), np.zeros(starts[-1])
    sources[slots], weights[slots] = matrix.indices, matrix.data
    is_full = layers == 1 and matrix.nnz == rows * columns and matrix.has_canonical_format
    return Wiring(starts, units, sources, weights, int(rows // 16 * 4 * is_full))


@inner
def _term(wiring: Wiring, slot: int, values: Floats, shared: bool, total: Vector) -> Vector:
    width, at = width_of(total), np.uint64(slot)
    weight = (
        splat(wiring.weights[at], total) if shared else load(wiring.weights, slot * width, total)
    )
    return fma(weight, load(values, wiring.sources[at] * width, total), total)


@inner
def _multiply_full(wiring: Wiring, values: Floats, out: Floats) -> None:
    """Multiply the dense groups for one lane. Each sum has the same order as in `_multiply`."""
    zero, weights, length = zeros(4), wiring.weights, wiring.starts[1]
    for group in range(0, wiring.full_groups, 4):
        a = b = c = d = zero
        for source in range(length // 4):
            value, slot = splat(values[source], zero), group * length + 4 * source
            a = fma(load(weights, slot, zero), value, a)
            b = fma(load(weights, slot + length, zero), value, b)
            c = fma(load(weights, slot + 2 * length, zero), value, c)
            d = fma(load(weights, slot + 3 * length, zero), value, d)
        store(out, 4 * group, a)
        store(out, 4 * group + 4, b)
        store(out, 4 * group + 8, c)
        store(out, 4 * group + 12, d)


@inner
def _multiply(wiring: Wiring, values: Floats, out: Floats, zero: Vector) -> None:
    width = width_of(zero)
    shared = width == 1 or wiring.weights.size == wiring.sources.size
    if width == 1:
        _multiply_full(wiring, values, out)
    for group in range(wiring.full_groups * (width == 1), wiring.starts.size - 1):
        a = b = c = d = zero
        slot, end = wiring.starts[group], wiring.starts[group + 1]
        while slot < end:
            a = _term(wiring, slot, values, shared, a)
            b = _term(wiring, slot + 1, values, shared, b)
            c = _term(wiring, slot + 2, values, shared, c)
            d = _term(wiring, slot + 3, values, shared, d)
            slot += 4
        store(out, wiring.units[4 * group] * width, a)
        store(out, wiring.units[4 * group + 1] * width, b)
        store(out, wiring.units[4 * group + 2] * width, c)
        store(out, wiring.units[4 * group + 3] * width, d)


# This and `step` are not `inlined`: in a large kernel their loops run short of registers.
@inner
def multiply(wiring: Wiring, values: Floats, out: Floats, width: int) -> None:
    """Set out to matrix × values in every lane. Both arrays end in one element of padding."""
    if width == 8:
        _multiply(wiring, values, out, zeros(8))
    elif width == 4:
        _multiply(wiring, values, out, zeros(4))
    else:
        _multiply(wiring, values, out, zeros(1))


@in_place_kernel
def multiply_repeatedly(wiring: Wiring, values: Floats, scratch: Floats, pairs: int) -> None:
    """Multiply the values in place by a square matrix, 2 × `pairs` times."""
    for _ in range(2 * pairs):
        _multiply(wiring, values, scratch, zeros(1))
        values, scratch = scratch, values
