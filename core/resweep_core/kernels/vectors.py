"""SIMD vectors for loops that LLVM would not vectorise by itself.

The same code serves every width of vector, and each lane gets the same bits at any width. An
argument named `like` is any vector of the wanted width.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from resweep_core.arrays import Floats
from resweep_core.kernels.compiler import inner, intrinsic

Vector = Any
"""A SIMD vector of floats. It exists only inside compiled code."""


class _VectorType(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        self.llvm = ir.VectorType(ir.DoubleType(), width)
        super().__init__(name=f"Vector{width}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        super().__init__(manager, vector, vector.llvm)  # type: ignore[no-untyped-call]


@intrinsic
def zeros(_: Any, width: Any) -> Any:
    """Return a vector of zeros. The width must be a compile-time constant."""
    vector = _VectorType(width.literal_value)
    return vector(width), lambda *_: ir.Constant(vector.llvm, None)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    pointer = builder.gep(data, [arguments[1]])
    return builder.bitcast(pointer, signature.args[2].llvm.as_pointer())


@intrinsic
def load(_: Any, array: Any, offset: Any, like: Any) -> Any:
    """Load consecutive elements of a contiguous array, from a flat offset on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return like(array, types.intp, like), generate


@intrinsic
def gather(_: Any, array: Any, offset: Any, stride: Any, like: Any) -> Any:
    """Load elements of a contiguous array that are `stride` apart, from a flat offset on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        at, vector = arguments[1], arguments[3]
        for lane in range(like.width):
            element = builder.load(builder.gep(data, [at]))
            vector = builder.insert_element(vector, element, ir.IntType(32)(lane))
            at = builder.add(at, arguments[2])
        return vector

    return like(array, types.intp, types.intp, like), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Store a vector in a contiguous array, from a flat offset on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(array, types.intp, vector), generate


@intrinsic
def splat(_: Any, value: Any, like: Any) -> Any:
    """Return a vector with the value in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(arguments[1], arguments[0], ir.IntType(32)(0))
        mask = ir.Constant(ir.VectorType(ir.IntType(32), like.width), None)
        return builder.shuffle_vector(first, first, mask)

    return like(types.float64, like), generate


@intrinsic
def width_of(_: Any, vector: Any) -> Any:
    """Return the number of lanes, as a compile-time constant."""
    return types.intp(vector), lambda context, *_: context.get_constant(types.intp, vector.width)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """Return the sum of the lanes, by pairwise summation."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        terms = [
            builder.extract_element(arguments[0], ir.IntType(32)(lane))
            for lane in range(vector.width)
        ]
        while half := len(terms) // 2:
            terms = [builder.fadd(terms[i], terms[i + half]) for i in range(half)]
        return terms[0]

    return types.float64(vector), generate


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a × b + c for floats or vectors, as a fused multiply-add where the CPU has one."""
    number = c if isinstance(c, _VectorType) else types.float64

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = f"v{c.width}f64" if isinstance(c, _VectorType) else "f64"
        kind = ir.FunctionType(arguments[0].type, [arguments[0].type] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.{name}")
        return builder.call(function, arguments)

    return number(number, number, number), generate


@intrinsic
def shift_to_exponent(_: Any, value: Any) -> Any:
    """Return the float whose exponent field holds the value's lowest bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], ir.IntType(64))
        return builder.bitcast(builder.shl(bits, ir.IntType(64)(52)), ir.DoubleType())

    return types.float64(types.float64), generate


@inner
def splat_four(array: Floats, offset: int, like: Vector) -> tuple[Vector, Vector, Vector, Vector]:
    """Broadcast each of four consecutive elements of a contiguous array to a vector."""
    one = zeros(1)
    return (
        splat(total(load(array, offset, one)), like),
        splat(total(load(array, offset + 1, one)), like),
        splat(total(load(array, offset + 2, one)), like),
        splat(total(load(array, offset + 3, one)), like),
    )


@inner
def dot(a: Floats, b: Floats) -> float:
    """Return a·b for contiguous arrays, over the length of a, summed in a fixed order."""
    even, odd = zeros(8), zeros(8)
    done = 0
    while done + 16 <= a.size:
        even = fma(load(a, done, even), load(b, done, even), even)
        odd = fma(load(a, done + 8, odd), load(b, done + 8, odd), odd)
        done += 16
    if done + 8 <= a.size:
        even = fma(load(a, done, even), load(b, done, even), even)
        done += 8
    result: float = total(fma(odd, splat(1.0, odd), even))
    for i in range(done, a.size):
        result = fma(a[i], b[i], result)
    return result


@inner
def add_scaled(target: Floats, scale: float, source: Floats) -> None:
    """Add scale × source to the target, as BLAS's axpy does."""
    for i in range(target.size):
        target[i] = fma(scale, source[i], target[i])


def aligned_zeros(*shape: int) -> Floats:
    """Return zeros that start on a cache line, so that no vector of 8 lies across two lines."""
    size = math.prod(shape)
    buffer = np.zeros(size + 7)
    first = -buffer.ctypes.data % 64 // 8
    return buffer[first : first + size].reshape(shape)
