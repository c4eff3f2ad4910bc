"""Numbers from the whole range of each floating-point type, and errors measured against mpmath."""

import functools
import math

import ml_dtypes
import numpy as np
from mpmath import MPContext

import arrlang

TYPES = {
    "Half": np.float16,
    "BFloat16": ml_dtypes.bfloat16,
    "Float": np.float32,
    "Double": np.float64,
}

mp = MPContext()
mp.prec = 200


class Format:
    """One real type. Its samples are seeded, and are `float64`s that the type holds exactly."""

    def __init__(self, dtype):
        info = ml_dtypes.finfo(dtype)
        self.dtype, self.random = dtype, np.random.default_rng(1414)
        self.digits, self.minexp, self.maxexp = info.nmant + 1, info.minexp, info.maxexp
        self.least, self.tiny = float(info.smallest_subnormal), float(info.smallest_normal)
        self.max, self.eps = float(info.max), float(info.eps)
        self.lowest = self.minexp - info.nmant

    def cast(self, xs):
        with np.errstate(all="ignore"):
            return np.clip(np.asarray(xs, float), -self.max, self.max).astype(self.dtype)

    def rounded(self, xs):
        return self.cast(xs).astype(float)

    def between(self, low, high, count):
        return self.rounded(self.random.uniform(low, high, count))

    def binades(self, count, low=None, high=None):
        """Of either sign, with sizes from 2^low to 2^high."""
        low, high = self.lowest if low is None else low, self.maxexp if high is None else high
        sizes = np.ldexp(self.random.uniform(1, 2, count), self.random.integers(low, high, count))
        return self.rounded(sizes * self.random.choice([-1, 1], count))

    def anywhere(self, count):
        """A mixture in which both ends of the range, and their square roots, are common."""
        edges = [self.lowest + 2, self.minexp, self.minexp // 2, self.maxexp // 2, self.maxexp - 2]
        parts = [self.binades(count, edge - 2, edge + 2) for edge in edges]
        parts += [self.binades(2 * count), self.binades(3 * count, -4, 4)]
        parts += [self.binades(count, -min(self.digits + 8, -self.lowest), min(70, self.maxexp))]
        return self.random.choice(np.concatenate(parts), count)

    def ulps(self, result, exact, scale=0):
        """The error in last places of `exact`, or of `scale` if that is larger.

        Infinity counts as the power of two after the largest number, as it does in rounding.
        """
        result = float(result)
        if math.isnan(result) or mp.isnan(exact):
            return 0.0 if math.isnan(result) and mp.isnan(exact) else math.inf
        top = mp.ldexp(1, self.maxexp)
        size = min(max(abs(exact), abs(scale), mp.mpf(self.tiny)), top / 2)
        result, exact = (max(-top, min(mp.mpf(x), top)) for x in (result, exact))
        return float(mp.ldexp(abs(result - exact), self.digits - mp.mag(size)))


def call(body, **arguments):
    """An expression's value, with `NN` and `Random` in scope."""
    return _compiled(f"it {' '.join(arguments)} = {body}")(*arguments.values())


@functools.cache
def _compiled(definition):
    return arrlang.compile(f"import NN\nimport Stats\nimport Random\n{definition}").it


def exactly(xs):
    """An array as nested lists of mpmath's numbers."""
    return np.vectorize(mp.mpf, otypes=[object])(np.asarray(xs).astype(float))
