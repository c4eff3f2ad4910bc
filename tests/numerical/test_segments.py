"""Segmented reductions and scans, and the triangles of a matrix."""

from itertools import accumulate

import numpy as np
import pytest
from gpu.conftest import device  # noqa: F401
from sampling import full

import arrlang

RNG = np.random.default_rng(5)
# Composing x -> a x + b is associative, and does not commute.
COMPOSED = """
after (a, b) (c, d) = (a * c, b * c + d)
f :: [Int] -> [Int] -> ([Int], [Int])
f ns xs = (map snd (segmentedReduce after (1, 0) ns steps), map snd (segmentedScan after ns steps))
  where steps = map (\\x -> (-1, x)) xs
"""
composed = arrlang.compile(COMPOSED).f


def check(function, lengths):
    lengths = np.array(lengths, int)
    xs = RNG.integers(0, 99, lengths.sum())
    parts = np.split(xs, np.cumsum(lengths))[:-1]
    scans = [[*accumulate(part.tolist(), lambda total, x: x - total)] for part in parts]
    reduced, scanned = function(lengths, xs)
    assert reduced.tolist() == [scan[-1] if scan else 0 for scan in scans]
    assert scanned.tolist() == [x for scan in scans for x in scan]


@pytest.mark.parametrize(
    "lengths",
    [
        [],
        [0],
        [1],
        [0, 0, 3, 0, 1, 9, 0],
        [5, 70_001, 0, 16_384, 16_385],
        RNG.integers(0, 9, 30_000),
    ],
)
def test_an_operator_that_does_not_commute(lengths):
    check(composed, lengths)


@pytest.mark.parametrize(
    ("lengths", "message"),
    [([2, 2], "add up to 4"), ([5, -2], "-2 is negative"), ([2**62] * 4 + [3], "add up")],
)
def test_lengths_that_do_not_fit(lengths, message):
    with pytest.raises(arrlang.RunError, match=f"in `segmented.*{message}"):
        composed(np.array(lengths), np.arange(3))


def test_runs():
    runs = arrlang.function("runLengths")
    assert runs(np.array([4.0, 4, 1, np.nan, np.nan, 4, 4, 4])).tolist() == [2, 1, 1, 1, 3]
    assert runs(np.zeros(0)).tolist() == []


@full
def test_the_gradient_of_a_batch():
    source = """import Diff
score ns xs = dot [1, 2, 3] (segmentedReduce (+) 0 ns xs) + sum (segmentedScan (+) ns xs)
f ns = grad (sum . map (score ns))"""
    found = arrlang.compile(source).f(np.array([3, 0, 2]), RNG.random((2, 5)))
    assert found.tolist() == [[4, 3, 2, 5, 4]] * 2


def test_triangles():
    both = arrlang.function("\\ms -> (map tril ms, map triu ms)")
    for shape in (2, 3, 5), (1, 5, 3), (1, 0, 3), (1, 1, 1):
        ms = np.where(RNG.random(shape) < 0.3, np.nan, 7)
        np.testing.assert_array_equal(both(ms), [np.tril(ms), np.triu(ms)])


@full
@pytest.mark.usefixtures("device")
def test_on_a_gpu():
    check(arrlang.compile(COMPOSED, device="cuda").f, [0, 3, 20_000, 1])
