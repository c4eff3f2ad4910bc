"""A gradient costs as much as its function, by order. The tests count, and need no clock."""

import numpy as np
import pytest
from compiler.counting import counts
from sampling import sampled

import arrlang
from arrlang.backend.entry.process import peak_bytes
from arrlang.core_ir.autodiff import checkpoints

LINEAR = [
    "foldl' (\\s i -> sin s * xs ! i) 1 is",
    "sum [xs ! (i * i `mod` length xs) ^ 2 | i <- is]",
    "last (foldl' (\\a i -> update i (sin (a ! (i - 1)) * a ! i) a) xs is)",
    "sum (foldl' (\\a i -> foldl' (\\b j -> update j (b ! j * b ! i) b) a [0, i]) xs is)",
    "sum (foldl' (\\a i -> if a ! i > 0.5 then update 0 (a ! 0 * a ! i) a else a) xs is)",
    "sum (foldl' (\\a i -> updateSlice i (i + 2) 1 (sin (take 2 (drop (i + 1) a))) a) xs is)",
    "sum (foldl' (\\ys x -> ys ++ [sin (last ys * x)]) [1] xs)",
    "sum (foldl' (\\ys x -> x * head ys : ys) [1] xs)",
    "let { go s (x : r) | x < 5 = go (sin s * x) r; go s _ = s } in go 1 xs",
    "let { go [] = []; go ys = sum (take 3 ys) ^ 2 : go (drop 3 ys) } in sum (go xs)",
    "fst (foldl' (\\(s, r) _ -> (sin s * head r, tail r)) (1, xs) xs)",
    "sum (map (sin . sum) (windows (length xs - 1) xs))",
    "sum [ys ! i * ys ! (i + 1) | i <- is, let ys = map (* xs ! i) xs]",
    "sum [sum (take 3 (map sin (drop i xs))) * map (* xs ! i) (reverse xs) ! i | i <- is]",
]


@pytest.mark.parametrize("body", sampled(LINEAR, 2))
def test_reads_and_updates_of_single_elements_stay_linear(body):
    gradient = arrlang.compile(
        f"import Diff\ng xs = {body}\n  where is = [1 .. length xs - 4]\n"
        "f :: [Double] -> [Double]\nf = grad g"
    ).f
    small, large = (counts(gradient, np.linspace(0.1, 1, n)) for n in (200, 800))
    assert large.iterations < 5 * small.iterations
    assert large.stored_bytes < 5 * small.stored_bytes


def test_a_long_loop_keeps_few_of_its_states(monkeypatch):
    monkeypatch.setattr(checkpoints, "SEGMENT_BYTES", 1)
    source = "import Diff\nf n xs = grad (sum . iterateN n (map (\\x -> x - x * x / 1000))) xs"
    xs, steps = np.linspace(0, 1, 10_000), 903
    found = arrlang.compile(source).f(steps, xs)
    assert peak_bytes() < 80 * xs.nbytes
    slope = np.ones_like(xs)
    for _ in range(steps):
        slope, xs = slope * (1 - xs / 500), xs - xs * xs / 1000
    np.testing.assert_allclose(found, slope, rtol=1e-12)


def test_a_chain_of_branches_has_no_check_for_each_of_its_paths():
    def nodes(steps):
        function = arrlang.compile(
            f"import Diff\nf xs = grad (sum{' . step' * steps}) xs\n"
            "step s = if head s > 0.5 then tail s else reverse s"
        ).f
        return function.ir("core", np.ones(20)).count("\n")

    assert nodes(12) < 6 * nodes(6)


def test_a_rows_own_work_is_not_repeated_for_each_weight():
    gradient = arrlang.compile(
        "import Diff\nf xs = grad (\\w -> sum (map (\\x -> log1p (exp (dot w x))) xs)) (head xs)"
    ).f
    small, large = (counts(gradient, np.ones((20, n)) / n) for n in (10, 40))
    assert large.iterations < 5 * small.iterations


def test_rows_that_were_looked_up_are_added_whole():
    source = "import Diff\nf ks = grad (\\m -> sum [dot (m ! k) (m ! k) | k <- ks])"
    gradient, m = arrlang.compile(source).f, np.arange(15.0).reshape(3, 5)
    np.testing.assert_array_equal(gradient([2, 0, 2], m), 2 * m * [[1], [0], [2]])
    assert "quot" not in gradient.ir("core", [2, 0, 2], m)


def test_reads_at_the_numbers_of_a_range_scatter_nothing():
    source = (
        "import Diff\nf xs = grad (\\x -> sum [x ! i * x ! (i - 1) | i <- [1 .. length x - 1]]) xs"
    )
    gradient, xs = arrlang.compile(source).f, np.array([1.0, 2, 4, 8])
    assert gradient(xs).tolist() == [2, 5, 10, 4]
    assert "histogram" not in gradient.ir("core", xs)


@pytest.mark.parametrize(
    "energy",
    [
        "sum [pull (x ! i) (x ! j) | i <- iota n, j <- iota i]",
        "sum [pull (x ! i) (x ! j) | i <- [0 .. n - 1], j <- [i + 1 .. n - 1]]",
        "sum [pull a b | (i, a) <- zip [0 ..] x, (j, b) <- zip [0 ..] x, i < j]",
        "sum (imap (\\i a -> sum (map (pull a) (take i x))) x)",
    ],
)
def test_a_sum_over_pairs_stores_no_list_of_them(energy):
    gradient = arrlang.compile(
        f"import Diff\npull a b = exp (a * b)\ng x = {energy} where n = length x\n"
        "f :: [Double] -> [Double]\nf = grad g"
    ).f
    for n in 0, 1, 2, 700:
        x = np.linspace(-1, 1, n)
        slopes = np.exp(np.outer(x, x)) * x * (1 - np.eye(n))
        np.testing.assert_allclose(gradient(x), slopes.sum(axis=1), atol=1e-10)
    assert peak_bytes() < 20 * x.nbytes


def test_the_states_of_a_recurrence_make_one_rectangle_unless_their_shape_changes():
    gradient = arrlang.compile(
        "import Diff\nf h n = grad (\\w -> sum (iterateN n (\\v -> map (* sum v) w) h))"
    ).f
    w = np.array([1.0, 2, 3])
    assert "SizesFit" in gradient.ir("core", w, 3, w)
    for h in w, np.ones(5):
        assert gradient(h, 3, w).tolist() == [3 * h.sum() * w.sum() ** 2] * 3


def test_a_map_of_products_that_its_own_adjoint_needs_is_not_copied():
    source = """
import Diff
import NN
f qs w = grad (\\x -> sum (sin (flatten (tanh (matmul (sum (map (attend x) qs)) w)))))
attend x q = matmul (map (\\row -> softmax (map (dot row) x)) q) x
"""
    square = np.ones((4, 4))
    core = arrlang.compile(source).f.ir("core", np.ones((2, 3, 4)), square, square)
    assert core.count("expDouble") == 2  # once on the way there, and once on the way back


def test_the_pairs_of_tails_are_not_copied():
    energy = "sum [exp (a * b) | (a : bs) <- tails x, b <- bs]"
    gradient = arrlang.compile(f"import Diff\nf xs = grad (\\x -> {energy}) xs").f
    x = np.linspace(-1, 1, 700)
    slopes = np.exp(np.outer(x, x)) * x * (1 - np.eye(len(x)))
    np.testing.assert_allclose(gradient(x), slopes.sum(axis=1), atol=1e-10)
    assert peak_bytes() < 20 * x.nbytes


def test_the_coordinates_of_a_point_that_was_looked_up_are_added_together():
    energy = "sum [norm (w ! a - w ! b) | (a, b) <- zip as bs]"
    gradient = arrlang.compile(f"import Diff\nf as bs = grad (\\w -> {energy})").f
    rng = np.random.default_rng(0)
    w, (a, b) = rng.normal(size=(400, 3)), rng.integers(0, 200, (2, 900)) * 2 + [[0], [1]]
    pulls, expected = (w[a] - w[b]) / np.linalg.norm(w[a] - w[b], axis=1)[:, None], np.zeros_like(w)
    np.add.at(expected, a, pulls)
    np.add.at(expected, b, -pulls)
    np.testing.assert_allclose(gradient(a, b, w), expected, atol=1e-12)
    assert len(gradient.report(a, b, w).to_dict()["kernels"]) <= 5


def test_a_loop_that_walks_two_lists_has_linear_work_and_the_right_slopes():
    gradient = arrlang.compile(
        "import Diff\nf :: [Double] -> [Double]\nf = grad (\\xs -> sum (go xs (reverse xs)))\n"
        "go (a : r) (b : s) = if a < b then a * a : go r (b : s) else 3 * b : go (a : r) s\n"
        "go _ _ = []"
    ).f
    assert gradient([1.0, 5, 2]).tolist() == [5, 3, 3]
    small, large = (counts(gradient, np.linspace(0.1, 1, n)) for n in (200, 800))
    assert large.iterations < 5 * small.iterations


def test_the_work_of_a_column_is_not_repeated_for_each_row():
    changes = r"sum . map (\c -> sum (zipWith (\a b -> (a - b) ^ 2) (tail c) (init c))) . transpose"
    gradient = arrlang.compile(
        f"import Diff\nf :: [[Double]] -> [[Double]]\nf = grad ({changes})"
    ).f
    assert gradient([[1.0], [4], [5]]).tolist() == [[-6], [4], [2]]
    small, large = (counts(gradient, np.ones((n, 20))) for n in (20, 80))
    assert large.iterations < 5 * small.iterations
