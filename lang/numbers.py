"""Scalar constants, and the conversions between their types.

A constant is a Python `bool`, an `int` within its type's bounds, or a `float` that its type holds
exactly.
"""

import math
import struct
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from .dtypes import DType

Number: TypeAlias = bool | int | float

# The bits of precision, and the exponent of the largest power of two.
FORMATS = {
    DType.Half: (11, 15),
    DType.BFloat16: (8, 127),
    DType.Float: (24, 127),
    DType.Double: (53, 1023),
}


def nearest(value: Number | Fraction, dtype: DType) -> float:
    """`value` rounded once to a floating-point type, ties to even."""
    if isinstance(value, float) and (value == 0 or not math.isfinite(value)):
        return value
    if dtype is DType.Double:
        try:
            return float(value)
        except OverflowError:
            return -math.inf if value < 0 else math.inf
    precision, top = FORMATS[dtype]
    size = abs(Fraction(value))
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    step = max(exponent, 1 - top) - precision + 1
    steps = round(size / Fraction(2) ** step)
    rounded = math.inf if steps.bit_length() + step > top + 1 else math.ldexp(steps, step)
    return -rounded if value < 0 else rounded


def convert(value: Number | Fraction, dtype: DType) -> Number:
    """Integers wrap, floats saturate on their way to integers, and `Bool` takes the lowest bit."""
    if dtype.is_float:
        return nearest(value, dtype)
    if dtype is DType.Bool:
        return bool(int(value) & 1)
    if isinstance(value, float):
        low, high = dtype.bounds
        return 0 if math.isnan(value) else int(max(low, min(high, value)))
    return dtype.wrap(int(value))


def to_bits(value: Number, dtype: DType) -> int:
    """The unsigned integer that has the constant's bits."""
    match dtype:
        case DType.Half:
            return int.from_bytes(struct.pack(">e", value))
        case DType.Float | DType.BFloat16:
            return int.from_bytes(struct.pack(">f", value)[: dtype.bytes])
        case DType.Double:
            return int.from_bytes(struct.pack(">d", value))
    return int(value) % (1 << dtype.bits)


def from_bits(bits: int, dtype: DType) -> Number:
    if not dtype.is_float:
        return convert(bits, dtype)
    code = {DType.Half: ">e", DType.Double: ">d"}.get(dtype, ">f")
    stored = bits.to_bytes(dtype.bytes).ljust(struct.calcsize(code), b"\0")  # BFloat16 to Float
    return float(struct.unpack(code, stored)[0])


def width(dtype: DType) -> int:
    """The bits that take part in bit operations."""
    return 1 if dtype is DType.Bool else dtype.bits


def extremes(dtype: DType) -> tuple[Number, Number]:
    if dtype.is_float:
        return -math.inf, math.inf
    return (False, True) if dtype is DType.Bool else dtype.bounds


def show_float(value: float | np.floating, nan: str = "NaN", infinity: str = "Infinity") -> str:
    """As GHC's `show` writes it, with the fewest digits that identify it in its own type."""
    if math.isnan(value):
        return nan
    if math.copysign(1, value) < 0:
        return "-" + show_float(-value, nan, infinity)
    if math.isinf(value):
        return infinity
    exact = Decimal(np.format_float_scientific(value)).normalize()
    if exact == 0 or Decimal("0.1") <= exact < 10**7:
        return _with_point(f"{exact:f}")
    return f"{_with_point(f'{exact.scaleb(-exact.adjusted()):f}')}e{exact.adjusted()}"


def _with_point(digits: str) -> str:
    return digits if "." in digits else f"{digits}.0"
