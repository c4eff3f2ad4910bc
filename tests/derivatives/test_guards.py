"""The way back computes nothing that the function's own tests kept it from, and loses no error.

The interpreter checks every load, where native code would read past an array in silence.
"""

import numpy as np
import pytest

import arrlang
from arrlang.core_ir.interpreter import interpret
from arrlang.driver.machine_code import compilation_of
from arrlang.lang.stack import deep

ROW = np.array([[1.0, 2, 3]])
# The function of `m`, a matrix of one row; and its gradient. `is` is [0], and `k` is 7.
PROGRAMS = {
    "a number that a recursion takes from around it, and never uses": (
        "let { v = sin (m ! 0 ! k); go ys = case ys of { [] -> 1; y : rest -> "
        "if y > 9 then 0 else (if y > 5 then v else y) * go rest } } in go (m ! 0)",
        [[6, 3, 2]],
    ),
    "an array that a test inside two sums never reads": (
        "let { a = m ! 0; ys = map (* (a ! k)) a } in "
        "sum [sum [if k < length a then sin (y * x) else x | y <- ys] | x <- a]",
        [[3, 3, 3]],
    ),
    "a read under a test of a fold's state": (
        "snd (foldl' (\\(a, _) i -> let b = update i (if a ! i ! i < 0 then m ! 0 else -m ! 0) a "
        "in (b, foldl' (\\u j -> if k > 0 && j + k `mod` length b > k then u - a ! (k, k) else u) "
        "(m ! 0 ! 1) is)) (m, 0) is)",
        [[0, 1, 0]],
    ),
    "an inner fold, at the first row of a scan": (
        "total (last (scanl (\\a i -> a // [(i `mod` k, foldl' (\\_ _ -> 2 * m ! 0) "
        "(a ! (i `mod` k)) [0 .. i `mod` 4])]) m is))",
        [[2, 2, 2]],
    ),
}


def _assert_gives(expected, source, *arguments):
    """With and without the assumption that sizes fit."""
    call = arrlang.compile(f"import Diff\n{source}").f.prepare(*arguments)
    for request in call.request, call.without(call.request.assumes).request:
        try:
            found = deep(interpret, compilation_of(request).core, call.flattened)
        except arrlang.RunError as error:
            if error.code in {assumption.name for assumption in request.assumes}:
                continue
            raise
        np.testing.assert_array_equal(found[0], expected)


@pytest.mark.parametrize("name", PROGRAMS)
def test_what_was_guarded_stays_guarded(name):
    body, expected = PROGRAMS[name]
    source = (
        f"total = sum . map sum\ng is k m = {body}\n"
        "f :: [Int] -> Int -> [[Double]] -> [[Double]]\nf is k = grad (g is k)"
    )
    _assert_gives(expected, source, [0], 7, ROW)


def test_a_guard_that_needs_an_adjoint_keeps_its_other_parts():
    source = """
g a is m js d k = scanl step a is
  where step s i = let { j = i `mod` d; row = s ! j } in
          if m ! (i, k) < 1 then s else s // [(j, map (+ 0.5) (gather js row))]
f :: Tensor [n, n, 8] Double -> Tensor [n] Int -> Tensor [n, 8] Double -> Tensor [n] Int -> Int
  -> Int -> [[[Double]]]
f x is m js d k = snd (vjp (\\a -> g a is m js d k) x [x, x])
"""
    x = np.ones((1, 1, 8))
    _assert_gives(2 * x, source, x, [0], x[0], [0], 10, 3)


def test_a_stored_index_is_not_checked_where_nothing_read_it():
    source = """
step js k skips other a i = scatter c [k - 9, 0] (replicate 2 (foldl' add 1 js))
  where
    b = if a ! (i `mod` length a) > 0 then update i (a ! 0 - 1) a else other
    c = update (i `mod` length b) (b ! 0 + 1) b
    add s j = if not (k < j || skips) then s + b ! k else s
f :: [Int] -> Int -> Bool -> [Double] -> ([Double], [Double])
f is k skips xs = snd (vjp (\\(a, other) -> foldl' (step is k skips other) a is) (xs, xs) xs)
"""
    _assert_gives([0, 2, 3], source, [0], 9, True, ROW[0])


def test_a_second_derivative_of_a_recursion_ends():
    source = """
g n ys = sum [go n y | y <- ys]
  where go k y = if k <= 0 then y * y else go (k - 1) (y - sum ys) - y
f :: Int -> [[Double]] -> [[Double]]
f n = grad (sum . flatten . grad (g n . map maximum))
"""
    _assert_gives([[0, 0, 8]], source, 3, ROW)


def test_a_sum_over_steps_starts_without_their_checks():
    source = """
times :: [Double] -> [Double] -> [Double]
times a b = a * b * 2
f :: [[Double]] -> [Double] -> [Double] -> [Double] -> ([Double], [Double], [Double], [[Double]])
f m a b c = snd (vjp (\\(u, v, w, rows) -> foldl' (\\s r -> times w (times v (r * s))) u rows)
                     (a, b, c, m) a)
"""
    _assert_gives(4 * ROW[0] ** 4, source, ROW, *[ROW[0]] * 3)


def test_an_error_in_a_row_without_elements_is_kept():
    function = arrlang.compile(
        "import Diff\ng is row = foldl' (\\a i -> a // [(i, fill row)])\n"
        "  where fill r = foldl' (\\v j -> v // [(j `mod` length v, 1)]) r is\n"
        "f :: [Int] -> [Double] -> [[Double]] -> [[Double]]\n"
        "f is row m = snd (jvp (\\r -> g is r m is) row row)"
    ).f
    with pytest.raises(arrlang.RunError):
        function([0], np.zeros(0), np.zeros((1, 0)))


def test_a_row_taken_in_advance_is_not_copied_past_its_guard():
    source = """import Diff
g k v m = map (sum . map sin) (if 0 <= k && k < length m then update k row m else m)
  where row = if length m > 0 then last m else v
f :: Int -> [Double] -> [[Double]] -> [[Double]]
f k v m = snd (vjp (g k v) m v)
"""
    m = np.ones((2, 2))
    np.testing.assert_allclose(arrlang.compile(source).f(2**40, m[0], m), np.cos(m))
