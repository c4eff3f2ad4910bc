"""Sizes and offsets near the ends of `Int`: neither the library nor a pass may wrap them."""

import numpy as np
import pytest
from hazards.checks import run

import arrlang

TOP = 2**63 - 1
FAR = [2**62, -(2**62), 2**61 + 1, 2**64 // 6 + 1, 2**56, TOP, -TOP, -TOP - 1]


@pytest.mark.parametrize(
    ("text", "n"),
    [
        ("length (iota n ++ iota n)", TOP),
        ("length (0 : iota n)", TOP),
        ("length (scanl (+) 0 (iota n))", TOP),
        ("length (pad n n 0 [1])", TOP),
        ("length (pad n n 0 [1, 2])", TOP),
        ("length (concatAxis 0 (iota n) (iota n))", TOP),
        ("length (flatten (replicate n [1, 2, 3, 4]))", TOP),
        ("length (concat (replicate n [1, 2, 3, 4]))", TOP),
        ("length (flatten (replicate (2 ^ 32) (iota (n `div` 2 ^ 31 + 1))))", TOP),
        ("length (filter even [1 .. n])", TOP),
        ("sum (map fromIntegral (iota n)) :: Double", TOP),
        ("length [a + b | a <- iota n, b <- iota n]", 2**32),
        ("length [a + b + c | a <- iota n, b <- iota n, c <- iota n]", 2**22),
        ("length (flatten (outer (iota n) (iota n)))", 2**32),
        ("length (flatten (zeros [n, n, n, n]))", 2**16),
        ("length (concat (windows n (iota (2 * n - 1))))", 2**32),
        ("length (concatMap (\\k -> iota (n + k)) [-1, 1, -2, 2])", 2**62),
    ],
)
def test_a_size_never_wraps(text, n):
    with pytest.raises(arrlang.RunError, match="OutOfMemory"):
        run(text, {"n": n})


def test_the_largest_sizes_that_fit_are_counted():
    assert run("length [a + b | a <- iota n, b <- iota n]", {"n": 2**31}) == 2**62
    assert run("length (iota n ++ iota (n - 1))", {"n": 2**62}) == TOP


STENCILS = """
line :: Int -> [Double] -> [Double]
line k = iterateN 5 $ \\u -> let n = length u in
  generate n (\\i -> u ! i / 2 + (if k >= -i && k < n - i then u ! (i + k) else 1))

plane :: Int -> [[Double]] -> [[Double]]
plane k = iterateN 5 $ \\u -> let [h, w] = shape u in
  generate h (\\i -> generate w (\\j ->
    u ! i ! j / 2 + (if k >= -i && k < h - i then u ! (i + k) ! j else 1)))
"""


@pytest.mark.parametrize(("name", "shape"), [("line", [1_200_000]), ("plane", [1100, 1024])])
def test_a_large_stencil_may_guard_a_read_at_any_distance(name, shape):
    function = getattr(arrlang.compile(STENCILS), name)
    first = np.random.default_rng(0).random(shape)
    for k in [1, -3, shape[0] - 1, *FAR]:
        u = first
        for _ in range(5):
            other = np.ones_like(u)
            if abs(k) < len(u):
                other[max(-k, 0) : len(u) - k] = u[max(k, 0) : len(u) + min(k, 0)]
            u = u / 2 + other
        np.testing.assert_array_equal(function(k, first), u, str(k))


def test_a_count_or_an_offset_may_be_any_int():
    function = arrlang.function(
        "\\k xs -> (take k xs, drop k xs, roll k xs, take 1 (slice 0 9 (max 1 k) xs),"
        " length (windows (max 0 k) xs), sum (imap (\\i _ -> i) (drop k xs)))"
    )
    xs = np.arange(100_003)
    for k in FAR:
        cut = len(xs) * (k > 0)
        expected = xs[:cut], xs[cut:], np.roll(xs, k % len(xs)), [0]
        counts = (len(xs) + 1) * (k < 0), xs[cut:].sum()
        np.testing.assert_equal(function(k, xs), (*expected, *counts), str(k))
