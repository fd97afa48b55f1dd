"""Applying a built-in or a user's function to an array, from compiled code."""

import ctypes
import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types

from resweep_core.arrays import Floats
from resweep_core.errors import InputError
from resweep_core.kernels.compiler import inner, intrinsic
from resweep_core.kernels.function_codes import IDENTITY, RELU, SIGMOID, SIN, SQUARE, TANH
from resweep_core.kernels.tanh import tanh

_Callback = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_double), ctypes.c_ssize_t)


@intrinsic
def _call(_: Any, address: Any, values: Any) -> Any:
    """Call the C function void(double *, ssize_t) at an address, on a contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(values)(context, builder, arguments[1])
        kind = ir.FunctionType(ir.VoidType(), [array.data.type, array.nitems.type])
        builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), [array.data, array.nitems])

    return types.void(types.intp, values), generate


@inner
def apply(function: int, values: Floats) -> None:
    """Apply a function in place. It is a built-in one's code, or a result of `address_of`."""
    if function == TANH:
        for i in range(values.size):
            values[i] = tanh(values[i])
    elif function == RELU:
        for i in range(values.size):
            values[i] = 0.0 if values[i] < 0.0 else values[i]
    elif function == SIGMOID:
        for i in range(values.size):
            values[i] = 0.5 + 0.5 * tanh(0.5 * values[i])
    elif function == SIN:
        for i in range(values.size):
            values[i] = math.sin(values[i])
    elif function == SQUARE:
        for i in range(values.size):
            values[i] *= values[i]
    elif function != IDENTITY:
        _call(function, values)


def address_of(function: Callable[[Floats], Floats], compiled: bool) -> int:
    """Wrap a function from a vector to one of the same length, so that `apply` can call it."""
    return ctypes.cast(_callback(function, compiled)[0], ctypes.c_void_p).value or IDENTITY


@cache
def _callback(function: Callable[[Floats], Floats], compiled: bool) -> tuple[Any, Any]:
    """Return the C function and the owner of its code, which the cache keeps alive."""
    # An exception cannot pass through compiled code, so the function is tried here first.
    probe = np.linspace(-1, 1, 8)
    if np.shape(function(probe)) != probe.shape:
        raise InputError(f"{function!r} must return an array of the shape that it is given")
    if not compiled:

        def interpreted(data: Any, size: int) -> None:
            values = np.ctypeslib.as_array(data, (size,))
            given, values[:] = values.copy(), np.nan  # An error then ends the trial as diverged.
            values[:] = function(given)

        return _Callback(interpreted), None
    jitted = numba.njit(error_model="numpy")(getattr(function, "py_func", function))

    def in_place(data: Any, size: int) -> None:
        values = numba.carray(data, size)  # type: ignore[attr-defined]
        values[:] = jitted(values)

    code = numba.cfunc(types.void(types.CPointer(types.float64), types.intp))(in_place)
    return code.ctypes, code
