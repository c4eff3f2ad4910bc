"""Tiled, packed, jammed, split and privatised loops give the plain loop's answers."""

import platform
import re

import numpy as np
import pytest
from compiler.answers import applied
from numpy.lib.stride_tricks import sliding_window_view
from sampling import IS_FULL

import arrlang

RNG = np.random.default_rng(4)
SIZES = [
    (0, 3, 4),
    (3, 0, 4),
    (3, 4, 0),
    (1, 1, 1),
    (5, 7, 15),
    (7, 300, 33),
    (390, 9, 129),
    (8, 2563, 70),
]
CONTRACTIONS = {
    "matmul a b": lambda a, b: a @ b,
    "[[sum (r * c) | c <- transpose b] | r <- a]": lambda a, b: a @ b,
    "[[reduce min 999 (r + c) | c <- transpose b] | r <- a]": lambda a, b: (a[..., None] + b).min(
        1, initial=999
    ),
    "map (\\r -> sum (map (\\c -> sum ((r - c) ^ 2)) (transpose b))) a": lambda a, b: (
        (a[..., None] - b) ** 2
    ).sum((1, 2)),
    "matmul a (map (map (\\x -> if x > 0 then x * x else 1)) b)": lambda a, b: (
        a @ np.where(b > 0, b * b, 1)
    ),
    "[[sum [r ! k * c ! k | k <- iota (length r)] | c <- transpose b] | r <- a]": lambda a, b: (
        a @ b
    ),
    "sum (map (\\r -> reduce max 0 (map (dot r) (transpose b))) a)": lambda a, b: (
        (a @ b).max(1, initial=0).sum()
    ),
    "map (\\r -> sum (zipWith (\\x -> map (* x)) r b)) a": lambda a, b: a @ b,
    "map (\\r -> reverse (cumsum (map (dot r) (transpose b)))) a": lambda a, b: (a @ b).cumsum(1)[
        :, ::-1
    ],
}


def whole(*shape):
    return RNG.integers(-4, 5, shape).astype("float32")


@pytest.mark.parametrize(
    ("text", "order"),
    [
        (text, order)
        for k, text in enumerate(CONTRACTIONS)
        for order in ("CF" if IS_FULL else "CF"[k % 2])
    ],
)
def test_contractions_at_awkward_sizes(text, order, any_width):
    function = arrlang.function(f"\\a b -> {text}")
    for m, k, n in SIZES:
        a, b = whole(m, k), np.asarray(whole(k, n), order=order)
        np.testing.assert_array_equal(function(a, b), CONTRACTIONS[text](a, b))


@pytest.mark.parametrize("combine", ["dot r c", "minimum (r + c)"])
def test_a_contraction_is_packed_whatever_its_operator(combine):
    function = arrlang.function(f"\\a b -> [[{combine} | c <- transpose b] | r <- a]")
    assert "panel[" in function.ir("loop", whole(9, 9), whole(9, 9))


@pytest.mark.parametrize(("pad", "step", "axes"), [(0, 1, (0, 1, 2, 3)), (1, 2, (0, 3, 1, 2))])
def test_a_convolution_at_awkward_sizes(pad, step, axes, any_width):
    options = f"NN.padding = (({pad}, {pad}), ({pad}, {pad})), NN.stride = ({step}, {step})"
    function = arrlang.function(f"NN.conv2d NN.conv2dDefaults {{ {options} }}")
    for filters, channels, width in (1, 2, 3), (3, 0, 4), (7, 19, 35), (13, 2, 70), (8, 33, 7):
        w = whole(filters, channels, 3, 2)
        x = whole(*np.array([2, channels, 9, width])[np.argsort(axes)]).transpose(axes)
        padded = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
        patches = sliding_window_view(padded, (3, 2), (2, 3))[:, :, ::step, ::step]
        np.testing.assert_array_equal(function(w, x), np.einsum("ncyxij,ocij->noyx", patches, w))
    assert "panel[" in function.ir("loop", w, x)


def test_the_nearest_centre_at_awkward_sizes(any_width):
    function = arrlang.function("\\cs -> map (\\p -> argmin (map (\\c -> sum ((p - c) ^ 2)) cs))")
    for count, depth, centres in (1, 3, 9), (3, 0, 2), (33, 17, 1), (1001, 2, 5), (70, 70, 70):
        ps, cs = whole(count, depth), whole(centres, depth)
        np.testing.assert_array_equal(function(cs, ps), ((ps[:, None] - cs) ** 2).sum(2).argmin(1))


def test_the_strips_of_a_loop_too_small_for_threads_keep_their_starts(any_width, monkeypatch):
    monkeypatch.setenv("ARR_WITHOUT", "short-loops")  # which would leave no loop to pack for
    nearest = arrlang.compile("""
        nearest :: Matrix 3 2 Float -> Matrix 70 2 Float -> Vector 70 Int
        nearest cs = map (\\p -> argmin (map (\\c -> sum ((p - c) ^ 2)) cs))
    """).nearest
    ps, cs = whole(70, 2), whole(3, 2)
    text = nearest.ir("loop", cs, ps)
    assert "strip" in text and "parallel" not in text
    np.testing.assert_array_equal(nearest(cs, ps), ((ps[:, None] - cs) ** 2).sum(2).argmin(1))


@pytest.mark.parametrize(
    "text",
    [
        "map (\\r -> generate 20 (\\j -> sum (imap (\\k a -> a * x ! (k + j + far)) r))) m",
        "imap (\\i r -> map (\\c -> sum (imap (\\k a -> a * take i c ! (k + far)) r)) m) m",
        "foldl' (\\k i -> k + truncate (sqrt (take k x ! (i + far) * 2 + 1) / 3 - 1)) 1 (iota 999)",
    ],
)
def test_no_load_moves_ahead_of_its_check(text):
    with pytest.raises(arrlang.RunError, match="out of range"):
        arrlang.evaluate(text, x=np.ones(99), m=np.ones((50, 20)), far=10**15)


def test_a_long_contraction_over_two_axes_stays_accurate():
    text = "map (\\p -> generate 16 (\\j -> sum (zipWith (\\r -> dot r . map (! j)) p b))) a"
    a, b = np.full((7, 2, 200_000), 0.1, "f4"), np.ones((2, 200_000, 16), "f4")
    np.testing.assert_allclose(arrlang.evaluate(text, a=a, b=b), 40_000, rtol=1e-5)


def test_short_rows_have_loops_of_their_own():
    function = arrlang.function("map (map (\\r -> (sum r, reduce max 0 r)))")
    for width in 0, 1, 2, 3, 4, 12, 13, 40:
        t = whole(5, 37, width)
        np.testing.assert_array_equal(function(t), (t.sum(2), t.max(2, initial=0)))


def test_rows_that_are_scattered_into_run_once():
    function = arrlang.function(
        "\\t is -> map (\\m -> scatterWith (+) (map sum (transpose m)) is (map head m)) t"
    )
    t, indices = np.asfortranarray(whole(5, 3, 20)), np.array([0, 0, 4])
    expected = t.sum(1)
    np.add.at(expected, (slice(None), indices), t[:, :, 0])
    np.testing.assert_array_equal(function(t, indices), expected)


@pytest.mark.parametrize("test", ["==", "<", "<=", ">", ">="])
def test_borders_at_any_limit(test):
    function = arrlang.function(
        f"\\k -> imap (\\i x -> if i {test} k || 3 {test} i + 1 then x else negate x)"
    )
    compare = {"==": np.equal, "<": np.less, "<=": np.less_equal, ">": np.greater}
    holds = compare.get(test, np.greater_equal)
    for length in 0, 1, 4, 100, 5000:
        xs, i = np.arange(1.0, length + 1), np.arange(length)
        for k in -(2**63), -1, 0, 3, length - 1, length, 2**63 - 1:
            expected = np.where(holds(i, k) | holds(3, i + 1), xs, -xs)
            np.testing.assert_array_equal(function(k, xs), expected)


def test_clamped_and_wrapped_indices_are_contiguous_in_the_interior():
    function = arrlang.function(
        "\\k xs -> imap (\\i _ -> xs ! ((i - 2) `mod` k) - xs ! clamp (0, k - 1) (i + 3)) xs"
    )
    for length, k in (1, 1), (5, 3), (100, 100), (5000, 4321), (5000, 2):
        xs, i = whole(length), np.arange(length)
        np.testing.assert_array_equal(function(k, xs), xs[(i - 2) % k] - xs[(i + 3).clip(0, k - 1)])
    loops = function.ir("loop", k, xs)
    assert re.search(r"> = xs\[i.* - 2\]", loops) and re.search(r"> = xs\[i\w* \+ 3\]", loops)


@pytest.mark.parametrize(
    ("index", "mode"), [("(k `mod` n)", "wrap"), ("clamp (0, n - 1) k", "edge")]
)
def test_a_window_that_is_kept_inside(index, mode):
    function = arrlang.function(f"""
        \\u -> let near xs k = let n = length xs in xs ! {index}
                  cell i j _ = sum [near (near u (i + a)) (j + b) | a <- [-1, 0, 1], b <- [-2 .. 0]]
              in imap (imap . cell) u
    """)
    for shape in (1, 1), (2, 5), (7, 131):
        u = whole(*shape)
        windows = sliding_window_view(np.pad(u, [(1, 1), (2, 0)], mode), (3, 3))
        np.testing.assert_array_equal(function(u), windows.sum((2, 3)))
    assert "index-set-splitting" in applied(function, u)


def test_an_error_names_the_first_bad_index_at_any_alignment():
    function = arrlang.function("\\xs -> imap (\\i k -> if i == 0 then 0 else xs ! k)")
    for shift in range(8):
        with pytest.raises(arrlang.RunError, match="index 5 is out of range"):
            function(np.ones(3), np.arange(99) + 4, out=np.zeros(107)[shift : shift + 99])


def test_a_bounds_check_survives_at_the_border():
    function = arrlang.function("\\xs -> generate (length xs) (\\i -> xs ! (i + 1))")
    with pytest.raises(arrlang.RunError, match="index 1000 is out of range"):
        function(np.ones(1000))


@pytest.mark.parametrize(("operator", "peer"), [("(+)", np.add), ("max", np.maximum)])
def test_a_histogram_of_integers_runs_in_parts(operator, peer):
    function = arrlang.function(f"scatterWith {operator} (iota 7)")
    for length in 0, 5, 200_003:
        indices, values = RNG.integers(0, 7, length), RNG.integers(-9, 99, length)
        expected = np.arange(7)
        peer.at(expected, indices, values)
        np.testing.assert_array_equal(function(indices, values), expected)
    report = function.report(indices, values).to_dict()
    assert report["kernels"][-1]["parallel"] and report["temp_bytes"] == 0
    indices[-1] = 7
    with pytest.raises(arrlang.RunError, match="index 7 is out of range"):
        function(indices, values)


@pytest.mark.parametrize("text", ["update 0 9 (map (+ 1) xs)", "scatter (map (+ 1) xs) [0] [9]"])
def test_an_updated_result_is_made_in_its_place(text):
    function = arrlang.function(f"\\xs -> {text}")
    np.testing.assert_array_equal(function([1, 2, 3]), [9, 3, 4])
    assert function.report([1, 2, 3]).to_dict()["temp_bytes"] == 0


@pytest.mark.parametrize(("operator", "peer"), [("(+)", np.add), ("max", np.maximum)])
@pytest.mark.parametrize("dtype", ["int32", "float64"])
def test_a_scan_runs_in_chunks(operator, peer, dtype):
    function = arrlang.function(f"map (+ 1) . scan {operator} . map (* 2)")
    for length in 0, 1, 8192, 8193, 600_001:
        xs = RNG.integers(-9, 11, length).astype(dtype)
        np.testing.assert_array_equal(function(xs), peer.accumulate(2 * xs) + 1)
    (kernel,) = function.report(xs).to_dict()["kernels"]
    assert kernel["parallel"]


def test_an_ordered_fold_computes_its_elements_in_vectors():
    function = arrlang.function("foldl' (+) 0 . map (\\x -> sqrt (x * x + 1) / 3)")
    for length in 1, 127, 128, 129, 5000:
        xs = RNG.random(length, "float32")
        assert function(xs) == (np.sqrt(xs * xs + 1) / 3).cumsum()[-1]
    (kernel,) = function.report(xs).to_dict()["kernels"]
    assert kernel["vector_width"] > 1 and not kernel["parallel"]


@pytest.mark.parametrize(
    ("text", "peer"),
    [("sumAxis 0", np.sum), ("map argmax . transpose", np.argmax), ("meanAxis 0", np.mean)],
)
def test_columns_are_reduced_in_bands(text, peer):
    function = arrlang.function(text)
    for shape in (255, 3), (256, 33), (5001, 70), (300, 0):
        m = whole(*shape).astype(float)
        np.testing.assert_array_equal(function(m), peer(m, axis=0))


@pytest.mark.parametrize("dtype", ["uint8", "float64"])
def test_a_filter_runs_in_chunks(dtype, any_width):
    function = arrlang.function("\\k xs -> unzip (filter ((>= k) . snd) (zip [0 ..] xs))")
    for length in 0, 8191, 8192, 8193, 600_001:
        xs = RNG.integers(0, 9, length).astype(dtype)
        for least in 0, 4, 9:
            indices, values = function(least, xs)
            np.testing.assert_array_equal(indices, np.flatnonzero(xs >= least))
            np.testing.assert_array_equal(values, xs[xs >= least])
    assert function.report(4, xs).to_dict()["kernels"][0]["parallel"]


@pytest.mark.parametrize("shape", [(4_200_003,), (4201, 1001)])
def test_a_large_result_is_written_past_the_cache(shape, any_width):
    function = arrlang.function("\\a -> reverse a * 2")
    a = np.arange(np.prod(shape), dtype=float).reshape(shape)
    memory = np.zeros(a.size + 4)
    function(a, out=memory[3:-1].reshape(shape))
    assert np.array_equal(memory[3:-1].reshape(shape), a[::-1] * 2) and not memory[[2, -1]].any()
    assert ("nontemporal" in function.ir("llvm", a)) == (platform.machine() == "x86_64")


def test_rows_of_three_are_added_in_one_loop():
    function = arrlang.compile("""
        pulls :: Matrix n 3 Float -> Matrix n 3 Float
        pulls ps = map (\\p -> sum (map (\\q -> let d = q - p in map (* dot d d) d) ps)) ps
    """).pulls
    for count in 0, 1, 17, 300:
        d = (ps := whole(count, 3)) - ps[:, None]
        np.testing.assert_array_equal(function(ps), (d * (d * d).sum(2, keepdims=True)).sum(1))


def test_only_scatter_with_may_regroup_a_histogram_of_floats():
    indices, values = RNG.integers(0, 6, 200_003), RNG.random(200_003)
    function = arrlang.function("scatterWith (+) (replicate 7 (negate 0.0))")
    totals, expected = function(indices, values), np.bincount(indices, values, 7)
    np.testing.assert_allclose(totals, expected, rtol=1e-12)
    assert np.signbit(totals[6])
    assert function.report(indices, values).to_dict()["kernels"][-1]["parallel"]
    text = "foldl' (\\h (i, x) -> update i (h ! i + x) h) (replicate 7 0) (zip is xs)"
    np.testing.assert_array_equal(arrlang.evaluate(text, **{"is": indices, "xs": values}), expected)


def test_a_program_always_compiles_to_the_same_text():
    arguments = whole(3, 4, 5), whole(3, 4, 5)
    function = arrlang.function("\\a b -> transpose (reverse a) * map reverse (transpose b)")
    assert len({function.ir("llvm", *arguments) for _ in range(4)}) == 1


def test_bands_of_columns_in_a_nest_with_several_versions():
    function = arrlang.function(
        "zipWith (\\x y -> sum (map truncate y) - sum (map truncate x) :: Int)"
    )
    a, b = np.asfortranarray(whole(5, 300)), whole(5, 4)[:, 1:]
    np.testing.assert_array_equal(function(a, b), b.sum(1) - a.sum(1))


def test_a_few_long_reductions_take_their_array_in_bands():
    row = "let top = maximum (map (* c) xs) in (top, sum [top - x * c | x <- xs])"
    function = arrlang.function(f"\\cs xs -> [{row} | c <- cs]")
    for few, long in (1, 1024), (5, 70_001), (96, 1025), (97, 1025), (0, 2000), (3, 1023):
        cs, xs = (RNG.integers(-9, 9, n).astype(float) for n in (few, long))
        terms = np.outer(cs, xs)
        tops, sums = function(cs, xs)
        np.testing.assert_array_equal(tops, terms.max(axis=1))
        np.testing.assert_array_equal(sums, (tops[:, None] - terms).sum(axis=1))
    assert "long-reductions" in applied(function, np.ones(5), np.ones(5000))


def test_rows_that_are_looked_up_often_are_copied_first():
    f = arrlang.compile("f table = map (\\ks -> sum [table ! k | k <- ks])").f
    table = np.asfortranarray(np.arange(200.0).reshape(10, 20))
    for count, copied in (1, 0), (50, table.nbytes):
        ks = np.arange(count * 20).reshape(count, 20) % 10
        np.testing.assert_array_equal(f(table, ks), table[ks].sum(axis=1))
        assert f.report(table, ks).to_dict()["temp_bytes"] == copied


SYMMETRIC = {
    "matmul (transpose x) x": lambda x: x.T @ x,
    "[[sum ((a - b) ^ 2) | b <- x] | a <- x]": lambda x: ((x[:, None] - x) ** 2).sum(2),
    "imap (\\i a -> imap (\\j b -> if i == j then 0 else dot a b) x) x": lambda x: (
        x @ x.T * (1 - np.eye(len(x)))
    ),
}
LOPSIDED = {
    "[[sum (a - b) | b <- x] | a <- x]": lambda x: (x[:, None] - x).sum(2),
    "[[dot a b + head a | b <- x] | a <- x]": lambda x: x @ x.T + x[:, :1],
    "[[dot a (reverse b) - dot a a | b <- x] | a <- x]": lambda x: (
        x @ x[:, ::-1].T - (x * x).sum(1)[:, None]
    ),
}


@pytest.mark.parametrize("text", SYMMETRIC | LOPSIDED)
def test_only_a_symmetric_product_is_mirrored(text):
    f = arrlang.compile(f"f :: [[Double]] -> [[Double]]\nf x = {text}").f
    for shape in (70, 45), (203, 130), (33, 7), (5, 3000), (3000, 67):
        x = np.random.default_rng(0).integers(-4, 5, shape).astype(float)
        if len(x) < 1000 or "transpose" in text:
            np.testing.assert_array_equal(f(x), (SYMMETRIC | LOPSIDED)[text](x))
    assert ("it is symmetric" in str(f.report(x))) == (text in SYMMETRIC)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
def test_a_matrix_that_is_read_down_columns_is_turned_in_blocks(dtype):
    f = arrlang.compile("f a b = zipWith (zipWith (+)) b (reverse (transpose a))").f
    for rows, columns in (1, 1), (0, 3), (65, 129), (300, 31), (256, 64):
        a = np.random.default_rng(0).integers(0, 100, (columns, rows)).astype(dtype)
        b = np.arange(rows * columns).reshape(rows, columns).astype(dtype)
        np.testing.assert_array_equal(f(a, b), b + a.T[::-1])
    assert "turned in blocks" in str(f.report(a, b))


def test_columns_that_collide_in_the_cache_are_turned_in_bands():
    f = arrlang.compile(
        "f m = (map (\\c -> map (subtract (sum c)) c) t, sum (zipWith dot (materialize t) t))"
        "\n  where t = transpose m"
    ).f
    for shape in (37, 256), (37, 250), (0, 512):
        m = np.random.default_rng(0).integers(0, 9, shape).astype(float)
        centred, squares = f(m)
        np.testing.assert_array_equal(centred, (m - m.sum(0)).T)
        assert squares == (m * m).sum()
    assert "band" in f.ir("loop", m)


def test_a_band_is_turned_ahead_of_its_checks_only_if_it_lies_in_the_array():
    f = arrlang.compile("f n m = generate (n, n) (\\(i, j) -> m ! i ! j - m ! j ! i)").f
    m = np.random.default_rng(0).random((256, 256))
    np.testing.assert_array_equal(f(200, m), (m - m.T)[:200, :200])
    assert "band" in f.ir("loop", 200, m)
    with pytest.raises(arrlang.RunError, match="IndexOutOfRange"):
        f(4000, m)
