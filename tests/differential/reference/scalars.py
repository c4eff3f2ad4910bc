"""Arithmetic, order, bits and conversions. Each works on scalars and on whole arrays alike."""

import math
import operator

import numpy as np

from ..datatypes import DTYPES, fill, is_flat
from .run import (
    Failure,
    approximately,
    disturbed,
    doubt_extremes,
    epsilon,
    is_exact,
    limits,
    require,
    rounded,
    run,
    wide,
)
from .values import define, each, leaves, means

# Functions


def _refuse(_):
    raise Failure("UserError")


define(
    {
        "id materialize fused": lambda x: x,
        "const": lambda x, _: x,
        "seq": lambda _, y: y,
        "flip": lambda f, x, y: f(y, x),
        ".": lambda f, g, x: f(g(x)),
        "$ $!": lambda f, x: f(x),
        "&": lambda x, f: f(x),
        "on": lambda combine, f, x, y: combine(f(x), f(y)),
        "fst": lambda pair: pair[0],
        "snd": lambda pair: pair[1],
        "swap": lambda pair: pair[::-1],
        "curry": lambda f, x, y: f((x, y)),
        "uncurry": lambda f, pair: f(*pair),
        "error": _refuse,
    },
    in_lanes=True,
)


@means("until")
def _until(done, step, x):
    while not done(x):
        run.spend(1)
        x = step(x)
    return x


# Truth and order


def choose(test, then, otherwise):
    return each(lambda x, y: np.where(test, x, y)[()], then, otherwise)


def doubt_nan_in_fields(*values):
    """Haskell's order of tuples is not an order where a field is NaN."""
    for value in values:
        run.doubt(isinstance(value, tuple) and any((x != x).any() for x in leaves(value)))


def _lexicographic(last):
    def compare(a, b):
        doubt_nan_in_fields(a, b)
        *first, final = zip(leaves(a), leaves(b), strict=True)
        holds = last(*final)
        for x, y in reversed(first):
            holds = (x < y) | ((x == y) & holds)
        return holds

    return compare


less, at_most = _lexicographic(operator.lt), _lexicographic(operator.le)


def equal(type_, a, b):
    holds = np.True_
    for x, y in zip(leaves(a), leaves(b), strict=True):
        if is_flat(type_):
            holds = holds & (x == y)
        elif x.size or y.size:
            holds &= np.array_equal(x, y)
        else:
            holds &= x.shape[: x.shape.index(0)] == y.shape[: y.shape.index(0)]
    return holds


def _keeping_nan(x, y, chosen):
    return chosen if isinstance(x, tuple) else choose(x != x, x, choose(y != y, y, chosen))


def smaller(x, y):
    return _keeping_nan(x, y, choose(at_most(x, y), x, y))


def larger(x, y):
    return _keeping_nan(x, y, choose(at_most(x, y), y, x))


def bounds(dtype):
    return (False, True) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def _bound(end):
    return lambda type_: fill(type_.result, lambda e, _: DTYPES[e].type(bounds(DTYPES[e])[end]))


define(
    {
        "otherwise": lambda: np.True_,
        "not complement": lambda x: ~x,
        "&& .&.": lambda x, y: x & y,
        "|| .|.": lambda x, y: x | y,
        "xor": lambda x, y: x ^ y,
        "==": lambda type_, a, b: equal(type_.parameters[0], a, b),
        "/=": lambda type_, a, b: ~equal(type_.parameters[0], a, b),
        "<": less,
        "<=": at_most,
        ">": lambda a, b: less(b, a),
        ">=": lambda a, b: at_most(b, a),
        "min": smaller,
        "max": larger,
        "clamp": lambda ends, x: smaller(ends[1], larger(x, ends[0])),
        "minBound": _bound(0),
        "maxBound": _bound(1),
    },
    in_lanes=True,
)

# Arithmetic


def aligned(*operands):
    """Operands have one shape, but for the leading axes that one of lower rank lacks."""
    longest = max((x.shape for x in operands), key=len)
    if any(x.shape != longest[len(longest) - x.ndim :] for x in operands):
        raise Failure("ShapeMismatch", all(x.size for x in operands))


def _once(operation):
    """An operation that IEEE 754 rounds once. A narrow float's is done in Float."""

    def apply(*operands):
        aligned(*operands)
        dtype = operands[0].dtype
        if dtype.itemsize == 2 and not is_exact(operands[0]):
            return operation(*(x.astype(np.float32) for x in operands)).astype(dtype)
        return operation(*operands)

    return apply


def in_steps(function, roundings=8):
    """A function of several roundings, each of which is like a small change of an operand."""

    def apply(*operands):
        aligned(*operands)
        doubt_extremes(*operands)
        dtype, least = operands[0].dtype, float(limits(operands[0].dtype).smallest_normal)
        result = function(
            *(disturbed(wide(x), abs(wide(x)) * 2 * epsilon(dtype)) for x in operands)
        )
        run.doubt(~(abs(result) < float(limits(dtype).max) / 4))
        return approximately(result, dtype, roundings, least)

    return apply


def _by_kind(real, complex_):
    return lambda *operands: (complex_ if operands[0].dtype.kind == "c" else real)(*operands)


def elementary(function):
    def real(*operands):
        aligned(*operands)
        return approximately(function(*map(wide, operands)), operands[0].dtype)

    return _by_kind(real, in_steps(function))


def complex_of(real, imaginary):
    parts = np.stack(np.broadcast_arrays(real, imaginary), axis=-1)
    return np.ascontiguousarray(parts).view(f"c{2 * parts.itemsize}")[..., 0][()]


add, subtract = _once(np.add), _once(np.subtract)
multiply = _by_kind(_once(np.multiply), in_steps(np.multiply))
divide = _by_kind(_once(np.divide), in_steps(np.divide))


def _unit(z):
    return np.where(z == 0, 0, z / abs(z))


def _signum(x):
    return np.sign(x) if is_exact(x) else choose(abs(x) > 0, rounded(np.sign(wide(x)), x.dtype), x)


def _power(x, n):
    if is_exact(x):
        return np.power(x.astype(np.uint64), n.astype(np.uint64)).astype(x.dtype)
    run.doubt(abs(wide(n)) > 64)
    return choose(n == 0, x.dtype.type(1), in_steps(lambda y: y ** wide(n))(x))


@means("^", in_lanes=True)
def _natural_power(x, n):
    require(n >= 0, "NegativeExponent", is_certain=bool(x.size))
    return _power(x, n)


@means("fma", in_lanes=True)
def _fma(*operands):
    aligned(*operands)
    a, b, c = (wide(x).astype(np.longdouble) for x in operands)
    error = (abs(a * b) * np.finfo(np.longdouble).eps).astype(float)
    return approximately((a * b + c).astype(float), operands[0].dtype, 1, error)


def _constant(value):
    return lambda type_: rounded(value, DTYPES[type_.result])


def erfc(x):
    run.spend(np.size(x) * 50)
    return np.vectorize(math.erfc, otypes=[float])(x)


def _erf(x):
    run.spend(np.size(x) * 50)
    return np.vectorize(math.erf, otypes=[float])(x)


def _expm1(x):
    """NumPy's complex `expm1` and `log1p` lose digits near zero."""
    return 2 * np.exp(x / 2) * np.sinh(x / 2) if np.iscomplexobj(x) else np.expm1(x)


def _log1p(x):
    if not np.iscomplexobj(x):
        return np.log1p(x)
    return np.where(
        abs(x) < 0.5, 2 * np.arctanh(x / (2 + x)), np.log(complex_of(1 + x.real, x.imag))
    )


def _real_power(x, y):
    """A negative number has only whole powers, and noise seldom lands on a whole number."""
    if run.is_inexact:
        gap = abs(wide(y) - np.rint(wide(y)))
        run.doubt((wide(x) < 0) & (gap > 0) & (gap < 8 * epsilon(y.dtype) * abs(wide(y))))
    # `np.power` takes a square root for the exponent 0.5, which differs at -0 and -infinity.
    return elementary(np.float_power)(x, y)


def _complex_power(z, w):
    run.doubt(z == 0)
    return np.exp(np.log(z) * w)


def _phase(z):
    return approximately(np.angle(wide(z)), z.real.dtype)


def _cis(angle):
    parts = (elementary(function)(angle) for function in (np.cos, np.sin))
    return complex_of(*parts)


def _magnitude(z):
    return approximately(abs(wide(z)), z.real.dtype)


define(
    {
        "+": add,
        "-": subtract,
        "*": multiply,
        "/": divide,
        "subtract": lambda a, b: subtract(b, a),
        "negate": _once(np.negative),
        "abs": _by_kind(_once(np.abs), lambda z: _magnitude(z).astype(z.dtype)),
        "signum": _by_kind(_signum, in_steps(_unit)),
        "recip": lambda x: divide(x.dtype.type(1), x),
        "^^": _power,
        "**": _by_kind(_real_power, in_steps(_complex_power, 32)),
        "sqrt": _by_kind(_once(np.sqrt), in_steps(np.sqrt)),
        "rsqrt": elementary(lambda x: 1 / np.sqrt(x)),
        "logBase": in_steps(lambda b, x: np.log(x) / np.log(b)),
        "expm1": elementary(_expm1),
        "log1p": elementary(_log1p),
        "erf": elementary(_erf),
        "erfc": elementary(erfc),
        **{
            name: elementary(getattr(np, name.replace("a", "arc", name[0] == "a")))
            for name in (
                *("exp", "log", "log2", "hypot", "sin", "cos", "tan", "sinh", "cosh", "tanh"),
                *("asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh"),
            )
        },
        "pi": _constant(math.pi),
        "infinity": _constant(math.inf),
        "nan": _constant(math.nan),
        "isNaN": lambda x: x != x,
        "isInfinite": lambda x: np.isinf(wide(x)),
        ":+": complex_of,
        "realPart": lambda z: z.real,
        "imagPart": lambda z: z.imag,
        "conjugate": lambda z: z.conjugate(),
        "magnitude": _magnitude,
        "phase": _phase,
        "cis": _cis,
    },
    in_lanes=True,
)

# Whole numbers


def _divisor(b):
    """With 1 for 0 and -1, by which NumPy need not divide."""
    require(b != 0, "DivideByZero")
    return choose((b == 0) | (b == -1), b.dtype.type(1), b)


def _rem(a, b):
    return np.fmod(a, _divisor(b))


def _mod(a, b):
    return np.mod(a, _divisor(b))


def _div(a, b):
    require((b != -1) | (a != bounds(a.dtype)[0]), "Overflow")
    return choose(b == -1, np.negative(a), a // _divisor(b))


def _quot(a, b):
    return _div(a - _rem(a, b), b)


def _gcd(a, b):
    """Haskell's, in which the size of `minBound` is `minBound`."""
    a, b, one = abs(a), abs(b), a.dtype.type(1)
    while (b != 0).any():
        run.spend(b.size * 10)
        a, b = choose(b == 0, (a, b), (b, _rem(a, choose(b == 0, one, b))))
    return a


def _lcm(a, b):
    is_zero = (a == 0) | (b == 0)
    return abs(_quot(a, choose(is_zero, a.dtype.type(1), _gcd(a, b))) * b)


def _neighbour(by):
    def step(x):
        if not is_exact(x):
            return add(x, x.dtype.type(by))
        require(x != bounds(x.dtype)[by > 0], "Overflow")
        return (x.astype(np.int64) + by).astype(x.dtype)

    return step


def saturated(x, dtype):
    low, high = bounds(dtype)
    x = np.trunc(wide(x))
    inside = np.where((x > low) & (x < float(high)), x, 0).astype(dtype)
    return choose(x <= low, dtype.type(low), choose(x >= float(high), dtype.type(high), inside))


def _to_whole(how):
    return lambda type_, x: saturated(how(wide(x)), DTYPES[type_.result])


def _convert(type_, x):
    return rounded(x if is_exact(x) else wide(x), DTYPES[type_.result])


def _from_enum(x):
    if not is_exact(x):
        return saturated(x, np.dtype(np.int64))
    require(x.astype(np.uint64) < 2**63 if x.dtype == np.uint64 else True, "Overflow")
    return x.astype(np.int64)


define(
    {
        "quot": _quot,
        "rem": _rem,
        "div": _div,
        "mod": _mod,
        "quotRem": lambda a, b: (_quot(a, b), _rem(a, b)),
        "divMod": lambda a, b: (_div(a, b), _mod(a, b)),
        "even": lambda n: n % 2 == 0,
        "odd": lambda n: n % 2 == 1,
        "gcd": _gcd,
        "lcm": _lcm,
        "succ": _neighbour(1),
        "pred": _neighbour(-1),
        "fromEnum": _from_enum,
        "fromIntegral realToFrac": _convert,
        "truncate": _to_whole(np.trunc),
        "round": _to_whole(np.rint),
        "floor": _to_whole(np.floor),
        "ceiling": _to_whole(np.ceil),
        "fround": _once(np.rint),
        "ffloor": _once(np.floor),
        "fceil": _once(np.ceil),
    },
    in_lanes=True,
)

# Bits. They are handled as the low end of a `uint64`.


@means("castFloatToWord32 castWord32ToFloat castDoubleToWord64 castWord64ToDouble", in_lanes=True)
def _cast(type_, x):
    result = np.array(x).view(DTYPES[type_.result])[()]
    run.doubt((x != x) | (result != result))  # a NaN has any bits
    return result


def _width(x):
    return 1 if x.dtype.kind == "b" else 8 * x.dtype.itemsize


def _bits(x):
    return x.astype(np.uint64) & np.uint64(2 ** _width(x) - 1)


def _from_bits(bits, like):
    return (bits & np.uint64(2 ** _width(like) - 1)).astype(like.dtype)


def _shift(count):
    require(count >= 0, "NegativeShift")
    return np.clip(count, 0, 64)


def _shift_left(x, count):
    return _from_bits(_bits(x) << _shift(count).astype(np.uint64), x)


def _shift_right(x, count):
    word = np.int64 if x.dtype.kind == "i" else np.uint64
    return (x.astype(word) >> _shift(count).astype(word)).astype(x.dtype)


def _rotate(x, count):
    by = (count % _width(x)).astype(np.uint64)
    return _from_bits((_bits(x) << by) | (_bits(x) >> (np.uint64(_width(x)) - by)), x)


def _ones(bits):
    return np.bitwise_count(bits).astype(np.int64)


def _leading_zeros(x):
    bits = _bits(x)
    for by in (1, 2, 4, 8, 16, 32):
        bits = bits | (bits >> np.uint64(by))
    return _width(x) - _ones(bits)


define(
    {
        "finiteBitSize": lambda x: np.int64(_width(x)),
        "popCount": lambda x: _ones(_bits(x)),
        "countLeadingZeros": _leading_zeros,
        "countTrailingZeros": lambda x: np.minimum(_width(x), _ones(~_bits(x) & (_bits(x) - 1))),
        "shiftL": _shift_left,
        "shiftR": _shift_right,
        "rotateL": _rotate,
        "rotateR": lambda x, count: _rotate(x, -(count % 64)),
        "testBit": lambda x, k: (_bits(x) >> _shift(k).astype(np.uint64)) % 2 == 1,
    },
    in_lanes=True,
)
