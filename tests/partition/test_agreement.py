"""Calls on Dask arrays give the local answers, however the arrays are chunked, or are refused."""

import re

import dask
import dask.array as da
import monoids
import numpy as np
import pytest
from chunking import leaves, random_chunks, uncounted
from sampling import sampled

import arrlang

AFFINE = r"(\(a, b) (c, d) -> (a * c, b * c + d))"
KMEANS = r"""
  let nearest c p = argmin (map (\q -> sum ((p - q) ^ 2)) c)
      step c = zipWith (\s n -> map (/ max 1 n) s) (binned (zeros [4, 3]) m) counts
        where labels = map (nearest c) m
              binned z = scatterWith (+) z labels
              counts = scatterWith (+) (zeros [4]) labels (map (const 1) labels)
  in iterateN k step cs"""

# These also run on chunks of unknown lengths.
UNKNOWN_CHUNKS = [
    r"(xs * 2 + ys, imap (\i r -> map (map (+ fromIntegral i)) r) t, zs * zs)",
    "(argmax (xs * ys), mean hs, sum (flatten t), maximumAxis 0 m)",
    "(map sum (windows k xs), map (dot v) (windows 3 (pad 1 1 0 xs)))",
    "zipWith (-) (tail xs) (init ys)",
    f"(cumsum xs, scan {AFFINE} (zip xs ys))",
    "(m ! argmax xs, last ys, iota (length xs), drop k m)",
]
KNOWN_CHUNKS = [
    f"(reduce {AFFINE} (1, 0) (zip xs ys), reduce matmul (eye 2) (map (take 2) t))",
    "(m - mean m) / sqrt (1 + meanAxis 0 ((m - meanAxis 0 m) ^ 2))",
    "let e = exp (xs - maximum xs) in e / sum e",
    r"(foldl' (\a x -> a / 2 + x) 1 xs, scatter (ones [4]) ks ys, cumsum m)",
    "let p = filter (> 0) xs in (p - mean p, zipWith (-) (drop 1 p) (take (length p - 1) p))",
    "(filter ((> 0) . sum) m, filter ((> 0) . realPart) zs)",
    "(scatterWith max (zeros [4]) ks xs, scatterWith (+) (ones [4, 3]) ks m)",
    "(matmul m w, matmul (transpose m) m, zipWith (+) ns xs)",
    r"transpose (map (\c -> (c - mean c) / norm c) (transpose m))",
    "(mean (abs xs / 4 * 1e308), norm (xs * 1e300), norm (ys / 1e300) * 1e300, product (m * 1e-9))",
    "if sum xs > 0 then filter (> 0) xs else ys / 2",
    r"iterateN k (\u -> map mean (windows 3 (pad 1 1 (mean u) u))) xs",
    r"generate 4 (\c -> sum (map snd (filter ((== c) . fst) (zip ks m))))",
    KMEANS,
    "(iterateN k reverse (concat m), iterateN k (map (+ 1)) (concat m))",
    # The division by zero counts only if some element needs it.
    r"map (\x -> if x > 1.8 then fromIntegral (sum (map (1 `div`) ks)) else x) xs",
    "(zipWith (+) xs (reverse ys), roll k xs, xs ++ ys, slice 1 100 2 m)",
    r"imap (\i x -> x + xs ! ((i + 1) `mod` length xs) + ys ! max 0 (i - 1)) xs",
    r"imap (\i _ -> mean [xs ! j | j <- [max 0 (i - k) .. i]]) xs",
    r"(map sum (chunksOf 3 xs), map (\p -> argmin (map (norm . (p -)) (take k m))) m)",
]


def variables(expression, n, rng):
    """Those that are chunked, and the others."""
    normal = rng.normal
    long = {"xs": normal(size=n), "ys": normal(size=n), "ks": rng.integers(4, size=n)}
    long |= {"m": normal(size=(n, 3)), "t": normal(size=(n, 3, 2)) / 2}
    long |= {"zs": normal(size=n) + 1j * normal(size=n), "hs": rng.integers(9, size=n).astype("f2")}
    small = {"k": 3, "v": normal(size=3), "w": normal(size=(3, 4)), "cs": normal(size=(4, 3))}
    used = set(re.findall(r"\w+", expression))
    return [
        {name: value for name, value in group.items() if name in used}
        for group in (long, small | {"ns": normal(size=n)})
    ]


def outcome(expression, given):
    try:
        lazy = leaves(arrlang.evaluate(expression, **given))
        values = dask.compute(*lazy, scheduler="sync")
    except arrlang.RunError as error:
        return str(error)
    for promised, value in zip(lazy, values, strict=True):
        pairs = zip(getattr(promised, "shape", ()), np.shape(value), strict=True)
        assert all(a == b or np.isnan(a) for a, b in pairs)
    return values


@pytest.mark.parametrize(
    ("expression", "are_known"),
    [(e, True) for e in sampled(KNOWN_CHUNKS, 3) + sampled(UNKNOWN_CHUNKS, 4)]
    + [(e, False) for e in UNKNOWN_CHUNKS],
)
def test_answers_match_the_local_ones(expression, are_known):
    rng = np.random.default_rng(len(expression))
    for n in 0, 1, 6, 24, 39:
        long, small = variables(expression, n, rng)
        seed = rng.integers(1000)
        chunked = {
            name: random_chunks(x, rng) if are_known else uncounted(random_chunks(x, seed))
            for name, x in long.items()
        }
        got, want = outcome(expression, chunked | small), outcome(expression, long | small)
        if isinstance(got, str) or isinstance(want, str):
            assert got == want
            continue
        for a, b in zip(got, want, strict=True):
            np.testing.assert_allclose(a, np.asarray(b), rtol=1e-10, atol=1e-12, strict=True)


@pytest.mark.parametrize(
    ("expression", "operation", "reason"),
    [
        ("sort xs", "sort", "all of `xs`"),
        ("gather ks xs", "gather", "which rows of `xs`"),
        ("outer xs ys", "outer", "all of `ys`"),
        ("matmul m m", "matmul", "all of `m`"),
        ("update 0 1 xs", "update", "in place"),
        ("zip (filter (> 0) xs) (filter (> 0) ys)", "zip", "not yet known"),
        ("concat (transpose m)", "transpose", "long array"),
        (r"until (> 9) (\s -> s + 1 + sum (map (abs . (* s)) xs)) 0", "until", "how often"),
        (r"iterateN 20000 (\u -> u - mean u) xs", "iterateN", "20,000 times"),
    ],
)
def test_a_refusal_names_the_operation_and_its_line(expression, operation, reason):
    long, _ = variables(expression, 3, np.random.default_rng(0))
    with pytest.raises(arrlang.CompileError, match=f"`{operation}` at line 2 .*{reason}") as error:
        arrlang.evaluate(
            f"id $\n  {expression}", **{k: random_chunks(x, 0) for k, x in long.items()}
        )
    assert (error.value.code, error.value.line) == ("CannotPartition", 2)


def test_a_loop_that_is_written_out_keeps_the_order_of_its_floats():
    """It has the form of `scatterWith (+)`, which alone may regroup. In order, each 1 is lost."""
    expression = r"fst (mapAccumL (\h x -> (update 0 (h ! 0 + x) h, x)) (zeros [1]) xs)"
    xs = da.from_array(np.array([2.0**53, 1, 1, 1, 1, 1]), chunks=2)
    assert outcome(expression, {"xs": xs})[0].tolist() == [2.0**53]


def test_a_running_sum_never_falls_from_one_chunk_to_the_next():
    rng = np.random.default_rng(0)
    xs = rng.random(3000) * 10.0 ** -rng.integers(18, size=3000) * rng.integers(2, size=3000)
    (got,) = outcome("cumsum xs", {"xs": da.from_array(xs, chunks=37)})
    assert (np.diff(got) >= 0).all()
    np.testing.assert_allclose(got, xs.cumsum(), 1e-13)


@pytest.mark.parametrize("expression", ["sum xs", "cumsum xs"])
@pytest.mark.parametrize("values", [[99, 99, -99, -90], [-99, 0, 99, 99], [99, 0, 0, 29]])
def test_a_narrow_total_is_judged_over_all_the_chunks(expression, values):
    xs = np.array(values, np.int8)
    got = outcome(expression, {"xs": da.from_array(xs, chunks=2)})
    np.testing.assert_equal(got, outcome(expression, {"xs": xs}))


@pytest.mark.parametrize("k", [2, 2**62, -(2**62), 2**63 - 1, -(2**63)])
def test_a_guarded_read_may_be_at_any_distance(k):
    expression = r"imap (\i x -> if k >= -i && k < length xs - i then xs ! (i + k) else x) xs"
    xs = np.arange(20.0)
    got = outcome(expression, {"xs": da.from_array(xs, chunks=6), "k": k})
    np.testing.assert_equal(got, outcome(expression, {"xs": xs, "k": k}))


@pytest.mark.parametrize("name", sampled(monoids.CASES, 2))
def test_a_loop_with_an_operator_does_not_wait_from_chunk_to_chunk(name):
    case = monoids.CASES[name]
    function, arguments = case.function(), case.arguments(40)
    lengths = (0, 13, 0, 1, 26, 0)
    chunked = [da.from_array(x, (lengths, *x.shape[1:])) if len(x) == 40 else x for x in arguments]
    (found,) = dask.compute(function(*chunked), scheduler="synchronous")
    case.check(found, arguments)
    stages = function.report(*chunked).to_dict()["stages"]
    assert "on one chunk after another" not in [stage["runs"] for stage in stages]
