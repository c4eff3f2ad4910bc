"""Typed LLVM values, and the instructions for each operation on them, scalar or vector."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...lang.dtypes import BOOL, INT, DType
from ...lang.numbers import Number, to_bits, width
from ...loop_ir.target import Target

_ELEMENTS: dict[DType | None, str] = {dtype: f"i{width(dtype)}" for dtype in DType}
_ELEMENTS |= {DType.Float: "float", DType.Double: "double", None: "ptr"}


class Type(NamedTuple):
    """Without a `dtype`, an address. `Half` and `BFloat16` are only ever moved, as their bits."""

    dtype: DType | None
    lanes: int = 1

    @property
    def element(self) -> str:
        return _ELEMENTS[self.dtype]

    @property
    def suffix(self) -> str:
        """The type in an intrinsic's name."""
        element = {"float": "f32", "double": "f64", "ptr": "p0"}.get(self.element, self.element)
        return f"v{self.lanes}{element}" if self.lanes > 1 else element

    def of(self, dtype: DType | None) -> Type:
        return Type(dtype, self.lanes)

    def __str__(self) -> str:
        element = _ELEMENTS[self.dtype]
        return f"<{self.lanes} x {element}>" if self.lanes > 1 else element


class Value(NamedTuple):
    type: Type
    name: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


I1, I32, I64, POINTER = Type(BOOL), Type(DType.Int32), Type(INT), Type(None)


def constant(value: Number, type_: Type) -> Value:
    assert type_.dtype
    is_real = type_.element in ("float", "double")
    text = "0x" + struct.pack(">d", value).hex() if is_real else str(to_bits(value, type_.dtype))
    return Value(type_, f"splat ({type_.element} {text})" if type_.lanes > 1 else text)


def sequence(values: Iterable[int], dtype: DType) -> Value:
    items = [str(constant(value, Type(dtype))) for value in values]
    return Value(Type(dtype, len(items)), f"<{', '.join(items)}>")


def quoted(data: bytes) -> str:
    """As an LLVM string, with every byte escaped."""
    return '"' + "".join(f"\\{byte:02X}" for byte in data) + '"'


# name: for floats, for signed integers, for the others. An `@` marks an intrinsic.
_OPERATIONS = {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "fdiv": ("fdiv", "", ""),
    "and": ("", "and", "and"),
    "or": ("", "or", "or"),
    "xor": ("", "xor", "xor"),
    "eq": ("fcmp oeq", "icmp eq", "icmp eq"),
    "lt": ("fcmp olt", "icmp slt", "icmp ult"),
    "le": ("fcmp ole", "icmp sle", "icmp ule"),
    "min": ("", "@smin", "@umin"),
    "max": ("", "@smax", "@umax"),
    "neg": ("fneg", "", ""),
    "abs": ("@fabs", "", ""),
    "sqrt": ("@sqrt", "", ""),
    "fma": ("@fma", "", ""),
    "copySign": ("@copysign", "", ""),
    "ffloor": ("@floor", "", ""),
    "fceil": ("@ceil", "", ""),
    "fround": ("@rint", "", ""),
    "popCount": ("", "@ctpop", "@ctpop"),
}


class Instructions:
    """The instructions of one function. `declarations` are the module's."""

    def __init__(self, target: Target, declarations: dict[str, str]) -> None:
        self.target, self.declarations = target, declarations
        self.lines: list[str] = []
        self.numbers = itertools.count()

    def do(self, text: str) -> None:
        self.lines.append("  " + text)

    def value(self, type_: Type, text: str) -> Value:
        name = f"%v{next(self.numbers)}"
        self.do(f"{name} = {text}")
        return Value(type_, name)

    def call(self, type_: Type | None, function: str, *arguments: Value) -> Value:
        text = f"call {type_ or 'void'} {function}({', '.join(map(str, arguments))})"
        if type_:
            return self.value(type_, text)
        self.do(text)
        return Value(POINTER, "null")

    def external(self, type_: Type | None, function: str, *arguments: Value) -> Value:
        types = ", ".join(str(argument.type) for argument in arguments)
        self.declarations[function] = f"declare {type_ or 'void'} {function}({types})"
        return self.call(type_, function, *arguments)

    def intrinsic(self, name: str, *arguments: Value) -> Value:
        type_ = arguments[0].type
        return self.external(type_, f"@llvm.{name}.{type_.suffix}", *arguments)

    def cast(self, instruction: str, value: Value, type_: Type) -> Value:
        return self.value(type_, f"{instruction} {value} to {type_}")

    def shuffle(self, vector: Value, lanes: Sequence[int], second: Value | None = None) -> Value:
        if len(lanes) == 1:
            return self.value(Type(vector.type.dtype), f"extractelement {vector}, i32 {lanes[0]}")
        second = second or Value(vector.type, "zeroinitializer")
        type_, order = Type(vector.type.dtype, len(lanes)), sequence(lanes, DType.Int32)
        return self.value(type_, f"shufflevector {vector}, {second}, {order}")

    def realign(self, last: Value, lines: Value, places: Value) -> Value:
        """For each register of `lines`, these `places` of it and the one before, on AVX-512."""
        lanes, parts = last.type.lanes, list[Value]()
        name = f"@llvm.x86.avx512.vpermi2var.{'q' if lanes == 8 else 'd'}.512"
        for k in range(0, lines.type.lanes, lanes):
            line = self.shuffle(lines, range(k, k + lanes))
            low, high = (self.cast("bitcast", x, places.type) for x in (last, line))
            both = self.external(places.type, name, low, places, high)
            parts.append(self.cast("bitcast", both, last.type))
            last = line
        while len(parts) > 1:
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [self.shuffle(a, range(2 * a.type.lanes), b) for a, b in pairs]
        return parts[0]

    def below(self, count: Value, lanes: int) -> Value:
        """The mask of the first `count` lanes, of which there is at least one."""
        count = self.operate("min", count, constant(lanes, I64))
        if self.target.vector_bytes == 64 and 8 <= lanes <= 64:  # AVX-512's masks are integers
            shift = self.operate("sub", constant(64, I64), count)
            bits = self.value(I64, f"lshr i64 -1, {shift.name}")
            low = self.value(I64, f"trunc {bits} to i{lanes}") if lanes < 64 else bits
            mask = Type(BOOL, lanes)
            return self.value(mask, f"bitcast i{lanes} {low.name} to {mask}")
        limit = self.spread(self.convert(count, DType.Int32), lanes)
        return self.operate("lt", sequence(range(lanes), DType.Int32), limit)

    def spread(self, value: Value, lanes: int) -> Value:
        """A scalar in every lane."""
        if value.type.lanes >= lanes:
            return value
        type_ = Type(value.type.dtype, lanes)
        if not value.name.startswith("%"):
            return Value(type_, f"splat ({value})")
        first = self.value(type_, f"insertelement {type_} poison, {value}, i32 0")
        order = f"<{lanes} x i32> zeroinitializer"
        return self.value(type_, f"shufflevector {first}, {type_} poison, {order}")

    def pick(self, condition: Value, then: Value, otherwise: Value) -> Value:
        is_wide = then.type.dtype is INT and condition.type.lanes > 1
        if is_wide and (then, otherwise) == (constant(1, then.type), constant(0, then.type)):
            return self.convert(condition, INT)
        # Or LLVM may make a branch of it again, where a loop's next step waits for it.
        hint = ", !unpredictable !{}" * (then.type.lanes == 1)
        return self.value(then.type, f"select {condition}, {then}, {otherwise}{hint}")

    def operate(self, name: str, *operands: Value) -> Value:
        """A primitive whose result has its operands' type, or is a comparison."""
        x, dtype = operands[0], operands[0].type.dtype or INT
        column = 0 if dtype.is_float else 1 if dtype.is_signed else 2
        instruction = _OPERATIONS[name][column] if name in _OPERATIONS else ""
        if instruction.startswith("@"):
            return self.intrinsic(instruction[1:], *operands)
        if instruction:
            type_ = x.type.of(BOOL) if "cmp" in instruction else x.type
            names = ", ".join(operand.name for operand in operands)
            return self.value(type_, f"{instruction} {x.type} {names}")
        return self._compound(name, dtype, *operands)

    def _compound(self, name: str, dtype: DType, x: Value, *others: Value) -> Value:
        zero, no = constant(0, x.type), constant(False, I1)
        match name, others:
            case "neg", ():
                return self.operate("sub", zero, x)
            case "not", ():
                return self.operate("xor", x, constant(-1, x.type))
            case "abs", ():
                return self.intrinsic("abs", x, no) if dtype.is_signed else x
            case "leadingZeros" | "trailingZeros", ():
                return self.intrinsic("ctlz" if name == "leadingZeros" else "cttz", x, no)
            case "min" | "max", (y,):
                # The inner choice is x86's instruction, which passes on only its second operand's
                # NaN. The freeze keeps LLVM from merging the two choices into a slower form.
                first, second = (y, x) if name == "min" else (x, y)
                plain = self.pick(self.operate("lt", y, x), first, second)
                is_nan = self.value(x.type.of(BOOL), f"fcmp uno {first}, {first.name}")
                return self.pick(is_nan, first, self.value(plain.type, f"freeze {plain}"))
            case "mulAdd", (y, z):
                if self.target.has_fma and dtype.is_float:
                    return self.operate("fma", x, y, z)
                return self.operate("add", self.operate("mul", x, y), z)
            case "rotl", (count,):
                return self.intrinsic("fshl", x, x, count)
            case "shl" | "shr", (count,):
                count = self.operate("and", count, constant(width(dtype) - 1, x.type))
                instruction = "shl" if name == "shl" else "ashr" if dtype.is_signed else "lshr"
                return self.value(x.type, f"{instruction} {x}, {count.name}")
            case "quot" | "rem", (y,):
                return self._divide(name, dtype, x, y)
            case "div", (y,):
                quotient, rest = (self._divide(part, dtype, x, y) for part in ("quot", "rem"))
                is_negative = self.operate("lt", self.operate("xor", x, y), zero)
                is_above = self.pick(
                    self.operate("eq", rest, zero), constant(False, is_negative.type), is_negative
                )
                return self.operate("sub", quotient, self.convert(is_above, dtype))
            case "mulHigh", (y,):
                return self._multiply_high(dtype, x, y)
        raise AssertionError(f"no instructions for {name} on {dtype}")

    def _multiply_high(self, dtype: DType, x: Value, y: Value) -> Value:
        """Vectors of 64 bits have no such instruction, so they multiply halves."""
        if dtype.bits == 64 and x.type.lanes > 1:
            half, mask = constant(32, x.type), constant((1 << 32) - 1, x.type)
            (a, b), (c, d) = (
                [self.operate("shr", v, half), self.operate("and", v, mask)] for v in (x, y)
            )

            def carried(u: Value, v: Value, carry: Value) -> Value:
                return self.operate("add", self.operate("mul", u, v), carry)

            inner = carried(a, d, self.operate("shr", self.operate("mul", b, d), half))
            outer = carried(b, c, self.operate("and", inner, mask))
            carries = (self.operate("shr", part, half) for part in (inner, outer))
            return carried(a, c, self.operate("add", *carries))
        if dtype.bits == 32 and x.type.lanes > 1 and self.target.triple.startswith("x86"):
            lanes, pairs = x.type.lanes, Type(DType.Word64, x.type.lanes // 2)

            def products(first: int) -> Value:
                """Of every other lane, which x86 takes from the low halves of pairs."""
                order = [lanes if k % 2 else k + first for k in range(lanes)]
                u, v = (self.cast("bitcast", self.shuffle(w, order), pairs) for w in (x, y))
                return self.cast("bitcast", self.operate("mul", u, v), x.type)

            order = [lanes + k if k % 2 else k + 1 for k in range(lanes)]
            return self.shuffle(products(0), order, products(1))
        wide = str(x.type).replace(f"i{dtype.bits}", f"i{2 * dtype.bits}")
        shift = f"splat (i{2 * dtype.bits} {dtype.bits})" if x.type.lanes > 1 else dtype.bits
        a, b = (self.value(x.type, f"zext {v} to {wide}") for v in (x, y))
        product = self.value(x.type, f"mul {wide} {a.name}, {b.name}")
        high = self.value(x.type, f"lshr {wide} {product.name}, {shift}")
        return self.value(x.type, f"trunc {wide} {high.name} to {x.type}")

    def _divide(self, name: str, dtype: DType, x: Value, y: Value) -> Value:
        """The machine traps on a divisor of 0, and on the least integer over -1."""
        zero = constant(0, x.type)
        traps = self.operate("eq", y, zero)
        if dtype.is_signed:
            traps = self.operate("or", traps, self.operate("eq", y, constant(-1, x.type)))
        divisor = self.pick(traps, constant(1, x.type), y)
        if x.type.lanes > 1 and y.name.startswith("%") and dtype.bits < 64:
            result = self._quotients(x, divisor)
            if name == "rem":
                result = self.operate("sub", x, self.operate("mul", result, divisor))
        else:
            kind = ("s" if dtype.is_signed else "u") + ("div" if name == "quot" else "rem")
            result = self.value(x.type, f"{kind} {x}, {divisor.name}")
        return self.pick(traps, self.operate("mul", x, y), result) if name == "quot" else result

    def _quotients(self, x: Value, y: Value) -> Value:
        """By way of floats that hold them exactly, since vectors cannot divide integers."""
        dtype = x.type.dtype or INT
        real = DType.Float if dtype.bits <= 16 else DType.Double
        ratio = self.operate("fdiv", self.convert(x, real), self.convert(y, real))
        if dtype.bits <= 16:
            return self.convert(self.cast("fptosi", ratio, x.type.of(DType.Int32)), dtype)
        return self.cast("fptosi" if dtype.is_signed else "fptoui", ratio, x.type)

    def convert(self, x: Value, dtype: DType) -> Value:
        source, type_ = x.type.dtype, x.type.of(dtype)
        assert source and not (source.is_narrow_float or dtype.is_narrow_float)
        if source.is_float and dtype.is_float:
            return self.cast("fpext" if source.bits < dtype.bits else "fptrunc", x, type_)
        if dtype.is_float and source is INT and x.type.lanes > 1 and self.target.is_older_x86:
            return self._by_halves(x, dtype)
        if dtype.is_float:
            return self.cast("sitofp" if source.is_signed else "uitofp", x, type_)
        if source.is_float:
            return self._saturate(x, dtype)
        is_split = x.type.lanes * dtype.bytes > self.target.vector_bytes
        if source is BOOL and dtype is INT and is_split and self.target.is_older_x86:
            return self._count(x)
        if width(source) == width(dtype):
            return Value(type_, x.name)
        if width(source) > width(dtype):
            return self.cast("trunc", x, type_)
        return self.cast("sext" if source.is_signed else "zext", x, type_)

    def _count(self, mask: Value) -> Value:
        """A mask as 1s and 0s, by way of floats. LLVM would pack it, only to unpack it again."""
        doubles = mask.type.of(DType.Double)
        bits = self.pick(mask, constant(5e-324, doubles), constant(0, doubles))
        return self.cast("bitcast", self.intrinsic("arithmetic.fence", bits), mask.type.of(INT))

    def _by_halves(self, x: Value, dtype: DType) -> Value:
        """`Int`s as floats. Each half fills the mantissa of a power of 2, which is then taken away.

        On its way to a `Float`, a large number is rounded to odd first, so that it rounds once.
        """
        doubles, words = x.type.of(DType.Double), x.type.of(DType.Word64)

        def by(name: str, value: Value, k: Number) -> Value:
            return self.operate(name, value, constant(k, value.type))

        bits = Value(words, x.name)
        if dtype is not DType.Double:
            sticky = by("add", by("and", bits, 0x7FF), 0x7FF)
            odd = by("and", self.operate("or", bits, sticky), (1 << 64) - 0x800)
            is_exact = by("eq", by("shr", by("add", bits, 1 << 53), 54), 0)
            bits = self.pick(is_exact, bits, odd)
        low = by("or", by("and", bits, 0xFFFF_FFFF), 0x4330_0000_0000_0000)
        high = by("xor", by("shr", bits, 32), 0x4530_0000_8000_0000)
        offset = by("sub", self.cast("bitcast", high, doubles), 2.0**84 + 2.0**63 + 2.0**52)
        whole = self.operate("add", offset, self.cast("bitcast", low, doubles))
        return whole if dtype is DType.Double else self.convert(whole, dtype)

    def _saturate(self, x: Value, dtype: DType) -> Value:
        """LLVM's own saturating conversion takes vectors apart lane by lane."""
        type_, (low, high) = x.type.of(dtype), dtype.bounds
        result = self.cast("fptosi" if dtype.is_signed else "fptoui", x, type_)
        is_high = self.operate("le", constant(float(high + 1), x.type), x)
        result = self.pick(is_high, constant(high, type_), result)
        is_low = self.operate("le", x, constant(float(low), x.type))
        result = self.pick(is_low, constant(low, type_), result)
        return self.pick(self.operate("eq", x, x), result, constant(0, type_))

    def bits(self, mask: Value) -> Value:
        """A mask as an `Int`, with the first lane lowest."""
        lanes = mask.type.lanes
        bits = self.value(I64, f"bitcast {mask} to i{lanes}")
        return bits if lanes == 64 else self.value(I64, f"zext i{lanes} {bits.name} to i64")

    def across(self, name: str, vector: Value, *others: Value) -> Value:
        """An operation that takes a vector apart."""
        lanes, element = vector.type.lanes, Type(vector.type.dtype)
        match name:
            case "any" | "largest":
                kind = "or" if name == "any" else "smax"
                intrinsic = f"@llvm.vector.reduce.{kind}.{vector.type.suffix}"
                return self.external(element, intrinsic, vector)
            case "first" if lanes > INT.bits:
                low, high = (self.across(half, vector) for half in ("low", "high"))
                later = self.operate("add", self.across(name, high), constant(lanes // 2, I64))
                return self.pick(self.across("any", low), self.across(name, low), later)
            case "first":
                return self.operate("trailingZeros", self.bits(vector))
            case "lane":
                return self.value(element, f"extractelement {vector}, {others[0]}")
        start = 0 if name == "low" else lanes // 2
        return self.shuffle(vector, range(start, start + lanes // 2))
