"""Scans, histograms and sums of rows that every target must split, each with NumPy's answer."""

from dataclasses import dataclass

import numpy as np

import arrlang

HELPERS = """
affine (a, b) (c, d) = (a * c, b * c + d)
fill a b = if isNaN b then a else b
times a b = [[a!0!0 * b!0!0 + a!0!1 * b!1!0, a!0!0 * b!0!1 + a!0!1 * b!1!1],
             [a!1!0 * b!0!0 + a!1!1 * b!1!0, a!1!0 * b!0!1 + a!1!1 * b!1!1]]
both (a, m) (b, n) = (a + b, m + n)
best (a, i) (b, j) = if b > a then (b, j) else (a, i)
"""


def running(operator, *columns):
    """By doubling, which groups the operands otherwise than the compiler does."""
    reach = 1
    while reach < len(columns[0]):
        later = operator(*(c[:-reach] for c in columns), *(c[reach:] for c in columns))
        columns = [np.concatenate([c[:reach], new]) for c, new in zip(columns, later, strict=True)]
        reach *= 2
    return tuple(columns)


def added(bins, keys, values):
    bins = bins.copy()
    np.add.at(bins, keys, values)
    return bins


def firsts_of_largest(keys, xs):
    masked = np.where(keys == np.arange(5)[:, None], xs, -1.0)
    padded = np.c_[np.full(5, -1.0), masked]
    return padded.max(1), padded.argmax(1) - 1


def data(length):
    rng = np.random.default_rng(length)
    xs, ks = rng.random(length), rng.integers(0, 99, length)
    shears = np.tile(np.eye(2, dtype=int), (length, 1, 1))
    shears[np.arange(length), ks % 2, 1 - ks % 2] = ks - 50
    return {
        "xs": xs,
        "ks": ks,
        "keys": ks % 5,
        "gaps": np.where(ks % 7, np.nan, xs),
        "ms": shears,
        "rows": rng.random((length, 3)),
        "bins": rng.random(5),
        "wide": rng.random((length, 17)),  # too wide for a row to stay in registers
    }


@dataclass(frozen=True)
class Case:
    """The names of `expected`'s arguments pick the data, and are those of the expression."""

    expression: str
    expected: object

    @property
    def names(self):
        return self.expected.__code__.co_varnames[: self.expected.__code__.co_argcount]

    def function(self, **options):
        return arrlang.compile(
            f"{HELPERS}f {' '.join(self.names)} = {self.expression}", **options
        ).f

    def arguments(self, length):
        given = data(length)
        return [given[name] for name in self.names]

    def check(self, found, arguments):
        sides = (r if isinstance(r, tuple) else (r,) for r in (found, self.expected(*arguments)))
        for got, want in zip(*sides, strict=True):
            if np.asarray(want).dtype.kind == "f":
                np.testing.assert_allclose(got, want, 1e-11, strict=True)
            else:
                np.testing.assert_array_equal(got, want, strict=True)


CASES = {
    "xor": Case("scan xor ks", lambda ks: np.bitwise_xor.accumulate(ks)),
    "Int addition": Case("(scan (+) ks, cumsum ks)", lambda ks: (ks.cumsum(), ks.cumsum())),
    "a written-out scan": Case(
        "mapAccumL (\\s k -> (s + k, s)) 7 ks", lambda ks: (7 + ks.sum(), 7 + ks.cumsum() - ks)
    ),
    "a scan that is reduced": Case("sum (cumsum xs)", lambda xs: xs.cumsum().sum()),
    "forward fill": Case(
        "scan fill gaps", lambda gaps: running(lambda a, b: [np.where(np.isnan(b), a, b)], gaps)
    ),
    "a linear recurrence": Case(
        "map snd (scan affine (map (\\x -> (0.9, 0.1 * x)) xs))",
        lambda xs: running(lambda a, b, c, d: (a * c, b * c + d), xs * 0 + 0.9, 0.1 * xs)[1],
    ),
    "matrices by matmul": Case("scan matmul ms", lambda ms: running(lambda a, b: [a @ b], ms)),
    "matrices by literals": Case("scan times ms", lambda ms: running(lambda a, b: [a @ b], ms)),
    "sums and counts": Case(
        "unzip (scatterWith both (replicate 5 (0, 0)) keys (map (\\x -> (x, 1 :: Int)) xs))",
        lambda keys, xs: (added(np.zeros(5), keys, xs), np.bincount(keys, minlength=5)),
    ),
    "an argument's bins": Case(
        "scatterWith (+) bins keys xs", lambda bins, keys, xs: added(bins, keys, xs)
    ),
    "rows": Case(
        "scatterWith (+) (zeros [5, 3]) keys rows",
        lambda keys, rows: added(np.zeros((5, 3)), keys, rows),
    ),
    "rows and counts": Case(
        "unzip (scatterWith both (replicate 5 (zeros [3], 0)) keys"
        " (map (\\r -> (r * r, 1 :: Int)) rows))",
        lambda keys, rows: (added(np.zeros((5, 3)), keys, rows**2), np.bincount(keys, minlength=5)),
    ),
    "bins without a unit": Case(
        "unzip (scatterWith best (replicate 5 (-1, -1)) keys (zip xs (iota (length xs))))",
        lambda keys, xs: firsts_of_largest(keys, xs),
    ),
    "a written-out histogram": Case(
        "foldl' (\\h k -> if k > 9 then update (k `mod` 5) (h ! (k `mod` 5) + k) h else h)"
        " (replicate 5 0) ks",
        lambda ks: added(np.zeros(5, int), ks[ks > 9] % 5, ks[ks > 9]),
    ),
    "a sum of rows": Case(
        "sum (map (\\r -> map (/ sum r) (materialize (map (+ 1) r))) wide)",
        lambda wide: ((wide + 1) / wide.sum(1, keepdims=True)).sum(0),
    ),
}
