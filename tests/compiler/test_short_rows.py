"""Code that knows the sizes of short rows and small matrices, and the calls that must get it."""

from itertools import accumulate, product

import numpy as np
import pytest
from sampling import sampled

import arrlang
from arrlang.backend.entry.arrays import known_sizes
from arrlang.driver.calls.caller import Caller

RNG = np.random.default_rng(0)

BATCHES = {
    "map transpose a": lambda a, b: a.mT,
    "map (\\m -> m + transpose m) a": lambda a, b: a + a.mT,
    "map (\\m -> matmul b (matmul m (transpose b))) a": lambda a, b: b @ a @ b.T,
    "map (\\m -> matvec m (head b)) a": lambda a, b: a @ b[0],
    "scanl (\\s m -> m - s) b a": lambda a, b: [*accumulate(a, lambda s, m: m - s, initial=b)],
}


def whole(*shape):
    return RNG.integers(-4, 5, shape).astype(float)


@pytest.mark.parametrize(("text", "n"), sampled(product(BATCHES, [3, 1, 2, 4, 7, 16, 17]), 4))
def test_a_batch_of_small_matrices(text, n):
    a, b = whole(1030, n, n), whole(n, n)
    np.testing.assert_array_equal(arrlang.function(rf"\a b -> {text}")(a, b), BATCHES[text](a, b))


@pytest.mark.parametrize("width", sampled([3, 2, 4, 9], 3))
def test_short_rows_in_any_layout(width):
    function, wide = arrlang.function(r"map (\r -> r - maximum r)"), whole(700, width + 2)
    for rows in wide[:, :width], wide[:, :1:-1], np.asfortranarray(wide[:, :width]):
        assert f", {width}]" in function.ir("tensor", rows).splitlines()[0]
        np.testing.assert_array_equal(function(rows), rows - rows.max(1, keepdims=True))


def test_the_code_knows_a_small_array_only_beside_a_large_one():
    function = arrlang.function("matmul")

    def head(*shapes):
        return function.ir("tensor", *(whole(*shape) for shape in shapes)).splitlines()[0]

    assert "3]" in head((400, 3), (3, 2)) and "[3, 2]" in head((400, 3), (3, 2))
    assert "[9, 9]" in head((400, 9), (9, 9))
    assert "9]" not in head((400, 3), (3, 9))
    assert "3]" not in head((40, 3), (3, 3))
    assert "[3, 3]" in head((3, 3), (3, 400))


def test_the_entry_takes_a_call_only_to_the_code_for_its_shapes(monkeypatch):
    function = arrlang.function(r"\a b -> (map length a, length b, map length b)")
    shapes = [(400, 3), (40, 3), (400, 9), (400, 17), (9, 9), (3, 3), (2, 3), (3, 0), (40, 17)]
    calls = [*product(shapes[3::-1], shapes[3:])]
    slow, in_python = [], Caller._call
    monkeypatch.setattr(Caller, "_call", lambda *given: slow.append(1) or in_python(*given))
    for _ in range(2):
        slow.clear()
        for a, b in calls:
            widths, height, others = function(np.zeros(a), np.zeros(b))
            assert (widths.tolist(), height) == ([a[1]] * a[0], b[0])
            assert others.tolist() == [b[1]] * b[0]
    kinds = {tuple(known_sizes([np.zeros(a), np.zeros(b)])) for a, b in calls}
    assert not slow and len(function._executables) == len(kinds)


@pytest.mark.parametrize("width", [5, 10])
def test_rows_with_scratch_run_side_by_side_and_are_summed_in_registers(width):
    function = arrlang.function(
        r"\m -> let p = map NN.softmax m in (p, sum (map NN.softmax (2 * m)))"
    )
    m = np.random.default_rng(1).normal(size=(1001, width))
    shares = [np.exp(x) / np.exp(x).sum(axis=1, keepdims=True) for x in (m, 2 * m)]
    rows, total = function(m)
    np.testing.assert_allclose(rows, shares[0])
    np.testing.assert_allclose(total, shares[1].sum(axis=0))
    assert "each column is reduced by itself" in str(function.report(m))


def test_the_length_of_a_short_vector_is_known_beside_a_long_one():
    short, long = np.zeros(8), np.zeros(2000)
    assert known_sizes([short, long]) == [(8,), ()]
    assert known_sizes([short, long[:100]]) == known_sizes([np.zeros(9), long]) == [(), ()]
