"""The error of each elementary function in native code, in units in the last place (ULP).

Run as a script, this prints the table in docs/math.md from a much denser sample.
"""

import math
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import NormalDist
from unittest import mock

import numpy as np
import pytest
from mpmath import MPContext
from sampling import full, sampled

import arrlang
from arrlang.backend import jit

mp = MPContext()
mp.prec = 100

BOUND = 2
DTYPES = [np.float64, np.float32]
NATIVE_IN_FLOAT = ["exp", "expm1", "log", "log1p", "log2", "sin", "cos", "tanh", "erf", "erfc"]
NATIVE_IN_FLOAT += ["exp2", "log10", "cbrt", "erfinv"]
LN2, HALF_PI = np.log(2), np.pi / 2


class Sampler:
    """Seeded arguments of one type. Each method gives about `count` of them."""

    def __init__(self, dtype, count):
        self.dtype, self.count, self.info = dtype, count, np.finfo(dtype)
        self.random = np.random.default_rng(2718)
        self.lowest, self.highest = self.info.minexp - self.info.nmant, self.info.maxexp
        self.word = np.dtype(f"int{self.info.bits}")

    def between(self, low, high):
        return self.random.uniform(low, high, self.count).astype(self.dtype)

    def binades(self, low=None, high=None):
        """Positive numbers from 2^low to 2^high, with some in every binade."""
        exponents = np.arange(self.lowest if low is None else low, high or self.highest)
        exponents = np.resize(exponents, max(self.count, len(exponents)))
        return np.ldexp(self.random.uniform(1, 2, len(exponents)), exponents).astype(self.dtype)

    def signed(self, xs):
        return xs * self.random.choice([-1, 1], len(xs)).astype(self.dtype)

    def around(self, *points):
        """The points, their neighbours, and numbers at every small distance from them."""
        bits = np.array(points, self.dtype).view(self.word)
        size = 2 ** self.random.uniform(0, self.info.nmant - 3, self.count)
        steps = (size * self.random.choice([-1, 1], self.count)).astype(self.word)
        nearby = np.resize(bits, self.count) + steps
        return np.concatenate([bits - 1, bits, bits + 1, nearby]).view(self.dtype)


# Arguments, by family. Each has the branch points and hard cases of that family's methods.


def exponentials(s):
    edges = np.array([s.lowest - 1, s.lowest, s.info.minexp, s.highest - 3, s.highest]) * LN2
    seams = (np.arange(-4, 5) + 0.5) * LN2
    ends = s.around(*edges, (s.highest + 1) * LN2, -40, 2.0**-28, 64 * LN2, 86, -86, 707, -707)
    whole = s.between(edges[0] - 3, edges[-1] + 3)
    return [
        s.signed(s.binades()),
        whole,
        s.between(-2, 2),
        s.between(-45, 45),
        s.around(*seams),
        ends,
    ]


def logarithms(s):
    seams = s.around(1, 0.5, 2, 0.5**0.5, 2**0.5, 8**0.5, s.info.tiny, s.info.max)
    return [s.binades(), s.between(0.3, 3), s.around(1), seams]


def near_minus_one(s):
    seams = s.around(0.5**0.5 - 1, 2**0.5 - 1, s.info.eps, -s.info.eps / 2, 2 / s.info.eps)
    return [s.binades(), -s.binades(high=-1), s.between(-1, 2), s.around(-1), seams]


def angles(s):
    turns = np.floor(2 ** s.random.uniform(0, s.info.nmant / 2, s.count))
    multiples = (turns * np.arccos(np.longdouble(0))).astype(s.dtype)
    # The ends of the quick reduction, and last the Double nearest to a multiple of pi / 2.
    hard = [3215, 13176793, 1e22, 1e300, float(np.ldexp(6381956970095103, 797))]
    seams = s.around(*np.arange(1, 60) * HALF_PI / 2, *hard)
    spread = [s.between(-7, 7), s.between(-3215, 3215), s.between(-2e7, 2e7)]
    return [s.signed(s.binades()), *spread, multiples, s.signed(seams)]


def within_one(s):
    seams = s.around(0.5, 1, 2.0**-28, 3 - 8**0.5)
    return [s.signed(s.binades(high=-1)), s.between(-1, 1), s.signed(seams)]


def everywhere(*seams):
    def arguments(s):
        spread = [s.between(-1.5, 1.5), s.between(-7, 7), s.between(0, 30)]
        return [s.signed(s.binades()), *spread, s.signed(s.around(*seams))]

    return arguments


def error_function(s):
    """Both methods are at their worst in the stretch where they meet."""
    return [*everywhere(0.477, 1.15625, 4.0625, 6)(s), s.between(1.1, 1.2), s.between(1, 1.4)]


def above_one(s):
    return [s.binades(low=0), s.between(1, 3), s.around(1), s.around(2.0**28, s.info.max)]


def binary_exponentials(s):
    ends = s.around(s.lowest - 1, s.lowest, s.info.minexp, s.highest, 86, -86, 707, -707)
    whole = s.between(s.lowest - 4, s.highest + 2)
    return [s.signed(s.binades()), whole, s.between(-2, 2), s.around(*np.arange(-4, 5) + 0.5), ends]


def cubes(s):
    return [s.signed(xs) for xs in logarithms(s)] + [s.between(1, 8)]


def probabilities(s):
    seams = s.around(2.0**-28, (1 - 0.5**0.5) ** 0.5, (1 - np.exp(-6.25)) ** 0.5)
    return [s.signed(s.binades(high=-1)), s.between(-1, 1), s.signed(s.around(1)), seams]


def factorials(s):
    """mpmath is slow here, so the binades are a choice."""
    seams = s.around(0.75, 1, 1.4616321449683622, 2, 3, 35.04, 171.62, 2.0**-60, 2.0**900)
    sizes = s.random.choice(s.binades(), s.count)
    spread = [s.between(0, 4), s.between(-6, 0), s.between(-190, 190), s.between(-45, 45)]
    return [s.signed(sizes), *spread, seams, s.around(*range(-20, 0))]


def with_poles(function, at_pole):
    return lambda x: at_pole if x < 0 and mp.isint(x) else function(x)


def points(s):
    far, near = s.binades(), s.between(-2, 2)
    similar = far * np.resize(s.between(0, 3), len(far))
    shuffled = s.random.permutation(far)
    ratios = np.resize(s.around(0.5, 1, 2), len(near))
    pairs = [(far, similar), (far, shuffled), (near, s.between(-2, 2)), (near, near * ratios)]
    return [np.stack([s.signed(y), s.signed(x)]) for y, x in pairs]


def powers(s):
    def reaching(xs, low, high):
        """With exponents that put the result between 2^low and 2^high."""
        return np.stack([xs, np.resize(s.between(low, high), len(xs)) / np.log2(xs)])

    bases = [s.binades(), s.between(0.6, 1.5), s.around(1)]
    return [
        *(reaching(xs, s.lowest - 2, s.highest + 1) for xs in bases),
        reaching(s.around(0.5**0.5, 2**0.5), s.highest - 40, s.highest + 1),
        np.stack([s.between(0, 10), s.between(-10, 10)]),
        np.stack([s.between(-10, 0), np.round(s.between(-35, 35))]),
    ]


def limited(function, limit):
    """The function, for one that no format can tell from its value at the limit further out."""
    return lambda x: function(max(-limit, min(x, limit)))


def inverse_erf(x):
    """One step of Newton's method doubles the digits of a Double's inverse."""
    if abs(x) >= 1:
        return x * mp.inf if abs(x) == 1 else mp.j
    if abs(x) < 1e-5:
        y = x * mp.sqrt(mp.pi) / 2
    else:
        y = mp.sign(x) * -NormalDist().inv_cdf(float(1 - abs(x)) / 2) / mp.sqrt(2)
    return y - (mp.erf(y) - x) * mp.exp(y * y) * mp.sqrt(mp.pi) / 2


def floor_of(name, x):
    """These have zeros between their poles, so there an error counts against 1, if that is more."""
    return int(name in ("lgamma", "digamma") and x < 0)


FUNCTIONS = {
    "exp": (limited(mp.exp, 800), exponentials),
    "expm1": (limited(mp.expm1, 800), exponentials),
    "log": (mp.log, logarithms),
    "log1p": (mp.log1p, near_minus_one),
    "log2": (lambda x: mp.log(x) / mp.ln2, logarithms),
    "sin": (mp.sin, angles),
    "cos": (mp.cos, angles),
    "tan": (mp.tan, angles),
    "asin": (mp.asin, within_one),
    "acos": (mp.acos, within_one),
    "atan": (mp.atan, everywhere(0.5, 1, 2)),
    "atan2": (mp.atan2, points),
    "sinh": (limited(mp.sinh, 800), exponentials),
    "cosh": (limited(mp.cosh, 800), exponentials),
    "tanh": (limited(mp.tanh, 800), everywhere(0.55, 0.8125, 1.5 * LN2, 9, 19, 20)),
    "asinh": (mp.asinh, everywhere(2.0**-28, 2.0**28, 2**-1.5)),
    "acosh": (mp.acosh, above_one),
    "atanh": (mp.atanh, within_one),
    "erf": (limited(mp.erf, 30), error_function),
    "erfc": (limited(mp.erfc, 30), everywhere(0.46875, 1.15625, 6, 9.2, 10.05, 26.55, 27.22, 28)),
    "exp2": (limited(lambda x: mp.power(2, x), 1200), binary_exponentials),
    "log10": (mp.log10, logarithms),
    "cbrt": (lambda x: mp.sign(x) * mp.cbrt(abs(x)), cubes),
    "erfinv": (inverse_erf, probabilities),
    "gamma": (with_poles(limited(mp.gamma, 200.5), mp.j), factorials),
    "lgamma": (with_poles(lambda x: mp.re(mp.loggamma(x)), mp.inf), factorials),
    "digamma": (with_poles(mp.digamma, mp.j), factorials),
    "hypot": (mp.hypot, points),
    "(**)": (mp.power, powers),
}


def sample(name, dtype, count):
    """Finite arguments other than zero, as one row for each parameter."""
    with np.errstate(all="ignore"):
        rows = np.hstack([np.atleast_2d(xs) for xs in FUNCTIONS[name][1](Sampler(dtype, count))])
    assert rows.dtype == dtype
    return np.ascontiguousarray(rows[:, (np.isfinite(rows) & (rows != 0)).all(axis=0)])


def run(expression, *arguments, fused):
    """Compiles with this machine's `mulAdd`, or with one that rounds twice."""
    target = jit.host_target()
    with mock.patch.object(jit, "host_target", lambda: replace(target, has_fma=fused)):
        return arrlang.function(expression.strip())(*arguments)


def compute(name, rows, *, fused):
    return run(f"{'map' if len(rows) == 1 else 'zipWith'} {name}", *rows, fused=fused)


def ulps(result, exact, info, scale=0):
    """Infinity counts as the power of two after the largest number, as it does in rounding."""
    if not isinstance(exact, mp.mpf):  # complex, so outside the domain
        return 0.0 if math.isnan(result) else math.inf
    if math.isnan(result):
        return math.inf
    if mp.isinf(exact):  # at a pole
        return 0.0 if result == exact else math.inf
    size = max(abs(exact), scale)
    binade = max(mp.mag(size) - 1, info.minexp) if size else info.minexp
    if math.isinf(result) or binade >= info.maxexp:
        top = mp.ldexp(1, info.maxexp)
        result, exact = (max(-top, min(x, top)) for x in (result, exact))
        binade = info.maxexp - 1
    return abs(float(mp.ldexp(exact - result, info.nmant - binade)))


def worst(name, rows, results):
    """The largest error of each array of results, with its arguments."""
    info, arguments = np.finfo(rows.dtype), rows.T.tolist()
    exact = [FUNCTIONS[name][0](*map(mp.mpf, xs)) for xs in arguments]
    return [
        max(
            (ulps(y, e, info, floor_of(name, xs[0])), xs)
            for y, e, xs in zip(ys.tolist(), exact, arguments, strict=True)
        )
        for ys in results
    ]


MODES = [True, False] if jit.host_target().has_fma else [False]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", sampled(FUNCTIONS, 2))
def test_within_two_ulps_with_and_without_fma(name, dtype):
    # A Float computed in Double has digits to spare, so one mode is enough for it.
    modes = MODES if dtype is np.float64 or name in NATIVE_IN_FLOAT else MODES[:1]
    rows = sample(name, dtype, 200)
    for error, arguments in worst(name, rows, [compute(name, rows, fused=f) for f in modes]):
        assert error <= BOUND, arguments


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_constant_exponent_is_as_accurate_as_any(dtype):
    s, exponents = (
        Sampler(dtype, 100),
        [k * y for y in (0.5, 1, 1.5, 2, 2.5, 3, 7.5, 16) for k in (1, -1)],
    )
    xs = np.concatenate([s.signed(s.binades()[::7]), s.between(0, 4), s.around(1)])
    odd = np.array([0, -0.0, np.inf, -np.inf, np.nan], dtype)
    powers = ", ".join(f"xs ** ({y})" for y in exponents)
    for is_fused in MODES:
        found = run(rf"\xs -> [{powers}]", np.concatenate([xs, odd]), fused=is_fused)
        for y, results in zip(exponents, found.tolist(), strict=True):
            exact = (mp.mpf(x) ** y for x in xs.tolist())
            assert max(map(partial(ulps, info=s.info), results, exact)) < 0.6, y
            with np.errstate(all="ignore"):
                assert repr(results[len(xs) :]) == repr(
                    np.power(odd, np.full_like(odd, y)).tolist()
                ), y


@pytest.mark.skipif(len(MODES) == 1, reason="this machine has no fused multiply-add")
def test_turning_fma_off_changes_the_code():
    rows = sample("exp", np.float64, 250)
    assert (compute("exp", rows, fused=True) != compute("exp", rows, fused=False)).any()


@full
def test_the_coefficients_are_the_scripts_output():
    script = Path(__file__).parents[2] / "scripts/coefficients.py"
    done = subprocess.run([sys.executable, script, "--check"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


# The dense measurement


def long_erf(xs):
    """erf in long double, from its series of positive terms."""
    xs = np.clip(xs, -6.5, 6.5)
    term = total = xs
    for n in range(1, 130):
        term = term * (2 * xs * xs) / (2 * n + 1)
        total = total + term
    return total * np.exp(-xs * xs) * 2 / np.sqrt(np.arccos(np.longdouble(-1)))


def suspects(name, rows, keep=300):
    """The columns that look worst beside the function in long double, where there is one."""
    if name in ("erfc", "erfinv", "gamma", "lgamma", "digamma"):
        return np.arange(0, rows.shape[1], 20)
    reference = {"(**)": np.power, "erf": long_erf}.get(name) or getattr(np, name)
    info, results = np.finfo(rows.dtype), [compute(name, rows, fused=fused) for fused in MODES]
    with np.errstate(all="ignore"):
        wide = reference(*rows.astype(np.longdouble))
        overflows = np.isinf(wide.astype(rows.dtype))
        unit = np.ldexp(np.longdouble(1), np.maximum(np.frexp(wide)[1] - 1, info.minexp))
        errors = [
            np.where(
                (np.isinf(y) & overflows) | (np.isnan(y) & np.isnan(wide)), 0, abs(y - wide) / unit
            )
            for y in results
        ]
    return np.concatenate([np.argpartition(error, -keep)[-keep:] for error in errors])


SEARCH_EVERY_FLOAT = """
    \\blocks ->
      let float block i = castWord32ToFloat (fromIntegral (block * 2 ^ 23 + i))
          binade y = castWord64ToDouble (castDoubleToWord64 y .&. 0x7ff0000000000000)
          finite = clamp (-2 ^ 128, 2 ^ 128)
          off x =
            let (y, exact) = (finite (realToFrac ({0} x)), finite ({0} (realToFrac x)))
                unit = max (1 / 2 ^ 126) (binade exact)
            in if isNaN y && isNaN exact then 0 else abs (y - exact) / unit
      in map (\\block -> float block (argmax (generate (2 ^ 23) (off . float block)))) blocks
"""


def worst_floats(name):
    """Of all finite Floats, the one in each binade that is furthest from the Double function."""
    blocks = np.arange(255)
    # The others are symmetric, or NaN, below zero.
    if name in ("exp", "exp2", "expm1", "log1p", "erfc"):
        blocks = np.concatenate([blocks, blocks + 256])
    found = np.hstack([run(SEARCH_EVERY_FLOAT.format(name), blocks, fused=f) for f in MODES])
    return found[np.newaxis, found != 0]


def print_table(names):
    for name in names:
        cells = []
        for dtype in DTYPES:
            if dtype is np.float32 and name in NATIVE_IN_FLOAT:
                rows = worst_floats(name)
            else:
                rows = sample(name, dtype, 400_000)
                rows = rows[:, suspects(name, rows)]
            cells += worst(name, rows, [compute(name, rows, fused=fused) for fused in MODES])
        print(f"| `{name}` |", *(f"{error:.2f} |" for error, _ in cells), flush=True)


if __name__ == "__main__":
    print_table(sys.argv[1:] or FUNCTIONS)
