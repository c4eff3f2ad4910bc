"""A division by a number that its loop does not change becomes a multiplication, which has vectors.

The high half of a product with the divisor's reciprocal, and shifts, give the quotient (Granlund
and Montgomery, 1994). A magnitude that leaves its top bit free needs only one shift, if 1 is added
and the reciprocal is rounded down (Robison, 2005). A byte, in 16 bits, needs none.

Where each lane has its own divisor, numbers of 64 bits are divided as `Double`s if they fit in
those. The back end does the same for narrower ones, which always fit.
"""

from functools import cache, partial

from ...lang import remarks
from ...lang.dtypes import INT, DType
from ...lang.numbers import to_bits
from ...lang.operands import Const, Size, Var, as_size
from ...lang.origin import Origin
from ...lang.primitives import DIVISIONS
from ..analysis.divergence import varying
from ..analysis.queries import bodies, changed_in, every, reads, walk, walk_usual
from ..builder import Builder, zero
from ..nodes import Arithmetic, Assign, Code, Compute, DoWhile, If, Loop, Statement
from ..rewriting import replace_loops, rewritten

_UNSIGNED = {16: DType.Word16, 32: DType.Word32, 64: DType.Word64}


def divide_by_multiplying(loop: Loop) -> Code:
    """An index that wraps round is left to index-set splitting, which needs no division at all."""
    indices = {inner.index for inner in every(Loop, [loop])}
    indices |= {s.target for s in every(Arithmetic, [loop]) if s.value.atoms & indices}
    return _in_loop(loop, indices, loop.origin)


def divide_indices(loop: Loop) -> Code:
    """In vector loops, those that index-set splitting has left."""
    if loop.lanes > 1:
        code = [*_constants_named(loop), *_in_loop(loop, set(), loop.origin)]
        loop.body = rewritten(loop.body, partial(_in_doubles, varying(loop.body, [loop.index])))
        return code
    replace_loops(loop.body, divide_indices)
    return [loop]


def _in_doubles(differing: set[Var], s: Statement) -> Code | None:
    """A whole number below 2^52 is the mantissa of its sum with 2^52, so no lane is converted."""
    if not (isinstance(s, Compute) and s.operation in DIVISIONS and s.operands[1] in differing):
        return None
    if (dtype := s.target.dtype or INT).bits < 64:
        return None
    out, real, (x, y) = Builder(), DType.Double, s.operands
    big, bits = Const(2.0**52, real), Const(to_bits(2.0**52, real), dtype)
    both, nothing = out.compute("or", x, y), zero(dtype)
    fits = out.compute("eq", out.compute("shr", both, Const(51, dtype)), nothing)
    result = out.mutable("divided", nothing)
    with out.nested() as quick:
        sums = (out.compute("bitcast", out.compute("or", v, bits), dtype=real) for v in (x, y))
        a, b = (out.compute("sub", v, big) for v in sums)
        nearest = out.compute("sub", out.compute("add", out.compute("fdiv", a, b), big), big)
        rest = out.compute("sub", a, out.compute("mul", nearest, b))
        is_above = out.compute("lt", rest, Const(0.0, real))
        value, fix = (rest, b) if s.operation == "rem" else (nearest, Const(-1.0, real))
        value = out.compute("select", is_above, out.compute("add", value, fix), value)
        whole = out.compute("bitcast", out.compute("add", value, big), dtype=dtype)
        is_idle = out.compute("eq", y, nothing)  # as a lane of `gcd` is, once it has its answer
        out.emit(
            Assign(result, out.compute("select", is_idle, nothing, out.compute("xor", whole, bits)))
        )
    with out.nested() as slow:
        out.emit(Assign(result, out.compute(s.operation, x, y)))
    return [*out.code, If(fits, quick, slow, mostly_holds=True), Assign(s.target, result, True)]


def _constants_named(loop: Loop) -> Code:
    """LLVM divides 64-bit lanes by a constant one by one, unless it only asks for a rest of 0."""
    out, steps = Builder(), [s for s in walk_usual([loop]) if isinstance(s, Compute)]
    tests = {
        s for s in steps if s.operation == "eq" and zero(s.operands[0].dtype or INT) in s.operands
    }
    needed = {var for s in walk([loop]) if s not in tests for var in reads(s)}
    named = cache(partial(out.mutable, "divisor"))
    for s in steps:
        match s:
            case Compute(target, "quot" | "rem", (Var() as x, Const(int(k), dtype) as divisor)):
                if dtype.bits == 64 and k > 2 and k.bit_count() > 1 and target in needed:
                    s.operands = x, named(divisor)
    return out.code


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
        self.is_full = not self.dtype.is_signed and self.dtype is wide
        if self.dtype.bits == 8:
            self.factor = out.compute("quot", Const(wide.bounds[1], wide), self.size)
            self.shifts = []
            return

        def zeros(x: Var) -> Size:
            return out.size("leadingZeros", as_size(_as(out, INT, x))) - (64 - wide.bits)

        spare = zeros(self.size)
        normal = out.compute("shl", self.size, _as(out, wide, spare))
        fraction, one = _reciprocal(out, normal), Const(1, wide)
        if self.is_full:
            self.factor = out.compute("add", fraction, one)
            log = as_size(wide.bits) - zeros(out.compute("sub", self.size, one))
            shifts = [out.size("min", log, 1), out.size("max", log - 1, 0)]
        else:
            top = Const(1 << (wide.bits - 1), wide)
            self.factor = out.compute("or", out.compute("shr", fraction, one), top)
            shifts = [as_size(wide.bits - 1) - spare]
        self.shifts = [_as(out, wide, shift) for shift in shifts]

    def _unsigned(self, out: Builder, x: Var) -> Var:
        same = out.compute("convert", x, dtype=DType[f"Word{self.dtype.bits}"])
        return out.compute("convert", same, dtype=self.wide)

    def _quotient(self, out: Builder, magnitude: Var) -> Var:
        x = self._unsigned(out, magnitude)
        if self.is_full:
            high = out.compute("mulHigh", x, self.factor)
            rest = out.compute("shr", out.compute("sub", x, high), self.shifts[0])
            found = out.compute("add", high, rest)
        else:
            found = out.compute("mulHigh", out.compute("add", x, Const(1, self.wide)), self.factor)
        for shift in self.shifts[-1:]:
            found = out.compute("shr", found, shift)
        return _as(out, self.dtype, found)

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


def _as(out: Builder, dtype: DType, x: Var | Size) -> Var:
    return out.compute("convert", x, dtype=dtype)


def _reciprocal(out: Builder, d: Var) -> Var:
    """For `d` of n bits with the top one set, the low n bits of `(2 ^ (2 * n) - 1) quot d`.

    No instruction divides 128 bits everywhere, so for 64 Newton's method refines a quotient of 11
    bits, in the steps that Möller and Granlund proved exact (2011).
    """
    word, dtype = DType.Word64, d.dtype or INT

    def op(name: str, *operands: Var | int) -> Var:
        return out.compute(name, *(Const(x, word) if isinstance(x, int) else x for x in operands))

    if dtype is not word:
        return _as(out, dtype, op("quot", (1 << 2 * dtype.bits) - 1, _as(out, word, d)))
    d40, is_odd = op("add", op("shr", d, 24), 1), op("and", d, 1)
    v = op("quot", (1 << 19) - 3 * (1 << 8), op("shr", d, 55))
    v = op("sub", op("sub", op("shl", v, 11), op("shr", op("mul", op("mul", v, v), d40), 40)), 1)
    v = op(
        "add", op("shl", v, 13), op("shr", op("mul", v, op("sub", 1 << 60, op("mul", v, d40))), 47)
    )
    half = op("add", op("shr", d, 1), is_odd)
    error = op("sub", op("mul", op("shr", v, 1), is_odd), op("mul", v, half))
    v = op("add", op("shl", v, 31), op("shr", op("mulHigh", v, error), 1))
    carry = _as(out, word, op("lt", op("add", op("mul", v, d), d), d))
    return op("sub", v, op("add", op("add", op("mulHigh", v, d), carry), d))
