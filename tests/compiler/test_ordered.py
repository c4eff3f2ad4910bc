"""Scans in vectors, filters in two passes, results made in place and loops that lanes share."""

from itertools import accumulate

import numpy as np
import pytest
from compiler.answers import applied

import arrlang

RNG = np.random.default_rng(6)
LENGTHS = 0, 1, 7, 8, 17, 8191, 8193, 70_001


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_rows_are_scanned_in_vectors(dtype, any_width):
    function = arrlang.function("\\m -> (map cumsum m, map (scan min) m)")
    for width in 0, 1, 15, 16, 33, 100:
        m = RNG.integers(-9, 9, (3, width)).astype(dtype)
        sums, least = function(m)
        np.testing.assert_array_equal(sums, m.cumsum(1, dtype))
        np.testing.assert_array_equal(least, np.minimum.accumulate(m, 1))
    assert "shuffle" in function.ir("loop", m)


def test_a_scan_feeds_a_reduction_in_vectors():
    function = arrlang.function("\\xs -> sum (scan max xs - xs)")
    for length in LENGTHS:
        xs = RNG.integers(0, 9, length) + np.arange(length) // 5 * 1.0
        assert function(xs) == (np.maximum.accumulate(xs) - xs).sum()


def test_a_scan_keeps_signed_zeros_and_nans():
    sums, largest = arrlang.evaluate(
        "(cumsum xs, scan max xs)", xs=np.r_[[-0.0] * 11, 1, np.nan, [2] * 9]
    )
    assert np.signbit(sums[:11]).all() and sums[11] == largest[11] == 1
    assert np.isnan(sums[12:]).all() and np.isnan(largest[12:]).all()


FILTERS = {
    "partition (> 3) xs": lambda xs: (xs[xs > 3], xs[xs <= 3]),
    "let ys = filter (> 3) xs in (ys, reverse ys, sum ys)": lambda xs: (
        xs[xs > 3],
        xs[xs > 3][::-1],
        xs[xs > 3].sum(),
    ),
    "let ys = filter (>= 0) xs in (ys // [(0, 9) | _ <- take 1 xs], ys, take 5 ys)": lambda xs: (
        np.r_[[9] * len(xs[:1]), xs[1:]],
        xs,
        xs[:5],
    ),
    "(filter (> 1) (map (fround . log1p) xs), map negate xs)": lambda xs: (
        np.log1p(xs[xs > 3]).round(),
        -xs,
    ),
}


@pytest.mark.parametrize("text", FILTERS)
def test_filters_that_are_results(text, any_width):
    function = arrlang.function(f"\\xs -> {text}")
    for length in LENGTHS:
        xs = RNG.integers(0, 9, length).astype("float32")
        for found, expected in zip(function(xs), FILTERS[text](xs), strict=True):
            np.testing.assert_array_equal(found, expected)


def test_a_filter_writes_nothing_past_its_result(any_width):
    memory = np.full(12, -1.0)
    arrlang.function("filter (< 11)")(np.arange(20.0), out=memory[:11])
    np.testing.assert_array_equal(memory, [*range(11), -1])


def test_a_loop_ends_in_its_result():
    module = arrlang.compile("""
        step (new, old) = (zipWith (+) (reverse new) old, new)
        both n xs = iterateN n step (xs, xs)
        lone n = iterateN n (\\xs -> reverse xs + 2 * xs)
        part n xs = take 3 (iterateN n (map (* 2)) xs)
    """)
    xs = new = old = lone = np.arange(70.0)
    for steps in range(5):
        np.testing.assert_array_equal(module.lone(steps, xs), lone)
        same = xs.copy()
        module.lone(steps, same, out=same)
        np.testing.assert_array_equal(same, lone)
        lone = lone[::-1] + 2 * lone
        np.testing.assert_array_equal(module.both(steps, xs), (new, old))
        np.testing.assert_array_equal(module.part(steps, xs), xs[:3] * 2**steps)
        new, old = new[::-1] + old, new


def test_lanes_that_have_finished_a_loop_stay_finished(any_width):
    """Past its end, a lane's `x` would pass the test again, and index out of range."""
    function = arrlang.function("""
        \\table ks -> let go k n x | x `mod` 5 == 0 = n
                                   | otherwise = go k (n + table ! (x `mod` 5 - 1) * ks ! k) (x + 1)
                      in map (\\k -> go k 0 k) (iota (length ks + 1))
    """)
    table, ks = np.arange(1, 5), RNG.integers(0, 9, 75)
    expected = [table[k % 5 - 1 :].sum() * ks[k] if k % 5 else 0 for k in range(76)]
    np.testing.assert_array_equal(function(table, ks), expected)


STENCILS = """
    plane n = iterateN n (\\u -> imap (\\i -> imap (cell u i)) u)
    cell u i j x | i == 0 || j == 0 || i >= length u - 2 || j == length (head u) - 1 = x
                 | otherwise = u ! (i - 1) ! (j - 1) - u ! (i + 2) ! (j + 1) + x
    line n xs = foldl' step xs (iota n)
      where step u t = generate (length xs) (\\i ->
              if i < 1 || i + 2 >= length xs then t else sum [u ! (i + k - 1) | k <- [0 .. 3]])
"""


def test_a_stencil_takes_several_steps_in_each_band():
    module = arrlang.compile(STENCILS)
    for shape in (0, 3), (3, 0), (5, 4), (150, 37), (8000, 133), (9, 120_000):
        first = RNG.integers(-9, 9, shape)
        plane, line = first.copy(), first.flatten()
        for steps in range(19):
            if steps in (0, 1, 2, 3, 16, 18):
                np.testing.assert_array_equal(module.plane(steps, first), plane)
                np.testing.assert_array_equal(module.line(steps, first.flatten()), line)
            plane[1:-2, 1:-1] += plane[:-3, :-2] - plane[3:, 2:]
            line[1:-2] = line[:-3] + line[1:-2] + line[2:-1] + line[3:]
            line[:1] = line[-2:] = steps
    assert "band" in module.plane.ir("loop", 1, first)
    assert "band" in module.line.ir("loop", 1, line)


def test_scans_in_rows_that_run_side_by_side():
    x, w = RNG.integers(-4, 4, (2, 27, 19)) * 1.0
    found = arrlang.evaluate(
        "(map (matvec w . cumsum) x, transpose (map cumsum (transpose x)))", x=x, w=w
    )
    np.testing.assert_array_equal(found[0], x.cumsum(1) @ w.T)
    np.testing.assert_array_equal(found[1], x.cumsum(0))


def _smoothed(xs):
    return np.array([*accumulate(xs, lambda s, x: s / 2 + x, initial=0.0)])


def test_a_fold_runs_the_searches_of_its_elements_in_vectors():
    table, xs = np.arange(-3.0, 4), np.random.default_rng(0).normal(size=1000)
    places = "map (fromIntegral . searchSorted table) (map (* 2) xs)"
    scanned = f"let ys = scanl (\\s x -> s / 2 + x) 0 ({places})"
    function = arrlang.function(f"\\table xs -> {scanned} in (maximum ys, sum ys :: Double)")
    for n in 0, 1, 127, 128, 1000:
        expected = _smoothed(np.searchsorted(table, 2 * xs[:n]))
        np.testing.assert_allclose(function(table, xs[:n]), (expected.max(), expected.sum()))
    assert "fold-distribution" in applied(function, table, xs)


def test_a_lazy_key_keeps_a_search_in_vectors_and_fails_only_if_it_is_needed():
    function = arrlang.function("\\table ks xs -> map (searchSorted table) (gather ks xs)")
    table, xs, ks = np.arange(-3.0, 4), np.linspace(-5, 5, 50), np.arange(99) % 50
    np.testing.assert_array_equal(function(table, ks, xs), np.searchsorted(table, xs[ks]))
    assert {"delay-inlining", "vectorisation"} <= applied(function, table, ks, xs)
    assert not function(table[:0], ks + 10**12, xs).any()
    with pytest.raises(arrlang.ArrError, match="IndexOutOfRange"):
        function(table, ks + 1, xs)
