"""A loop runs before a branch only if nobody can tell, and products then keep their tiles."""

import numpy as np
import pytest
from compiler.answers import applied, whole
from sampling import sampled

import arrlang


def _clipped(p):
    return np.where(p.max(axis=1, keepdims=True) > 9, p - 9, p)


UNDER_TESTS = [
    (
        "zipWith (zipWith (\\m x -> if m > 0 then x else if m < -1 then -x else 0)) a p",
        lambda a, p: np.where(a > 0, p, np.where(a < -1, -p, 0)),
    ),
    (
        "map (\\r -> if maximum r > 9 then map (subtract 9) r else r) p `matmul` a",
        lambda a, p: _clipped(p) @ a,
    ),
    (
        "imap (\\i -> imap (\\j x -> if i > j then x else if i == j then 2 * x else 0)) p",
        lambda a, p: np.tril(p) + np.diag(np.diag(p)),
    ),
    (
        "map (\\r -> let s = sum r in map (\\x -> if x > 0 then x + s else 0) r) p `matmul` a",
        lambda a, p: np.where(p > 0, p + p.sum(axis=1, keepdims=True), 0) @ a,
    ),
    (
        "zipWith (\\m r -> if sum m > 0 then maximum r + sum r else 0) a p",
        lambda a, p: np.where(a.sum(axis=1) > 0, p.max(axis=1) + p.sum(axis=1), 0),
    ),
]


@pytest.mark.parametrize(("text", "peer"), sampled(UNDER_TESTS, 2))
def test_a_product_that_is_read_under_a_test_is_tiled(text, peer):
    function = arrlang.function(f"\\a b -> let p = matmul a b in {text}")
    a, b = whole(37, 37), whole(37, 37)
    np.testing.assert_array_equal(function(a, b), peer(a, a @ b))
    assert "tiling" in applied(function, a, b)
    assert "force" not in function.ir("tensor", a, b)


@pytest.mark.parametrize(
    "text",
    [
        "[[if head x > head y then dot x y else 0 | y <- b] | x <- a]",
        "[if head x > 0 then sum [dot x y ^ 2 | y <- b] else 0 | x <- a]",
    ],
)
def test_a_product_that_is_written_under_a_test_stays_there(text):
    function = arrlang.function(f"\\a b -> {text}")
    assert "eager-loops" not in applied(function, whole(20, 20), whole(20, 20))


def test_a_loop_that_would_fail_stays_lazy():
    scaled = "let s = sum (gather ks r) in map (\\x -> if x > 9 then x * s else x) r"
    function, a = arrlang.function(f"\\ks -> map (\\r -> {scaled})"), whole(20, 20)
    np.testing.assert_array_equal(function(np.full(20, 10**12), a), a)


def test_a_product_of_unfit_shapes_fails_only_where_it_is_needed():
    function = arrlang.function(
        "\\a b -> let p = [[dot x y | y <- b] | x <- a] in "
        "zipWith (zipWith (\\m x -> if m > 9 then x else m)) a p"
    )
    a = whole(20, 20)
    np.testing.assert_array_equal(function(a, whole(20, 21)), a)
    with pytest.raises(arrlang.ArrError, match="ShapeMismatch"):
        function(a + 20, whole(20, 21))


def test_two_products_in_one_element_each_have_their_tiles():
    function = arrlang.function("\\x g y h -> matmul (transpose x) g + matmul (transpose y) h")
    for depth in 0, 5, 3000:
        x, g, y, h = whole(depth, 41), whole(depth, 19), whole(depth + 1, 41), whole(depth + 1, 19)
        np.testing.assert_array_equal(function(x, g, y, h), x.T @ g + y.T @ h)
    assert "row-distribution" in applied(function, x, g, y, h)


IN_ORDER = [
    ("scanl1 (+) (matmul (map (map (^ 3)) a) b)", lambda a, b: np.cumsum(a**3 @ b, axis=0)),
    (
        "map sum (filter ((> 0) . head) (matmul a b))",
        lambda a, b: (a @ b)[a @ b[:, 0] > 0].sum(axis=1),
    ),
    ("sum (matmul (map (map abs) (matmul a b)) b)", lambda a, b: (abs(a @ b) @ b).sum(axis=0)),
    ("matmul (scanl1 (+) a) b", lambda a, b: np.cumsum(a, axis=0) @ b),
    ("matmul (head b : a) b", lambda a, b: np.vstack([b[:1], a]) @ b),
    (
        "map maximum (matmul (filter ((> 0) . sum) a) b)",
        lambda a, b: (a[a.sum(axis=1) > 0] @ b).max(axis=1),
    ),
]


@pytest.mark.parametrize(("text", "peer"), sampled(IN_ORDER, 3))
def test_a_product_is_tiled_beside_a_loop_that_keeps_its_order(text, peer):
    function, b = arrlang.function(f"\\a b -> {text}"), whole(20, 20)
    for a in whole(300_000, 20), whole(1, 20), whole(385, 20):
        np.testing.assert_array_equal(function(a, b), peer(a, b))
    assert "tiling" in applied(function, a, b)
