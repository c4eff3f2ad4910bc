"""Sorting and `Stats`, against NumPy. With ARR_TEST_FULL=1 more types are compiled."""

from functools import cache

import numpy as np
import pytest
from gpu import simulator
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from sampling import full

import arrlang

SIZES = 0, 1, 2, 7, 33, 48, 49, 500, 32_768, 70_001  # round each change of method
ODD_ONES = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 5e-324, 1.7e308, -1.7e308, 1.0]


@cache
def arr(definition, device="cpu"):
    return arrlang.compile(f"import Stats\nimport Diff\nrun {definition}", device=device).run


def floats(n, dtype=np.float64):
    r = np.random.default_rng(n)
    normal = r.normal(size=n)
    with np.errstate(all="ignore"):
        made = [
            normal,
            np.sort(normal)[::-1],
            np.round(normal),
            np.ones(n),
            r.choice(ODD_ONES, n),
            np.where(r.random(n) < 0.01, r.choice(ODD_ONES, n), normal),
            normal * 10 ** r.uniform(-300, 300, n),
            1 + r.integers(0, 40, n) * 2.0 ** -r.choice([3, 20, 52], n),  # clusters in clusters
            np.full(n, np.nan),
        ]
        return [np.ascontiguousarray(x, dtype) for x in made]


def integers(n, dtype=np.int64):
    r, info = np.random.default_rng(n), np.iinfo(dtype)
    wide = r.integers(info.min, info.max, n, dtype, endpoint=True)
    ends = r.choice(np.array([info.min, info.max, 0, 1], dtype), n)
    return [wide, wide % 7, ends, wide >> r.integers(0, info.bits, n).astype(dtype)]


def samples(dtype, sizes=SIZES):
    make = floats if np.dtype(dtype).kind == "f" else integers
    return [xs for n in sizes for xs in make(n, dtype)]


def and_in_full(usual, *others):
    return [usual, *(pytest.param(other, marks=full) for other in others)]


@pytest.fixture
def three_threads():
    before = arrlang.get_threads()
    arrlang.set_threads(3)
    yield
    arrlang.set_threads(before)


@pytest.mark.parametrize("dtype", and_in_full("f8", "f4", "f2", "i8", "u8", "i4", "i1", "u2"))
def test_sort_keeps_every_bit_of_elements_that_tie(dtype, three_threads):
    for xs in samples(dtype):
        assert arr("xs = sort xs")(xs).tobytes() == xs[np.argsort(xs, kind="stable")].tobytes()


@pytest.mark.parametrize("dtype", and_in_full("u8", "f8", "f4", "i8", "i2"))
def test_argsort_is_stable(dtype, three_threads):
    for xs in samples(dtype):
        assert_array_equal(arr("xs = argsort xs")(xs), np.argsort(xs, kind="stable"))


def test_other_keys_are_merged(three_threads):
    for n in 0, 1, 5, 4096, 20_001:
        a, b = np.random.default_rng(n).integers(0, 30, (2, n))
        assert_array_equal(arr("a b = argsort (zip a b)")(a, b), np.lexsort((b, a)))


@full
@pytest.mark.parametrize("width", [0, 1, 3, 20, 100, 40_000])
def test_rows_are_sorted(width, three_threads):
    m = np.array(floats(width))
    assert_array_equal(arr("m = map sort m")(m), np.sort(m))


@pytest.mark.parametrize("dtype", and_in_full("f8", "f4"))
def test_quantiles_of_a_batch(dtype):
    run = arr("q m = (map median m, map (quantile q) m)")
    for n in SIZES[1:]:
        m = np.array(floats(n, dtype))
        is_tame = ~(np.abs(m) > np.finfo(dtype).max / 2).any(axis=1)
        for q in np.array([0, 0.013, 0.5, 0.9, 1], dtype):
            medians, quantiles = run(q, m)
            assert_array_equal(medians[is_tame], np.median(m[is_tame], axis=1))
            wanted = np.quantile(m[is_tame].astype("f8"), float(q), axis=1)
            assert_allclose(quantiles[is_tame], wanted, rtol=1e4 * np.finfo(dtype).eps)
        assert_array_equal(quantiles, m.max(axis=1))
    big, half = np.finfo(dtype).max, np.dtype(dtype).type(0.5)
    extremes = np.array([[big, big], [-big, big], [np.inf, np.inf], [-np.inf, 1]], dtype)
    assert_array_equal(run(half, extremes), [[big, 0, np.inf, -np.inf]] * 2)
    assert np.isnan(run(half, np.zeros((1, 0), dtype))).all()
    with pytest.raises(arrlang.RunError, match=r"InvalidArgument.*`quantile`"):
        run(3 * half, extremes)


@pytest.mark.parametrize("dtype", and_in_full("f8", "i4"))
def test_top_k(dtype):
    for xs in samples(dtype, (0, 1, 7, 500, 9000)):
        order = len(xs) - 1 - np.argsort(xs[::-1], kind="stable")[::-1]
        for k in 0, 1, 5, 600, 10**18:
            values, indices = arr("k xs = topK k xs")(k, xs)
            assert_array_equal(indices, order[:k])
            assert_array_equal(values, xs[order[:k]])
    with pytest.raises(arrlang.RunError, match=r"NegativeSize.*`topK`"):
        arr("k xs = topK k xs")(-1, xs)


@pytest.mark.parametrize("dtype", and_in_full("i8", "f8"))
def test_groups_are_combined_in_order(dtype, three_threads):
    """The operator keeps the first value, the total and the last, so it does not commute."""
    run = arr("ks vs = reduceByKey (\\(a, b, _) (_, c, d) -> (a, b + c, d)) ks (zip3 vs vs vs)")
    for keys in samples(dtype, (0, 1, 9, 500, 270_000)):
        values = np.arange(len(keys))
        wanted, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
        lasts = np.zeros_like(firsts)
        np.maximum.at(lasts, groups, values)
        found, parts = run(keys, values)
        assert_array_equal(found, wanted)
        assert_array_equal(parts, [firsts, np.bincount(groups, values), lasts])
    with pytest.raises(arrlang.RunError, match=r"ShapeMismatch.*`reduceByKey`"):
        run(keys, values[1:])


@full
def test_unique_and_keys_that_are_not_numbers():
    for xs in samples("f8", (0, 1, 500, 270_000)):
        assert_array_equal(arr("xs = unique xs")(xs), np.unique(xs))
    m = np.random.default_rng(0).integers(0, 4, (300, 3))
    rows, firsts, groups = np.unique(m, axis=0, return_index=True, return_inverse=True)
    keys, totals = arr("(m :: [[Int]]) = reduceByKey (+) m m")(m)
    assert_array_equal(keys, rows)
    assert_array_equal(totals, rows * np.bincount(groups)[:, None])
    found = arr("(m :: [[Int]]) = map (maybe (-1) id) (positionsIn m (m ++ [[9, 9, 9]]))")(m)
    assert_array_equal(found, [*firsts[groups], -1])


def test_positions():
    run = arr("ks xs = map (maybe (-1) id) (positionsIn ks xs)")
    for xs in samples("f8", (0, 1, 7, 500)):
        keys = xs[: len(xs) // 2]
        matches = (xs[:, None] == keys) | (np.isnan(xs)[:, None] & np.isnan(keys))
        assert_array_equal(run(keys, xs), [row.argmax() if row.any() else -1 for row in matches])


@pytest.mark.parametrize("dtype", and_in_full("f8", "f4"))
def test_a_histogram_has_the_edges_of_numpy(dtype):
    run, number = arr("k a b xs = histogram k (a, b) xs"), np.dtype(dtype).type
    for bins, low, high in (1, 0, 1), (7, -1.25, 2.125), (1000, 0, 3), (3, 1, 1):
        edges = np.linspace(low, high, bins + 1).astype(dtype)
        xs = np.concatenate([edges, *(np.nextafter(edges, x) for x in (-9, 9)), *floats(99, dtype)])
        wanted, _ = np.histogram(xs, bins, (low, high))
        assert_array_equal(run(bins, number(low), number(high), xs), wanted)
    for bins, low, high in (0, 0, 1), (2, 1, 0), (2, 0, np.inf), (2, np.nan, 1):
        with pytest.raises(arrlang.RunError, match=r"InvalidArgument.*`histogram`"):
            run(bins, number(low), number(high), xs)


def test_spread_keeps_its_digits_far_from_zero():
    m = 1e8 + np.random.default_rng(0).normal(size=(5, 300))
    found = arr("m = (var m, map std m, cov m)")(m)
    for part, wanted in zip(found, (m.var(axis=0), m.std(axis=1), np.cov(m)), strict=True):
        assert_allclose(part, wanted, rtol=1e-12, atol=1e-13)


@full
def test_the_variance_of_complex_numbers_and_of_nothing():
    zs = np.array([1 + 2j, 3 - 1j, 0.5j])
    assert_allclose(arr("xs = var xs")(zs), zs.var())
    assert np.isnan(arr("xs = var xs")(np.zeros(0)))


def test_windows():
    run = arr("w xs = (rollingSum w xs, rollingMax w xs, rolling const w xs)")
    xs = np.random.default_rng(0).integers(-99, 99, 60).astype(float)
    xs[[20, 40]] = np.nan, np.inf
    for w in 1, 2, 7, 30, 60:
        windows = sliding_window_view(xs, w)
        assert_array_equal(run(w, xs), [windows.sum(axis=1), windows.max(axis=1), windows[:, 0]])
    assert np.size(run(61, xs)) == np.size(run(2**63 - 1, xs)) == np.size(run(1, xs[:0])) == 0
    with pytest.raises(arrlang.RunError, match=r"InvalidArgument.*`rolling"):
        run(0, xs)


XS = [3.0, -1.0, 4.0, 1.5, -5.0, 9.0]


@pytest.mark.parametrize(
    "body",
    and_in_full(
        "quantile 0.3 xs",
        "median xs + std xs",
        "dot (sort xs) [1 .. 6]",
        "product (fst (topK 2 xs))",
        "sum (unique xs ^ 2)",
        "sum (snd (reduceByKey (*) [2, 1, 2, 7, 1, 2] xs))",
        "sum (rollingMax 3 xs * rollingMean 3 xs)",
    ),
)
def test_derivatives_agree_with_differences(body):
    run = arr(f"ys = valueAndGrad (\\xs -> {body}) ys")
    differences = [(run(XS + h)[0] - run(XS - h)[0]) / 2e-5 for h in 1e-5 * np.eye(len(XS))]
    assert_allclose(run(np.array(XS))[1], differences, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize(
    "body",
    and_in_full(
        "map median m",
        "map sort m",
        "map (snd . topK 3) m",
        "map (rollingMin 4) m",
        "histogram 5 (-1, 1) (head m)",
        "snd (reduceByKey (+) (map (> 0) (head m)) (last m))",
        "map (maybe (-1) id) (positionsIn (head m) (concat m))",
    ),
)
def test_the_gpu_agrees(body):
    if not simulator.ON_A_CARD:
        simulator.install()
    m = np.random.default_rng(0).normal(size=(3, 60))
    assert_array_equal(arr(f"m = {body}", "cuda")(m), arr(f"m = {body}")(m))
