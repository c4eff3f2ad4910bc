"""Fusion beyond the laws: values, kernel counts and intermediate bytes."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import arrlang

RNG = np.random.default_rng(1)
X, M, IS = RNG.random(600), RNG.random((40, 30)), RNG.integers(0, 600, 50)
E = np.exp(X)


def softmax(m):
    return np.exp(m) / np.exp(m).sum(1, keepdims=True)


def report(function, *arguments):
    return function.report(*arguments).to_dict()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("reverse (take 9 (drop 3 (map exp x)))", E[3:12][::-1]),
        ("sum (slice 1 99 2 (map exp x))", E[1:99:2].sum()),
        ("map sum (transpose (map (map exp) m))", np.exp(M).sum(0)),
        ("sum (flatten (map (map exp) m))", np.exp(M).sum()),
        ("map sum (chunksOf 20 (map exp x))", E.reshape(-1, 20).sum(1)),
        ("sum (map exp x ++ map sqrt x)", E.sum() + np.sqrt(X).sum()),
        ("map sum (windows 3 (map (* 2) x))", sliding_window_view(2 * X, 3).sum(1)),
        (
            "map (map (sum . map sum)) (windows2d (3, 3) m)",
            sliding_window_view(M, (3, 3)).sum((2, 3)),
        ),
        ("sum (map sqrt (filter (> 2) (map exp x)))", np.sqrt(E[E > 2]).sum()),
        ("mean (filter (> 0.5) x)", X[X > 0.5].mean()),
        ("length (filter (> 0.5) x)", (X > 0.5).sum()),
        ("sum [a * b | a <- x, a > 0.5, b <- x]", X[X > 0.5].sum() * X.sum()),
        ("maximum (concatMap (map exp) m)", np.exp(M).max()),
        ("map sqrt (cumsum (map exp x))", np.sqrt(E.cumsum())),
        ("sum (cumsum x)", X.cumsum().sum()),
        ("sum (map exp (gather is x))", E[IS].sum()),
        ("gather is (map (+ 1) x)", X[IS] + 1),
        ("(sum x, maximum x)", (X.sum(), X.max())),
        ("let e = map exp x in (sum e, minimum e)", (E.sum(), E.min())),
        ("let e = map exp x in (e, sum e)", (E, E.sum())),
        ("map softmax m", softmax(M)),
        ("sum (map (\\a -> sum (map (\\b -> abs (a - b)) x)) x)", np.abs(X[:, None] - X).sum()),
        ("sum (map sum (outer x x))", X.sum() ** 2),
        ("map (map (max 0)) (matmul m (transpose m))", M @ M.T),
        ("pad 1 1 0 m", np.pad(M, [(1, 1), (0, 0)])),
        ("zeros [length x, 3] :: [[Double]]", np.zeros((600, 3))),
        ("sum (if head x > 2 then map exp x else map sqrt x)", np.sqrt(X).sum()),
    ],
)
def test_it_is_one_kernel_with_no_intermediate_array(body, expected):
    function = arrlang.compile(f"import NN\nf x m is = {body}").f
    got = function(X, M, IS)
    for part, wanted in zip(
        *[v if isinstance(v, tuple) else [v] for v in (got, expected)], strict=True
    ):
        np.testing.assert_allclose(part, wanted)
    found = report(function, X, M, IS)
    assert (len(found["kernels"]), found["temp_bytes"]) == (1, 0)


@pytest.mark.parametrize(
    "body",
    [
        "map sum (windows 5 (map exp x))",
        "gather (map (`mod` 7) (iota 5000)) (map exp x)",
        "let e = map exp x in map (\\a -> sum (map (* a) e)) x",
        "let e = map exp x in zipWith (+) e (reverse e)",
    ],
)
def test_costly_work_is_stored_and_not_repeated(body):
    found = report(arrlang.function(f"\\x -> {body}"), X)
    assert sum(kernel["op_counts"].get("expDouble", 0) for kernel in found["kernels"]) == X.size
    assert found["temp_bytes"] == X.nbytes
    assert "MultipleUses" in [decision["reason"] for decision in found["decisions"]]


def test_what_a_loop_does_not_change_is_computed_once():
    found = report(arrlang.function("\\x -> map (\\a -> a - sum (map exp x)) x"), X)
    assert sum(kernel["op_counts"].get("expDouble", 0) for kernel in found["kernels"]) == X.size


def test_a_scatter_takes_its_indices_and_values_as_they_are_made():
    function = arrlang.function(
        "\\x -> scatterWith (+) (replicate 4 0) (map (\\a -> truncate (4 * a)) x) (map exp x)"
    )
    np.testing.assert_allclose(function(X), np.bincount((4 * X).astype(int), E))
    assert report(function, X)["temp_bytes"] <= 4 * 8


def test_a_convolution_block_is_one_kernel():
    function = arrlang.compile("""
        import NN
        f w s x = relu (batchNorm2d 0 s s s s (conv2d conv2dDefaults w x))
    """).f
    w, s, x = RNG.normal(size=(5, 3, 3, 3)), RNG.random(5) + 0.5, RNG.normal(size=(2, 3, 9, 20))
    conv = np.einsum("ncyxij,ocij->noyx", sliding_window_view(x, (3, 3), (2, 3)), w)
    each = s[:, None, None]
    expected = np.maximum(0, (conv - each) / np.sqrt(each) * each + each)
    np.testing.assert_allclose(function(w, s, x), expected, atol=1e-12)
    found = report(function, w, s, x)
    assert (len(found["kernels"]), found["temp_bytes"]) == (1, 0)


def test_fusion_changes_no_bit_of_elementwise_results():
    x = RNG.normal(size=1003).astype("float32")
    function = arrlang.function("\\x -> map (\\y -> y * y + y / 3) (map (\\a -> a * 1.1 - 0.7) x)")
    y = x * np.float32(1.1) - np.float32(0.7)
    np.testing.assert_array_equal(function(x), y * y + y / np.float32(3))


@pytest.mark.parametrize(
    "step",
    [
        "zipWith (+) a a",
        "zipWith (+) (map (* 3) a) (map (* 5) a)",
        "zipWith (+) a (reverse a)",
        "if sum a > 0 then map (+ 1) a else map (* 2) a",
    ],
)
def test_a_chain_that_uses_each_step_twice_stays_linear(step):
    def size(steps):
        source = f"step a = {step}\nf = {' . '.join(['step'] * steps)}"
        return len(arrlang.compile(source).f.ir("tensor", X))

    assert size(30) < 3 * size(15)


@pytest.mark.parametrize(
    "total",
    [
        "sum (map (sum . map (sum . map (sum . map (^ 2)))) y)",
        "sum (flatten y ^ 2)",
        "sum [sum (map (sum . flatten) image) | image <- map (^ 2) y]",
        "sum [sum (flatten channel ^ 2) | channel <- transpose y]",
    ],
)
def test_a_convolution_is_stored_for_a_reduction_so_that_it_has_tiles(total):
    function = arrlang.compile(f"import NN\nf w x = let y = conv2d conv2dDefaults w x in {total}").f
    w, x = RNG.normal(size=(5, 3, 3, 3)), RNG.normal(size=(2, 3, 9, 20))
    conv = np.einsum("ncyxij,ocij->noyx", sliding_window_view(x, (3, 3), (2, 3)), w)
    assert function(w, x) == pytest.approx((conv**2).sum())
    assert report(function, w, x)["temp_bytes"] >= conv[0].nbytes


def test_one_pixel_of_each_image_does_not_store_the_convolution():
    source = "import NN\nf w x = sum [image !! 0 !! 0 !! 0 | image <- conv2d conv2dDefaults w x]"
    w, x = RNG.normal(size=(5, 3, 3, 3)), RNG.normal(size=(2, 3, 9, 20))
    function = arrlang.compile(source).f
    assert function(w, x) == pytest.approx((w[0] * x[:, :, :3, :3]).sum())
    assert report(function, w, x)["temp_bytes"] == 0


def test_a_convolution_is_made_in_the_order_of_axes_that_is_asked_for():
    source = "import NN\nf w x = permute [0, 2, 3, 1] (conv2d conv2dDefaults w x)"
    w, x = RNG.normal(size=(5, 3, 3, 3)), RNG.normal(size=(2, 3, 9, 20))
    function = arrlang.compile(source).f
    conv = np.einsum("ncyxij,ocij->nyxo", sliding_window_view(x, (3, 3), (2, 3)), w)
    np.testing.assert_allclose(function(w, x), conv, atol=1e-12)
    assert report(function, w, x)["temp_bytes"] == 0
