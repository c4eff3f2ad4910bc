"""The scalar operations of every IR from Core down, each declared once.

All are total: a division by zero gives 0, and a shift's count is taken modulo the width. The
library puts the language's checks around them. Operands share one type, which is never `Half` or
`BFloat16` except in `convert` and `bitcast`.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from .dtypes import BOOL, DType
from .numbers import Number, convert, extremes, from_bits, to_bits, width

# The name of a routine that gives its argument. A call of it marks an arm that is seldom taken.
RARELY = "rarely"


@dataclass(frozen=True, slots=True, eq=False)
class Primitive:
    name: str
    arity: int
    meaning: Callable[..., Any]  # from the operands' type and values to the unrounded result
    cycles: int = 1  # roughly, for one vector of operands
    commutes: bool = False
    compares: bool = False
    unit: Callable[[DType], Number] | None = None  # given if it is associative on whole numbers

    def result(self, operand: DType) -> DType:
        return BOOL if self.compares else operand

    def evaluate(self, operands: Sequence[Number], source: DType, result: DType) -> Number:
        if self.name == "bitcast":
            return from_bits(self.meaning(source, *operands), result)
        return convert(self.meaning(source, *operands), result)


def _plain(function: Callable[..., Any]) -> Callable[..., Any]:
    # Doubles carry more than twice a Float's digits, so rounding twice changes nothing.
    return lambda _, *operands: function(*operands)


def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _quot(a: int, b: int) -> int:
    return b and int(Fraction(a, b))


def _fma(a: Any, b: Any, c: Any) -> Any:
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    return Fraction(a) * Fraction(b) + Fraction(c) or a * b + c


# Of equal operands, which differ in the sign of a zero, these pick as Haskell does. NaN wins.
def _smaller(_: DType, a: Any, b: Any) -> Any:
    return a if a <= b or a != a else b


def _larger(_: DType, a: Any, b: Any) -> Any:
    return a if a > b or a != a else b


def _whole(rounding: Callable[[float], int]) -> Callable[..., float]:
    return lambda _, x: math.copysign(rounding(x), x) if math.isfinite(x) else x


def _rotate(dtype: DType, x: int, count: int) -> int:
    bits, count = to_bits(x, dtype), count % width(dtype)
    return bits << count | bits >> (width(dtype) - count)


def _trailing_zeros(dtype: DType, x: int) -> int:
    return (x & -x).bit_length() - 1 if x else width(dtype)


def _nothing_to_add(dtype: DType) -> Number:
    return -0.0 if dtype.is_float else 0  # adding 0.0 would turn -0.0 into 0.0


DIVISIONS = "quot", "div", "rem"

PRIMITIVES = {
    primitive.name: primitive
    for primitive in [
        Primitive("add", 2, _plain(operator.add), commutes=True, unit=_nothing_to_add),
        Primitive("sub", 2, _plain(operator.sub)),
        Primitive("mul", 2, _plain(operator.mul), commutes=True, unit=lambda _: 1),
        Primitive("mulHigh", 2, lambda t, a, b: a * b >> width(t), cycles=4),  # unsigned only
        Primitive("neg", 1, _plain(operator.neg)),
        Primitive("abs", 1, _plain(abs)),
        Primitive("fdiv", 2, _plain(_divide), cycles=8),
        Primitive("sqrt", 1, _plain(lambda x: math.nan if x < 0 else math.sqrt(x)), cycles=12),
        Primitive("fma", 3, _plain(_fma)),
        Primitive("mulAdd", 3, _plain(_fma)),  # may round twice: see Arr.Base
        Primitive("copySign", 2, _plain(math.copysign)),
        Primitive("ffloor", 1, _whole(math.floor)),
        Primitive("fceil", 1, _whole(math.ceil)),
        Primitive("fround", 1, _whole(round)),
        Primitive("quot", 2, _plain(_quot), cycles=60),
        Primitive("div", 2, _plain(lambda a, b: b and a // b), cycles=60),
        Primitive("rem", 2, _plain(lambda a, b: b and a - b * _quot(a, b)), cycles=60),
        Primitive("eq", 2, _plain(operator.eq), commutes=True, compares=True),
        Primitive("lt", 2, _plain(operator.lt), compares=True),
        Primitive("le", 2, _plain(operator.le), compares=True),
        Primitive("min", 2, _smaller, cycles=2, unit=lambda t: extremes(t)[1]),
        Primitive("max", 2, _larger, cycles=2, unit=lambda t: extremes(t)[0]),
        Primitive("and", 2, _plain(operator.and_), commutes=True, unit=lambda t: convert(-1, t)),
        Primitive("or", 2, _plain(operator.or_), commutes=True, unit=lambda _: 0),
        Primitive("xor", 2, _plain(operator.xor), commutes=True, unit=lambda _: 0),
        Primitive("not", 1, _plain(lambda x: -1 - x)),
        Primitive("shl", 2, lambda t, x, count: x << count % width(t)),
        Primitive("shr", 2, lambda t, x, count: x >> count % width(t)),
        Primitive("rotl", 2, _rotate),
        Primitive("popCount", 1, lambda t, x: to_bits(x, t).bit_count()),
        Primitive("leadingZeros", 1, lambda t, x: width(t) - to_bits(x, t).bit_length()),
        Primitive("trailingZeros", 1, _trailing_zeros),
        Primitive("convert", 1, _plain(lambda x: x)),
        Primitive("bitcast", 1, lambda t, x: to_bits(x, t)),
    ]
}
