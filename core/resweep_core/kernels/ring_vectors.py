"""A SIMD vector of float32 that holds one value for each unit of a ring.

The compiler divides it among the CPU's registers. Each unit gets the same bits at any width.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from resweep_core.kernels.compiler import intrinsic

UNITS = 64
_LANES = 8
NEIGHBOURS = tuple(
    unit - _LANES if unit >= _LANES else UNITS - _LANES + (unit + 1) % _LANES
    for unit in range(UNITS)
)
"""The unit that feeds each unit. They form one cycle, ordered so that most SIMD registers shift
as a whole."""

_LLVM = ir.VectorType(ir.FloatType(), UNITS)
_INDICES = ir.VectorType(ir.IntType(32), UNITS)


class _RingType(types.Type):
    pass


@register_model(_RingType)
class _RingModel(models.PrimitiveModel):
    def __init__(self, manager: Any, ring: _RingType) -> None:
        super().__init__(manager, ring, _LLVM)  # type: ignore[no-untyped-call]


_RING = _RingType("Ring")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _LLVM.as_pointer()), [arguments[1]])


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Load a row of a contiguous array, counted as if its shape were [rows, UNITS]."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _RING(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    """Store a row of a contiguous array, counted as for `load`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _RING), generate


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Return a vector with the value for every unit."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(ir.Constant(_LLVM, None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.Constant(_INDICES, None))

    return _RING(types.float32), generate


@intrinsic
def of_neighbours(_: Any, vector: Any) -> Any:
    """Give each unit the value of its neighbour."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        order = ir.Constant(_INDICES, list(NEIGHBOURS))
        return builder.shuffle_vector(arguments[0], arguments[0], order)

    return _RING(_RING), generate


@intrinsic
def if_above(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Choose, for each unit, by whether a > b."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return _RING(_RING, _RING, _RING, _RING), generate


def _arithmetic(instruction: str) -> Callable[..., Any]:
    def typer(_: Any, a: Any, b: Any) -> Any:
        return _RING(_RING, _RING), lambda _, builder, __, ab: getattr(builder, instruction)(*ab)

    return intrinsic(typer)


plus, times, over = map(_arithmetic, ("fadd", "fmul", "fdiv"))
