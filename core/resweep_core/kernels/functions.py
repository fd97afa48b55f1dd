"""Applying a built-in or a user's function to an array, from compiled code."""

import ctypes
import logging
import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types

from resweep_core.arrays import Floats
from resweep_core.errors import InputError, describe
from resweep_core.kernels.compiler import inner, intrinsic
from resweep_core.kernels.function_codes import IDENTITY, RELU, SIGMOID, SIN, SQUARE, TANH
from resweep_core.kernels.tanh import tanh

logger = logging.getLogger(__name__)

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


def address_of(function: Callable[[Floats], Floats], compiled: bool, length: int) -> int:
    """Wrap a function of a vector of that `length`, so that `apply` can call it."""
    _try_out(function, length)
    return ctypes.cast(_callback(function, compiled)[0], ctypes.c_void_p).value or IDENTITY


@cache
def _try_out(function: Callable[[Floats], Floats], length: int) -> None:
    """Call the function once from Python, since no exception can pass through compiled code."""
    if np.shape(function(np.linspace(-1, 1, length))) != (length,):
        name = getattr(function, "__name__", function)
        raise InputError(f"the function {name} must return an array of the shape that it is given")


@cache
def _callback(function: Callable[[Floats], Floats], compiled: bool) -> tuple[Any, Any]:
    """Return the C function and the owners of its code, which the cache keeps alive.

    An exception gives NaN, which ends the trial as diverged. The first one is logged.
    """
    has_failed = False

    def call(data: Any, size: int) -> None:
        nonlocal has_failed
        values = np.ctypeslib.as_array(data, (size,))
        given, values[:] = values.copy(), np.nan
        try:
            values[:] = function(given)
        except Exception as error:
            if not has_failed:
                name = getattr(function, "__name__", function)
                logger.warning("The function %s failed, and gave NaN: %s", name, describe(error))
            has_failed = True

    interpreted = _Callback(call)
    if not compiled:
        return interpreted, None
    jitted = numba.njit(error_model="numpy")(getattr(function, "py_func", function))
    fallback = ctypes.cast(interpreted, ctypes.c_void_p).value

    def in_place(data: Any, size: int) -> None:
        values = numba.carray(data, size)  # type: ignore[attr-defined]
        try:
            values[:] = jitted(values)
        except Exception:
            _call(fallback, values)  # Only Python can tell which exception it was.

    code = numba.cfunc(types.void(types.CPointer(types.float64), types.intp))(in_place)
    return code.ctypes, (code, interpreted)
