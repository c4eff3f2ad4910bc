"""Everyday spellings that a pass turns into something else: their answers, and that it applies."""

import numpy as np
import pytest
from compiler.answers import RNG, applied, assert_same, whole
from numpy.lib.stride_tricks import sliding_window_view
from sampling import full

import arrlang


@pytest.mark.parametrize(
    ("text", "reference"),
    [
        ("matvec (transpose a) (matvec a x)", lambda a, x, y: (a @ x) @ a),
        ("(matvec (transpose a) y, matvec a x)", lambda a, x, y: (y @ a, a @ x)),
        ("(map maximum a, map sum (transpose a))", lambda a, x, y: (a.max(1), a.sum(0))),
        (
            "let b = a + outer y x in (b, matvec (transpose b) y)",
            lambda a, x, y: (b := a + np.outer(y, x), y @ b),
        ),
    ],
)
def test_rows_and_columns_share_a_pass(text, reference, threads):
    function = arrlang.function(rf"\a x y -> {text}")
    for count, shape in [(1, (3, 5)), (1, (256, 64)), (3, (300, 9)), (3, (517, 131))]:
        threads(count)
        arguments = whole(*shape), whole(shape[1]), whole(shape[0])
        assert_same(function(*arguments), reference(*arguments))
    assert "shared-passes" in applied(function, *arguments)


def test_columns_that_need_other_rows_wait_for_them():
    function = arrlang.function(
        r"\a x -> matvec (transpose a) (reverse (materialize (matvec a x)))"
    )
    a, x = whole(517, 131), whole(131)
    assert_same(function(a, x), (a @ x)[::-1] @ a)


@pytest.mark.parametrize("rows", [3, 8, 32, 33])
def test_a_few_rows_times_a_large_matrix(rows, threads):
    product, x, w = arrlang.function("matmul"), whole(rows, 1501), whole(1501, 443)
    for count in 1, 3:
        threads(count)
        assert_same(product(x, w), x @ w)


def test_rows_of_a_shape_that_only_running_shows_are_made_on_threads():
    function = arrlang.function(r"map (\k -> until ((>= abs k) . length) (\r -> r ++ [k]) [])")
    ks = np.resize([5, -5], 3001)
    assert_same(function(ks), np.repeat(ks[:, None], 5, axis=1))
    assert len(function(ks[:0])) == 0
    assert_same(function(ks[:1]), np.full((1, 5), 5))
    assert "threads" in applied(function, ks)
    with pytest.raises(arrlang.RunError, match="lengths 5 and 4"):
        function(np.append(ks, 4))


def test_a_row_of_a_block_may_read_all_of_its_old_row():
    function = arrlang.function(
        r"foldl' (\m k -> updateSlice k 4 1 (map (\r -> reverse r + m ! 0) (drop k m)) m)"
    )
    m, ks = whole(4, 37), np.array([1, 2, 1])
    wanted = m.copy()
    for k in ks:
        wanted[k:] = wanted[k:, ::-1] + wanted[0]
    assert_same(function(m, ks), wanted)


def test_comprehensions_of_one_shape_are_zipped_without_arrays():
    function = arrlang.function(
        r"\xs ys -> dot [x + y | x <- xs, y <- ys] [x * y | x <- xs, y <- ys]"
    )
    xs, ys = whole(30), whole(41)
    assert function(xs, ys) == (np.add.outer(xs, ys) * np.outer(xs, ys)).sum()
    assert function.report(xs, ys).to_dict()["temp_bytes"] == 0


def test_zipping_runs_no_check_that_a_branch_avoids():
    function = arrlang.function(
        r"\c xs is -> let {a = [i + 1 | i <- is, i > 0]; b = [xs ! i | i <- is, i > 0]}"
        " in if c then dot a b else sum a"
    )
    assert function(False, np.arange(3), np.array([1, 99])) == 102
    assert function(True, np.arange(3), np.array([1, 2])) == 8


@pytest.mark.parametrize("guard", ["True", "p /= q"])
def test_a_sum_of_rows_from_a_comprehension_stores_none(guard):
    function = arrlang.function(
        r"\w c -> sum [map (* w ! p ! q) (c ! p ! q) | p <- iota (length w), q <- iota (length w),"
        f" {guard}]"
    )
    w, c = whole(30, 30), whole(30, 30, 21)
    kept = w if guard == "True" else w * (1 - np.eye(30))
    assert_same(function(w, c), np.einsum("pq,pqk->k", kept, c))
    assert function.report(w, c).to_dict()["temp_bytes"] < c.nbytes / 10


@pytest.mark.parametrize(
    ("text", "reference"),
    [
        ("(a + b) `div` 2", lambda a, b: (a + b) // 2),
        ("(a - b) `quot` 3", lambda a, b: np.fix((a - b) / 3)),
        ("a * b - 255 * a", lambda a, b: a * b - 255 * a),
        ("max (a - b) (b - 2 * a) `rem` 7", lambda a, b: np.fmod(np.maximum(a - b, b - 2 * a), 7)),
        ("fromEnum (a > b) - fromEnum (a < b)", lambda a, b: np.sign(a - b)),
    ],
)
@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_narrowed_arithmetic_on_every_pair_of_bytes(text, reference, dtype):
    function = arrlang.function(
        rf"zipWith (\x y -> let (a, b) = (fromIntegral x :: Int, fromIntegral y :: Int) in {text})"
    )
    xs, ys = (part.ravel().astype(dtype) for part in np.indices((256, 256)))
    assert_same(function(xs, ys), reference(xs.astype(int), ys.astype(int)))
    assert "narrowing" in applied(function, xs, ys)


@pytest.mark.parametrize(("name", "dtype"), [("Double", "float64"), ("Float", "float32")])
def test_vectors_of_ints_become_floats_with_one_rounding(name, dtype, any_width):
    ties = [(1 << k) + (odd << (k - d)) for k in range(53, 63) for d in (24, 53) for odd in (1, 3)]
    near = [sign * (x + d) for x in [0, 1 << 32, *ties] for d in (-1, 0, 1) for sign in (1, -1)]
    xs = np.array([*near, -(1 << 63), (1 << 63) - 1])
    found = arrlang.function(rf"map (\x -> fromIntegral x :: {name})")(xs)
    assert found.tobytes() == xs.astype(dtype).tobytes()


def test_histograms_on_the_same_keys_are_one_kernel():
    function = arrlang.function(
        r"\ks xs -> (scatterWith (+) (zeros [9]) ks xs, scatterWith max (zeros [9]) ks (xs * 2))"
    )
    ks, xs = RNG.integers(0, 9, 70_001), whole(70_001)
    largest = np.zeros(9)
    np.maximum.at(largest, ks, xs * 2)
    assert_same(function(ks, xs), (np.bincount(ks, xs), largest))
    assert "histogram-merging" in applied(function, ks, xs)


def test_nested_searches_do_not_multiply_the_code():
    sizes = []
    for rank in 3, 6:
        function = arrlang.function("any (" * rank + "> 3" + ")" * rank)
        xs = whole(*[3] * rank)
        assert function(xs) and not function(np.minimum(xs, 3))
        sizes.append(len(function.ir("loop", xs).splitlines()))
    assert sizes[1] < 2 * sizes[0]


def test_lists_of_known_lengths_are_joined_in_place():
    counts = np.abs(whole(30_001, dtype="int64"))
    repeat = arrlang.function(
        r"\ks -> concat [replicate k (i, k) | (i, k) <- zip [0 ..] ks, k /= 3]"
    )
    kept = np.where(counts == 3, 0, counts)
    assert_same(repeat(counts), (np.repeat(np.arange(len(kept)), kept), np.repeat(kept, kept)))
    assert "counted-joins" in applied(repeat, counts)
    assert [len(part) for part in repeat(counts[:0])] == [0, 0]
    with pytest.raises(arrlang.RunError, match="OutOfMemory"):
        repeat(np.full(4, 2**62))
    escape = arrlang.function(
        r"concatMap (\c -> if c > 2 then [9, c] else if c > 0 then [c] else [])"
    )
    assert escape(counts).tolist() == [
        x for c in counts for x in [9] * int(c > 2) + [c] * int(c > 0)
    ]


@pytest.mark.parametrize("length", [2, 5, 9])
def test_a_short_list_of_known_length_is_sorted_in_registers(length):
    function = arrlang.function(
        rf"unzip3 . map (\w -> (sort w, argsort w, Stats.median w)) . windows {length}"
    )
    xs = np.random.default_rng(0).choice([0.0, -0.0, 1, 2, -3, 4, 5, np.inf, np.nan], 500)
    rows = np.lib.stride_tricks.sliding_window_view(xs, length)
    ordered, order, middle = function(xs)
    assert ordered.tobytes() == np.sort(rows, kind="stable").tobytes()
    assert_same((order, middle), (np.argsort(rows, kind="stable"), np.median(rows, axis=1)))
    assert function.report(xs).to_dict()["temp_bytes"] == 0


def test_thin_products_of_every_layout():
    product = arrlang.function("matmul")
    for m, k, n in (500, 300, 1), (4, 1500, 600), (1, 9, 1):
        a, b = whole(m, k), whole(k, n)
        assert_same((product(a, b), product(a, np.asfortranarray(b))), (a @ b, a @ b))


@full
def test_a_few_of_a_sorted_list_need_no_sort_of_it_all():
    first = arrlang.function(r"\k xs -> (take k (argsort xs), take k (sort xs))")
    least = arrlang.function(r"\xs -> head (sortOn snd (zip [0 :: Int ..] xs))")
    for length in 1, 40, 90_001:
        xs = RNG.choice([0.0, -0.0, 1, np.nan, *RNG.normal(size=300) + 4], length)
        order = np.argsort(xs, kind="stable")
        for k in -1, 0, 1, 7, 700, 20_000, length + 1:
            indices, values = first(k, xs)
            assert_same(indices, order[: max(k, 0)])
            assert values.tobytes() == xs[indices].tobytes()
        assert least(xs)[0] == order[0]
    assert least.report(xs).to_dict()["temp_bytes"] == 0
    assert len(first(3, xs[:0])[0]) == 0
    with pytest.raises(arrlang.RunError, match="EmptyArray"):
        least(xs[:0])


def test_tuples_of_numbers_are_sorted_field_by_field():
    order = arrlang.function(r"\a b c -> argsort (zip a (zip b c))")
    for length in 0, 30, 50_000:
        a, b = whole(length, dtype="int8"), whole(length) * RNG.choice([-0.5, 0.5], length)
        c = whole(length, dtype="uint64")
        assert_same(order(a, b, c), np.lexsort((c, b, a)))
    assert sorted(order(a, np.where(b > 1, np.nan, b), c)) == [*range(length)]


def test_signs_of_a_series_and_division_of_wide_lanes_by_a_constant():
    ks = RNG.integers(-(2**63), 2**63 - 1, 1000)
    ks[:3] = -(2**63), 2**63 - 1, 0
    found = arrlang.evaluate("unzip3 [(k `div` 10, k `mod` 7, k `rem` 1000003) | k <- ks]", ks=ks)
    assert_same(found, (ks // 10, ks % 7, np.fmod(ks, 1000003)))
    signs = arrlang.evaluate("unzip [((-1) ^ k, (-1.0) ^ k) | k <- ks]", ks=np.arange(5))
    assert_same(signs, ([1, -1, 1, -1, 1],) * 2)


def test_a_long_function_compiles_its_loops_for_nan_when_it_meets_one():
    gradient = arrlang.compile(
        "import Diff\nf :: [[Double]] -> [[Double]] -> [[Double]] -> [[Double]]\n"
        "f x mask = grad (\\w -> sum (sum (mask * matmul x w)))"
    ).f
    x, w, mask = whole(40, 30), whole(30, 20), np.ones((40, 20))
    mask[3] = 0
    expected = x.T @ mask
    assert_same(gradient(x, mask, w), expected)
    x[3] = np.nan
    assert_same(gradient(x, mask, w), expected)


@pytest.mark.parametrize(
    "text",
    [
        "sum [outer (r - m) (r - m) | r <- a]",
        "sum [[[x * y | y <- r] | x <- r] | r <- map (subtract m) a]",
        "sum [let z = cumsum (zipWith (-) d (0 : init d)); d = r - m in outer z z | r <- a]",
        r"foldl' (\s r -> let z = r - m in s + outer z z) (zeros [length m, length m]) a",
    ],
)
def test_a_sum_of_outer_products_of_computed_rows_is_tiled(text):
    function = arrlang.function(rf"\a m -> {text}")
    for rows, width in (1, 1), (3, 0), (2000, 37):
        a, m = whole(rows, width), whole(width)
        if width or "init" not in text:
            assert_same(function(a, m), (a - m).T @ (a - m))
    assert "tiling" in applied(function, a, m)


def test_a_sum_over_three_generators_stores_no_term():
    function = arrlang.function(
        r"\a -> let is = iota (length a) in "
        "sum [a ! i ! j * a ! j ! k * a ! k ! i | i <- is, j <- is, k <- is]"
    )
    a = whole(20, 20)
    assert function(a) == np.trace(a @ a @ a)
    assert "no intermediate array" in str(function.report(a))


def test_iterate_takes_a_step_ahead_only_if_it_cannot_fail():
    assert list(arrlang.evaluate(r"take 3 (iterate (\k -> 4 `div` k - 1) n)", n=2)) == [2, 1, 3]
    assert list(arrlang.evaluate(r"take 2 (iterate (\k -> 4 `div` k - 1) n)", n=4)) == [4, 0]
    assert list(arrlang.evaluate(r"take 1 (iterate (+ xs ! 5) 7)", xs=np.arange(2))) == [7]
    halvings = arrlang.function(r"\x -> length (takeWhile (> 1) (iterate (/ 2) x))")
    assert halvings(1024.0) == 10
    assert "eq." not in halvings.ir("tensor", 1024.0)


@pytest.mark.parametrize(
    ("source", "reference"),
    [
        ("f [] = []\nf (x : r) = x * x : f r", lambda x: x * x),
        ("f [] = []\nf (x : r) | x > 0 = x : f r | otherwise = f r", lambda x: x[x > 0]),
        ("f (a : b : r) = b - a : f (b : r)\nf _ = []", np.diff),
        ("f (a : r@(b : _)) = b - a : f r\nf _ = []", np.diff),
        ("f (a : b : r) = a : f r\nf r = r", lambda x: x[::2]),
        ("f [] = [7]\nf (x : r) = x : x : f r", lambda x: np.r_[np.repeat(x, 2), 7]),
        (
            "f (a : b : r) | a == b = f (b : r) | otherwise = a : f (b : r)\nf r = r",
            lambda x: x[np.diff(x, append=np.inf) != 0],
        ),
        (
            "f = go 0 where\n  go s [] = [s]\n  go s (x : r) = [s | x > 0] ++ go (s + x) r",
            lambda x: np.r_[0, x.cumsum()][np.r_[x > 0, True]],
        ),
        (r"f = concatMap (\x -> if x > 0 then [x] else [])", lambda x: x[x > 0]),
        (r"f = concatMap (\x -> [x | x > 0])", lambda x: x[x > 0]),
        (r"f = foldl (\r x -> if x > 0 then x : r else r) [1]", lambda x: np.r_[x[x > 0][::-1], 1]),
        (r"f = foldl (\r x -> r ++ [x, -x]) [1]", lambda x: np.r_[1, np.c_[x, -x].ravel()]),
    ],
)
def test_a_list_that_is_made_piece_by_piece_needs_no_sequential_loop(source, reference):
    function = arrlang.compile(f"f :: [Double] -> [Double]\n{source}").f
    for length in 0, 1, 2, 3, 1001:
        xs = whole(length)
        assert_same(function(xs), reference(xs))
    assert "vectorisation" in applied(function, xs)
    assert "repeat" not in function.ir("tensor", xs)


def test_a_counted_recursion_that_passes_its_end_is_too_deep():
    up_to = arrlang.compile(
        "f :: Int -> Int -> [Int]\nf n i = if i == n then [] else i : f n (i + 1)"
    ).f
    assert list(up_to(3, 1)) == [1, 2]
    with pytest.raises(arrlang.RunError, match="StackOverflow"):
        up_to(0, 1)


@pytest.mark.parametrize(
    "text",
    ["sum (take k (drop i xs))", "sum (slice i (i + k) 1 xs)", "sum (take k (tails xs ! i))"],
)
def test_windows_that_are_cut_out_of_a_list(text):
    sums = arrlang.function(rf"\k xs -> [{text} | i <- [0 .. length xs - k]]")
    for width, length in (0, 5), (3, 2), (1, 1), (9, 200):
        xs = whole(length)
        assert_same(sums(width, xs), [xs[i : i + width].sum() for i in range(length - width + 1)])
    assert "index-set-splitting" in applied(sums, width, xs)


@pytest.mark.parametrize("sides", ["[0 .. 2]", "iota k"])
def test_shifted_slices_are_summed_in_one_pass(sides):
    block = "slice (p, q) (m + p, n + q) (1, 1) a"
    box = arrlang.function(rf"\k m n a -> sum [{block} | p <- {sides}, q <- {sides}]")
    a = whole(30, 40)
    assert_same(box(3, 28, 38, a), sliding_window_view(a, (3, 3)).sum(axis=(2, 3)))
    assert "row-interchange" in applied(box, 3, 28, 38, a)
    for m, n in (29, 38), (28, 39), (29, 0):
        with pytest.raises(arrlang.RunError, match="ShapeMismatch"):
            box(3, m, n, a)


def test_a_choice_between_short_literals_needs_no_inner_loop():
    rule = arrlang.function(r"zipWith (\x s -> s `elem` (if x then [2, 3] else [3]))")
    alive, near = whole(100) > 0, whole(100, dtype="int64")
    assert_same(rule(alive, near), (near == 3) | alive & (near == 2))
    assert rule.ir("tensor", alive, near).count("each") == 1


def test_a_product_that_every_row_repeats_goes_into_a_table():
    forms = arrlang.function(r"\a w b -> [[dot x (matvec w y) | y <- b] | x <- a]")
    a, w, b = whole(9, 20), whole(20, 30), whole(14_000, 30)
    assert_same(forms(a, w, b), a @ w @ b.T)
    assert "tabulation" in applied(forms, a, w, b)


@pytest.mark.parametrize(
    ("text", "dtype", "key"),
    [
        ("sortBy (flip (comparing snd))", "float32", np.negative),
        ("sortOn (Down . snd)", "uint64", np.invert),
        (r"sortBy (\(_, a) (_, b) -> compare (5 - a) (5 - b))", "int64", lambda x: 5 - x),
        (r"sortBy (comparing (\(_, a) -> sum (map (* a) ws)))", "float64", lambda x: -2 * x),
    ],
)
def test_a_comparison_of_one_number_sorts_by_that_number(text, dtype, key):
    body = f"map fst ({text} (zip [0 :: Int ..] xs))"
    module = arrlang.compile(
        f"import Data.Ord\nf ws xs = {body}\ng ws xs = take 4 ({text} (zip [0 :: Int ..] xs))"
    )
    ws = np.array([1.0, -3])
    for length in 0, 1, 2, 500:
        xs = whole(length, dtype=dtype)
        expected = np.argsort(key(xs), kind="stable")
        assert_same(module.f(ws, xs), expected)
    assert "leadingZeros" in module.f.ir("core", ws, xs)  # which only a sort by digits needs
    if dtype == "float32":
        assert_same(module.g(ws, xs)[0], expected[:4])


@pytest.mark.parametrize(
    "order",
    [
        r"\a b -> compare (a + 1) b",
        r"\a b -> compare (sum (map (* a) xs)) (sum (map (+ b) xs))",
        r"comparing even <> compare",
        r"\a b -> if a < b then LT else GT",
    ],
)
def test_any_other_comparison_is_called_as_it_is(order):
    function = arrlang.compile(f"import Data.Ord\nf xs = sortBy ({order}) xs").f
    assert "leadingZeros" not in function.ir("core", np.arange(5))


def test_a_sort_by_a_key_meets_nan_and_errors_as_its_comparison_would():
    module = arrlang.compile(
        "import Data.Ord\n"
        "f :: [Double] -> ([Double], [Double], [Double])\n"
        "f xs = (sortBy compare xs, sortBy (compare <> comparing abs) xs, sortOn Down xs)\n"
        "g = sortBy (comparing (div 1))"
    )
    by_key, merged, falling = module.f(np.array([3, np.nan, 1, 2, np.nan, 0]))
    np.testing.assert_array_equal(by_key, merged)
    np.testing.assert_array_equal(falling, [3, 2, 1, 0, np.nan, np.nan])
    assert list(module.g(np.array([0]))) == [0]
    with pytest.raises(arrlang.RunError, match="DivideByZero"):
        module.g(np.array([0, 1]))


def test_the_first_few_of_sorted_tuples_break_ties_by_later_fields():
    first = arrlang.function(r"\a b -> unzip (take 5 (sort (zip a b)))")
    a, b = whole(1000), whole(1000, dtype="int32")
    order = np.lexsort((b, a))[:5]
    assert_same(first(a, b), (a[order], b[order]))


@pytest.mark.parametrize(
    ("source", "reference"),
    [
        ("f [] = 0\nf (x : r) = x - 2 * f r", lambda x: x @ (-2.0) ** np.arange(len(x))),
        ("f (a : b : r) = a * b + f (b : r)\nf _ = 1", lambda x: x[1:] @ x[:-1] + 1),
        ("f [] = []\nf (x : r) = f r ++ [x]", lambda x: x[::-1]),
        (
            "f [] = ([], [])\n"
            "f (x : r) = if x > 0 then (x : a, b) else (a, x : b) where (a, b) = f r",
            lambda x: (x[x > 0], x[x <= 0]),
        ),
    ],
)
def test_one_call_at_each_level_of_a_list_needs_no_stack(source, reference):
    function = arrlang.compile(f"{source}\ng xs = f (map (+ 0.0) xs)").g
    for length in 0, 1, 2, 30:
        xs = whole(length)
        assert_same(function(xs), reference(xs))
    assert "call" not in function.ir("tensor", xs)


def test_a_few_lags_of_a_long_correlation_take_it_in_bands(threads):
    lags = arrlang.function(r"\k a b -> [dot b (take (length b) (drop l a)) | l <- iota k]")
    a, b = whole(5100), whole(5003)
    for count, k in (1, 1), (3, 7), (3, 41):
        threads(count)
        assert_same(lags(k, a, b), np.correlate(a, b)[:k])
    assert "long-reductions" in applied(lags, 7, a, b)


def test_a_literal_of_a_few_arrays_is_joined_without_being_made():
    padded = arrlang.function(r"map (\r -> concat [[head r], r, reverse r])")
    a = whole(5, 7)
    assert_same(padded(a), np.hstack([a[:, :1], a, a[:, ::-1]]))
    assert "no intermediate array" in str(padded.report(a))


@pytest.mark.parametrize(("offset", "period"), [(0, 2), (-5, 3), (3, 4), (-1, 2)])
def test_an_index_that_is_divided_by_a_small_constant(offset, period):
    """Before 0, `quot` and `rem` round the other way."""
    place = f"(i + ({offset}))"
    cell = f"xs ! ({place} `quot` {period} + 2) * 10 + {place} `rem` {period}"
    spread = arrlang.function(rf"\n xs -> generate n (\i -> {cell})")
    xs = whole(200, dtype="int64")
    for n in 0, 1, 4, 7, 301:
        places = np.arange(n) + offset
        rests = np.fmod(places, period)
        assert_same(spread(n, xs), xs[(places - rests) // period + 2] * 10 + rests)
    assert "periods" in applied(spread, n, xs)
    with pytest.raises(arrlang.RunError, match="index 200"):
        spread(1000, xs)


def test_nub_of_many_numbers_keeps_the_first_of_each_and_every_nan():
    nub, xs = arrlang.function("nub"), RNG.integers(-200, 200, 1000) * RNG.choice([-0.5, 0.5], 1000)
    xs[[3, 700]] = np.nan
    expected = [x for k, x in enumerate(xs) if x not in xs[:k]]
    assert nub(xs).tobytes() == np.array(expected).tobytes()
