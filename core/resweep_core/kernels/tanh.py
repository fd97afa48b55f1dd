"""A tanh in plain arithmetic, which LLVM can vectorise, unlike a call to the C library."""

from resweep_core.kernels.compiler import inner
from resweep_core.kernels.vectors import fma, shift_to_exponent

_HALF_LN2_HIGH = 0.34657359027997264
_HALF_LN2_LOW = 1.1595234069231498e-17
# Adding this rounds to a whole number and leaves it, plus the exponent bias, in the lowest bits.
_ROUNDER = 1.5 * 2.0**52 + 1023


@inner
def tanh(x: float) -> float:
    """Return tanh x, with a relative error below 4e-16. NaN gives NaN.

    With x = k ln(2)/2 + y and s = 2^k, tanh(k ln(2)/2) is (s − 1)/(s + 1). A Padé approximant
    gives tanh y = odd/even, and the addition theorem joins the two with a single division.
    """
    x = 20.0 if x > 20.0 else x
    x = -20.0 if x < -20.0 else x
    rounded = fma(x, 1 / _HALF_LN2_HIGH, _ROUNDER)
    k = rounded - _ROUNDER
    y = fma(k, -_HALF_LN2_LOW, fma(k, -_HALF_LN2_HIGH, x))
    square = y * y
    odd = fma(y * square, fma(square, 1 / 495, 4 / 33), y)
    even = fma(square, fma(square, fma(square, 1 / 10395, 2 / 99), 5 / 11), 1.0)
    s = shift_to_exponent(rounded)
    result: float = fma(s - 1.0, even, (s + 1.0) * odd) / fma(s + 1.0, even, (s - 1.0) * odd)
    return result
