"""SciPy's symmetric BLAS routines, callable from cached kernels.

Matrices are C-ordered, and only the upper triangle of a symmetric one is read or written.
"""

from typing import Any

from llvmlite import binding
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address

from resweep_core.arrays import Floats
from resweep_core.compiled.kernel import inner, intrinsic


def _bind(name: str, arguments: int) -> Any:
    # A named symbol, unlike a ctypes pointer, lets numba cache the kernels that call it.
    address = get_cython_function_address("scipy.linalg.cython_blas", name)
    binding.add_symbol(f"resweep_{name}", address)
    return types.ExternalFunction(f"resweep_{name}", types.void(*[types.voidptr] * arguments))


_dsymv, _dsymm, _dsyrk = _bind("dsymv", 10), _bind("dsymm", 12), _bind("dsyrk", 10)

_LOWER, _LEFT, _PLAIN = ord("L"), ord("L"), ord("N")  # Fortran's lower triangle is our upper one.


@intrinsic
def _at(_: Any, value: Any) -> Any:
    """The address of a copy on the stack: Fortran takes every argument by address."""
    stored = types.float64 if isinstance(value, types.Float) else types.int32

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        slot = cgutils.alloca_once_value(builder, arguments[0])
        return builder.bitcast(slot, cgutils.voidptr_t)

    return types.voidptr(stored), generate


@inner
def symmetric_product(matrix: Floats, rows: Floats, out: Floats) -> None:
    """out[:len(rows)] = rows × matrix"""
    n, count, one, zero = _at(matrix.shape[0]), _at(rows.shape[0]), _at(1.0), _at(0.0)
    a, b, c = matrix.ctypes, rows.ctypes, out.ctypes
    if rows.shape[0] == 1:
        _dsymv(_at(_LOWER), n, one, a, n, b, _at(1), zero, c, _at(1))
    else:
        _dsymm(_at(_LEFT), _at(_LOWER), n, count, one, a, n, b, n, zero, c, n)


@inner
def subtract_squares(matrix: Floats, rows: Floats) -> None:
    """matrix −= rowsᵀ rows"""
    n, count = _at(matrix.shape[0]), _at(rows.shape[0])
    _dsyrk(
        _at(_LOWER), _at(_PLAIN), n, count, _at(-1.0), rows.ctypes, n, _at(1.0), matrix.ctypes, n
    )
