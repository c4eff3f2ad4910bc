"""The memory plan, checked against what the arena really held."""

import numpy as np
import pytest
from sampling import full

import arrlang
from arrlang.backend.entry.process import peak_bytes

SLACK = 2048  # the blocks' headers and padding
XS = np.arange(10_000.0)


def peak(function, *arguments):
    function(*arguments)
    return peak_bytes()


@pytest.mark.parametrize(
    ("body", "arrays"),
    [
        ("iterateN k (map (* 0.5) . reverse) xs", 2),
        ("snd (until ((== k) . fst) (\\(i, a) -> (i + 1, roll 1 a)) (0, xs))", 2),
        ("fst (iterateN k (\\(a, b) -> (b, zipWith max a b)) (xs, xs))", 3),
        ("iterateN k (\\a -> if head a > 5 then roll 1 a - 9 else map (+ 1) a) xs", 2),
    ],
)
def test_a_million_steps_run_in_constant_memory(body, arrays):
    function, xs = arrlang.function(f"\\k xs -> {body}"), XS[:16]
    assert peak(function, 1_000_000, xs) == peak(function, 10, xs)
    assert arrays * XS.nbytes <= peak(function, 10, XS) <= arrays * XS.nbytes + SLACK
    assert function.report(10, XS).to_dict()["temp_bytes"] == arrays * XS.nbytes


def test_a_window_that_slides_runs_in_constant_memory():
    """It has spare room at both ends, and moves to a new block when that runs out."""
    function, xs = arrlang.function("\\k -> iterateN k (\\a -> tail a ++ [head a])"), XS[:1000]
    assert peak(function, 1_000_000, xs) == peak(function, 10_000, xs) <= 5 * xs.nbytes


def test_buffers_are_reused_once_they_are_dead():
    function = arrlang.function("sum . " + " . ".join(["materialize . reverse"] * 8))
    assert function.report(XS).to_dict()["temp_bytes"] == 2 * XS.nbytes
    assert peak(function, XS) <= 2 * XS.nbytes + SLACK


@pytest.mark.parametrize(
    "source",
    [
        "f k xs = sum (foldl' (\\a i -> update i (a ! (i + 1)) a) xs (iota k))",
        "f k xs = snd (foldl' (\\(a, s) i -> (update i 0 a, s + a ! i)) (xs, 0) (iota k))",
        """f k xs = sum (go 0 xs) where
             go i a | i == k = a
                    | a ! i > 3 = go (i + 1) (update i 0 (update 0 (a ! i) a))
                    | otherwise = go (i + 1) a""",
        """f k xs = sum (one 0 xs) where
             one i a = if i >= k then a else other (i + 1) (update i 1 a)
             other i a = one (i + 1) (update i 2 a)""",
        """f k xs = sum (flatten (foldl' put (chunksOf 100 xs) (iota k))) where
             put m i = update i (update 3 1 (m ! i)) m""",
        """f k xs = sum (flatten (foldl' put (chunksOf 100 xs) (iota k))) where
             put m i = update i (m ! (i + 1)) m""",
        "f k xs = sum (foldl' (\\a i -> a // [(i, a ! 0), (0, a ! i)]) xs (iota k))",
        "f k xs = sum (foldl' (\\a i -> scatter a [i, 0] (gather [0, i] a)) xs (iota k))",
        """f k xs = sum (flatten (foldl' put (chunksOf 10 xs) (iota k))) where
             put m i = update i (m ! 0) (update 0 (m ! i) m)""",
        """data S = S { cells :: [Double], count :: Int }
f k xs = sum (cells (iterateN k put (S xs 0))) where
  put s = s { cells = update (count s) 1 (cells s), count = count s + 1 }""",
    ],
)
def test_updates_work_in_place_after_one_copy(source):
    xs = XS.copy()
    assert XS.nbytes <= peak(arrlang.compile(source).f, 50, xs) <= XS.nbytes + SLACK
    np.testing.assert_array_equal(xs, XS)


def test_an_update_leaves_an_array_that_is_still_needed():
    function = arrlang.function(
        "\\xs -> let go (a, old) i = (update i 0 a, reverse a) in foldl' go (xs, xs) [0, 1]"
    )
    new, old = function([1, 2, 3])
    assert (list(new), list(old)) == ([0, 0, 3], [3, 2, 0])


def test_walking_down_a_list_moves_no_data():
    function = arrlang.compile("f s [] = s\nf s (x : xs) = f (s + x) xs").f
    assert function(0, XS) == XS.sum()
    assert peak_bytes() == 0


@full
def test_rows_are_scratch():
    function, m = arrlang.function("map (sum . sort)"), XS.reshape(100, 100)
    report = function.report(m).to_dict()
    assert report["temp_bytes"] == 0 and m[0].nbytes <= report["scratch_bytes"] <= 5 * m[0].nbytes
    assert peak(function, m) <= arrlang.get_threads() * (report["scratch_bytes"] + SLACK)


@pytest.mark.parametrize("size", [2**45, 2**62])
@pytest.mark.parametrize("text", ["sum (sort (iota n))", "iota n", "zeros [n, n] :: [[Int]]"])
def test_memory_that_cannot_be_had_is_an_error(text, size):
    function = arrlang.function(f"\\n -> {text}")
    with pytest.raises(arrlang.RunError, match="OutOfMemory"):
        function(size)
    assert np.size(function(1)) == 1
