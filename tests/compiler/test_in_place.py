"""Loops that change a little of an array at each step copy no more than that."""

import numpy as np
import pytest
from compiler.counting import assert_as_interpreted, counts

import arrlang

STEPS = 300
RNG = np.random.default_rng(16)

# A step from `m`, which has three long rows, and an index `i` into a row.
ON_LONG_ROWS = [
    "update 0 (m ! 0 // [(i, 1)]) m",
    "update 1 (update 0 i (update i 1 (m ! 1))) m",
    "let k = i `mod` 3 in update k (scatterWith (+) (m ! k) [i, 0, 1, 2, 3] [1 .. 5]) m",
    "let r = m ! 2 in update 2 (if r ! i > 4 then r else update i (r ! 0 + 1) r) m",
    "update 0 (foldl' (\\r j -> update j (r ! j + r ! i) r) (m ! 0) [i, 0, 1]) m",
    "update (1, i) (m ! (0, i) + m ! (1, 0)) m",
    "m // [((0, i), m ! (2, 1)), ((2, 1), m ! (0, i))]",
    "updateSlice (1, i) (3, i + 2) (1, 1) (slice (0, i) (2, i + 2) (1, 1) m + 1) m",
]

# A step from the vector `a`.
ON_A_VECTOR = [
    "let old = a ! i; b = update i 0 a in if b ! 3 > 3 then update (i `div` 2) old b else b",
    "foldl' (\\b j -> if b ! j < 3 then update j (a ! i + 1) b else b) a [i `div` 2, i `div` 3]",
    "scatter a [i .. i + 7] (take 8 (drop (i + 1) a))",
    "let b = update i 0 a in if b ! 1 > 2 then update 1 (sum (take 3 a)) b else b",
    "imap (\\j x -> if j == i then x + a ! 0 else x) a",
    "updateSlice i (i + 4) 1 (reverse (slice i (i + 4) 1 a)) a",
    "a ++ [last a + i]",
    "if odd i then tail a else i : a",
    "tail a ++ [j | j <- [i, i + 1, i + 2], even j]",
    "if even i then i : a else if i < 5 then init a else a ++ [i]",
    "foldl' (flip (:)) (drop 1 a) [i, i + 1]",
    "dropWhile (< 1) (i : a)",
    "case a of { x : rest -> if x > 4 then x : rest else rest ++ [x + 1] }",
]

# A step from `m`, which has many short rows.
ON_MANY_ROWS = [
    "update 0 (m ! i) (update i (m ! 0) m)",
    "imap (\\j r -> if j == i then m ! 0 else if j == 0 then m ! i else r) m",
    "update i (zipWith (-) (m ! i) (m ! 0)) m",
    "update i (if m ! i ! 0 > 4 then m ! 0 else [1, 2, 3]) m",
    "m ++ [m ! i + 1]",
]


def folding(step, name):
    return arrlang.function(f"foldl' (\\{name} i -> {step})")


def assert_no_copy_in_a_step(function, shape):
    """A few copies of the whole may be made on the way in and out, but not one for each step."""
    indices = RNG.integers(0, 10, STEPS)
    assert_as_interpreted(function, RNG.integers(0, 9, shape(30)), indices[:25])
    small, large = (RNG.integers(0, 9, shape(n)) for n in (500, 5000))
    growth = counts(function, large, indices).stored_bytes
    growth -= counts(function, small, indices).stored_bytes
    assert growth <= 6 * (large.nbytes - small.nbytes)


@pytest.mark.parametrize("step", ON_LONG_ROWS)
def test_a_row_is_changed_where_it_lies(step):
    assert_no_copy_in_a_step(folding(step, "m"), lambda n: (3, n))


@pytest.mark.parametrize("step", ON_A_VECTOR)
def test_a_vector_is_changed_in_place(step):
    assert_no_copy_in_a_step(folding(step, "a"), lambda n: n)


@pytest.mark.parametrize("step", ON_MANY_ROWS)
def test_rows_are_replaced_in_place(step):
    assert_no_copy_in_a_step(folding(step, "m"), lambda n: (n, 3))


@pytest.mark.parametrize(
    "source",
    [
        "\\m -> mapAccumL (\\m i -> (update i (m ! i + 1) m, m ! i)) m",
        "foldl' (\\ps i -> update i (ps ! i // [(1, (i, 0.5))]) ps) . map (map (\\x -> (x, 2.5)))",
        "\\m -> foldl' (\\(a, b) i -> (update i (b ! 0) a,"
        " if a ! i ! 0 > 2 then update 0 (a ! 1) b else b)) (m, m)",
    ],
)
def test_states_of_several_arrays_and_outputs_copy_only_rows(source):
    assert_no_copy_in_a_step(arrlang.function(source), lambda n: (n, 3))


@pytest.mark.parametrize(
    "step",
    [
        "imap (\\i r -> if i <= k then r else zipWith (\\x p -> x - r ! k * p) r (m ! k)) m",
        "generate (n, n) (\\(i, j) -> if i > k"
        " then m ! (i, j) - m ! (i, k) * m ! (k, j) else m ! (i, j))",
    ],
)
def test_elimination_writes_only_the_rows_that_change(step):
    source = f"\\a -> let n = length a in foldl' (\\m k -> {step}) a [0 .. n - 1]"
    function, matrix = arrlang.function(source), RNG.integers(-3, 4, (100, 100))
    assert_as_interpreted(function, matrix[:6, :6].copy())
    assert counts(function, matrix).stored_bytes < 0.56 * len(matrix) * matrix.nbytes


COPYING = """
step a i = if sum b > 5 then update 0 (maximum a) b else b
  where b = update i 0 a

run :: [Int] -> [Int]
run xs = foldl' step xs xs
"""


def test_the_report_names_the_read_that_forces_a_copy():
    report = arrlang.compile(COPYING).run.report()
    (copy,) = report.to_dict()["copies"]
    assert (copy["op"], copy["line"]) == ("update", 3)
    assert "`maximum` at line 2" in copy["detail"]
    assert "1 update copying on each round" in str(report)
    assert folding(ON_A_VECTOR[0], "a").report().to_dict()["copies"] == []


def test_the_report_of_an_array_that_grows_is_measured_or_unknown():
    function = arrlang.function(
        "\\n -> sum (foldl' (\\ys i -> if i == 7 then ys else ys ++ [length ys]) [] [0 .. n])"
    )
    assert 400_000 <= function.report(50_000).to_dict()["temp_bytes"] <= 4 * 400_000
    assert function.report().to_dict()["temp_bytes"] == "unknown"


def test_the_report_does_not_multiply_sizes_that_peak_in_different_rounds():
    rounds = "foldl' (\\a w -> flatten (transpose (chunksOf w (map (+ 1) a)))) xs"
    function = arrlang.function(f"\\xs -> {rounds} (takeWhile (< length xs) (iterate (* 2) 1))")
    xs = np.ones(1 << 16)
    report = function.report(xs).to_dict()
    assert xs.nbytes <= report["temp_bytes"] + report["scratch_bytes"] <= 5 * xs.nbytes
