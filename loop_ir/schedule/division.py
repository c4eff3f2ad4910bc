"""A division by a number that its loop does not change becomes a multiplication, which has vectors.

Up to 32 bits, the high half of a product and two shifts give the quotient (Granlund and Montgomery,
1994). For 64 bits that factor is expensive to find. So it is the largest number over the divisor,
which gives the quotient or one less, and the remainder shows which.
"""

from functools import cache, partial

from ...lang import remarks
from ...lang.dtypes import INT, DType
from ...lang.operands import Const, Var, as_size
from ...lang.origin import Origin
from ..analysis.queries import bodies, changed_in, every
from ..builder import Builder, zero
from ..nodes import Arithmetic, Code, Compute, DoWhile, Loop
from ..rewriting import replace_loops

_UNSIGNED = {16: DType.Word16, 32: DType.Word32, 64: DType.Word64}


def divide_by_multiplying(loop: Loop) -> Code:
    """An index that wraps round is left to index-set splitting, which needs no division at all."""
    indices = {inner.index for inner in every(Loop, [loop])}
    indices |= {s.target for s in every(Arithmetic, [loop]) if s.value.atoms & indices}
    return _in_loop(loop, indices, loop.origin)


def divide_indices(loop: Loop) -> Code:
    """In vector loops, those that index-set splitting has left."""
    if loop.lanes > 1:
        return _in_loop(loop, set(), loop.origin)
    replace_loops(loop.body, divide_indices)
    return [loop]


def _in_loop(loop: Loop | DoWhile, indices: set[Var], origin: Origin | None) -> Code:
    before, changing = Builder(), changed_in([loop])
    divisors = cache(partial(_Divisor, before))

    def visit(code: Code) -> None:
        out = Builder()
        for s in code:
            for body in bodies(s):
                visit(body)
            match s:
                case Compute(target, "quot" | "rem" | "div", (Var() as x, Var() as d)) if (
                    x in changing and d not in changing and x not in indices
                ):
                    result = divisors(d).divide(out, s.operation, x)
                    out.emit(Compute(target, "convert", (result,)))
                case Loop() | DoWhile():
                    out.emit(*_in_loop(s, indices, origin))
                case _:
                    out.emit(s)
        code[:] = out.code

    visit(loop.body)
    if before.code:
        remarks.applied(origin, "it divides by multiplying")
    return [*before.code, loop]


class _Divisor:
    """Signed numbers are divided by their magnitudes. The library has refused a divisor of 0."""

    def __init__(self, out: Builder, divisor: Var) -> None:
        self.divisor, self.dtype = divisor, divisor.dtype or INT
        self.wide = wide = _UNSIGNED[max(16, self.dtype.bits)]
        self.size = self._unsigned(out, out.compute("abs", divisor))
        if wide.bits == 64:
            self.factor = out.compute("quot", Const(wide.bounds[1], wide), self.size)
            return
        size = as_size(out.compute("convert", self.size, dtype=INT))
        log = as_size(64) - out.size("leadingZeros", size - 1)
        excess = out.compute("convert", out.size("shl", 1, log) - size, dtype=DType.Word64)
        scaled = out.compute("shl", excess, Const(wide.bits, DType.Word64))
        below = out.compute("quot", scaled, out.compute("convert", self.size, dtype=DType.Word64))
        self.factor = out.compute("add", out.compute("convert", below, dtype=wide), Const(1, wide))
        shifts = out.size("min", log, 1), out.size("max", log - 1, 0)
        self.shifts = [out.compute("convert", shift, dtype=wide) for shift in shifts]

    def _unsigned(self, out: Builder, x: Var) -> Var:
        same = out.compute("convert", x, dtype=DType[f"Word{self.dtype.bits}"])
        return out.compute("convert", same, dtype=self.wide)

    def _quotient(self, out: Builder, magnitude: Var) -> Var:
        x = self._unsigned(out, magnitude)
        high = out.compute("mulHigh", x, self.factor)
        if self.wide.bits == 64:
            left = out.compute("sub", x, out.compute("mul", high, self.size))
            lacking = out.compute("convert", out.compute("le", self.size, left), dtype=self.wide)
            found = out.compute("add", high, lacking)
        else:
            rest = out.compute("shr", out.compute("sub", x, high), self.shifts[0])
            found = out.compute("shr", out.compute("add", high, rest), self.shifts[1])
        return out.compute("convert", found, dtype=self.dtype)

    def divide(self, out: Builder, name: str, x: Var) -> Var:
        if name == "rem":
            return out.compute(
                "sub", x, out.compute("mul", self.divide(out, "quot", x), self.divisor)
            )
        if not self.dtype.is_signed:
            return self._quotient(out, x)

        def mask(test: Var) -> Var:
            return out.compute("neg", out.compute("convert", test, dtype=self.dtype))

        if name == "quot":
            sign = mask(out.compute("lt", out.compute("xor", x, self.divisor), zero(self.dtype)))
            size = self._quotient(out, out.compute("abs", x))
            return out.compute("sub", out.compute("xor", size, sign), sign)
        # Rounding down: a negative quotient is the complement of that of the dividend's complement.
        flip = mask(out.compute("lt", self.divisor, zero(self.dtype)))
        flipped = out.compute("xor", x, flip)
        sign = mask(out.compute("lt", flipped, flip))
        size = out.compute("xor", out.compute("sub", flipped, flip), sign)
        return out.compute("xor", self._quotient(out, size), sign)
