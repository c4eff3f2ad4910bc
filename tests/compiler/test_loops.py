"""Vectors, threads and layouts: the same answers at every length, stride and thread count."""

import math
from dataclasses import replace

import numpy as np
import pytest

import arrlang
from arrlang.backend import jit
from arrlang.driver import machine_code

RNG = np.random.default_rng(2)
KERNELS = {
    "map (\\x -> x * x + 1) xs": lambda xs: xs * xs + 1,
    "sum xs": np.sum,
    "foldl' (\\a x -> x - a) 0 xs": lambda xs: xs[::-1][::2].sum() - xs[::-1][1::2].sum(),
    "filter (> 4) xs": lambda xs: xs[xs > 4],
    "reverse xs": lambda xs: xs[::-1],
    "imap (\\i x -> if i > 0 then x - xs ! (i - 1) else x) xs": lambda xs: np.diff(xs, prepend=0),
    "imap (\\i _ -> sum (take i xs)) xs": lambda xs: xs.cumsum() - xs,
    "map (until (> 20) (\\x -> 2 * x + 1)) xs": lambda xs: [
        next(y for k in range(9) if (y := (x + 1) * 2**k - 1) > 20) for x in xs
    ],
}
LAYOUTS = {
    "row-major": lambda a: a,
    "column-major": np.asfortranarray,
    "channels last": lambda a: np.moveaxis(np.ascontiguousarray(np.moveaxis(a, 0, -1)), -1, 0),
    "every other": lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
    "backwards": lambda a: np.ascontiguousarray(a[::-1, ::-1, ::-1])[::-1, ::-1, ::-1],
}


@pytest.fixture
def threads():
    yield arrlang.set_threads
    arrlang.set_threads(None)


def only_kernel(function, *arguments):
    (kernel,) = function.report(*arguments).to_dict()["kernels"]
    return kernel


@pytest.mark.parametrize("dtype", ["float64", "float32", "int64"])
@pytest.mark.parametrize("text", KERNELS)
def test_every_length_around_the_vector_width(text, dtype):
    function = arrlang.function(f"\\xs -> {text}")
    for length in [*range(70), 127, 128, 129, 2049]:
        xs = RNG.integers(0, 10, length).astype(dtype)
        np.testing.assert_array_equal(function(xs), KERNELS[text](xs))


@pytest.mark.parametrize("vector_bytes", [16, 32])
@pytest.mark.parametrize("text", KERNELS)
def test_narrower_machines(text, vector_bytes, monkeypatch):
    host = jit.host_target()
    narrower = replace(host, vector_bytes=vector_bytes, has_fma=host.has_fma and vector_bytes > 16)
    monkeypatch.setattr(machine_code.jit, "host_target", lambda: narrower)
    xs = RNG.integers(0, 10, 203).astype("float64")
    np.testing.assert_array_equal(arrlang.function(f"\\xs -> {text}")(xs), KERNELS[text](xs))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_headline_loop_is_vectorised_and_threaded(dtype):
    function = arrlang.function("\\xs -> sum (map (\\x -> (x - 0.5) ^ 2) xs)")
    xs = np.ones(1_000_000, dtype)
    kernel = only_kernel(function, xs)
    assert kernel["vector_width"] == jit.host_target().vector_bytes // xs.itemsize
    assert kernel["parallel"] and not only_kernel(function, xs[:100])["parallel"]


def test_only_an_exactly_associative_fold_is_regrouped():
    function = arrlang.function("foldl' (+) 1")
    xs = np.full(1_000_000, 0.1, "float32")
    assert function(xs) == np.concatenate([[1], xs], dtype="float32").cumsum()[-1]
    assert only_kernel(function, xs)["vector_width"] == 1
    whole = only_kernel(function, np.arange(1_000_000))
    assert whole["vector_width"] > 1 and whole["parallel"]


@pytest.mark.parametrize(
    "text",
    [
        "sum (flatten m)",
        "sum (map sum m)",
        "sumAxis 0 m",
        "sum m",
        "product (map (\\x -> 1 + x / 1000) (flatten m))",
        "matmul (transpose m) m",
        "cumsum (flatten m)",
        "filter (> 0) (flatten m)",
    ],
)
def test_no_bit_depends_on_threads_or_alignment(text, threads):
    function = arrlang.function(f"\\m -> {text}")
    m = RNG.normal(size=(9001, 67)).astype("float32")
    shifted = np.concatenate([[0], m.ravel()], dtype="float32")[1:].reshape(m.shape)
    results = set()
    for count in 1, 2, 7:
        threads(count)
        results.update(np.asarray(function(given)).tobytes() for given in [m, shifted] * 3)
    assert len(results) == 1


@pytest.mark.parametrize("text", ["sum (flatten m)", "sum (sumAxis 0 m)", "sum (sum m)"])
def test_a_long_float_sum_does_not_drift(text):
    m = np.full((3_000_000, 3), 0.1, "float32")
    exact = m.size * float(np.float32(0.1))
    assert math.isclose(arrlang.function(f"\\m -> {text}")(m), exact, rel_tol=2e-6)


def test_an_operator_that_does_not_commute_keeps_its_order():
    function = arrlang.function("reduce (\\a b -> if b == 0 then a else b) 0")
    xs = np.zeros(1_000_000, int)
    xs[[5, 700_001, 700_003]] = 1, 2, 3
    assert function(xs) == 3


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("t * 2 + t", lambda t: t * 3),
        ("sumAxis 0 t", lambda t: t.sum(0)),
        ("maximumAxis 2 t", lambda t: t.max(2)),
        ("permute [2, 0, 1] t", lambda t: t.transpose(2, 0, 1)),
        ("flatten t", np.ravel),
    ],
)
def test_any_layout_is_read_in_place(text, expected, layout):
    t = LAYOUTS[layout](RNG.integers(0, 99, (19, 5, 70)).astype(float))
    function = arrlang.function(f"\\t -> {text}")
    np.testing.assert_array_equal(function(t), expected(t))
    (given,) = only_kernel(function, t)["inputs"]
    assert given["strides"] == list(t.strides)


@pytest.mark.parametrize("layout", ["row-major", "column-major", "channels last"])
def test_the_vector_loop_follows_the_unit_stride(layout):
    t = LAYOUTS[layout](np.ones((19, 5, 70)))
    assert "gather" not in arrlang.function("\\t -> sum (map (sum . map sum) t)").ir("llvm", t)


def test_lanes_that_are_off_cannot_fail():
    function = arrlang.function("\\xs -> map (\\i -> if i < 3 && i > 0 then xs ! i `div` i else 0)")
    indices = np.tile([0, 1, 2, 10**15, -(10**15)], 40)
    np.testing.assert_array_equal(function([9, 8, 6], indices), np.tile([0, 8, 3, 0, 0], 40))


def test_a_value_that_few_iterations_need_is_made_once_they_do():
    function = arrlang.compile("""
        f d xs = map (\\x -> if x > 0 then table ! 2 else x) xs
          where table = sort (map (`div` d) xs)
    """).f
    xs = -np.arange(500_000)
    np.testing.assert_array_equal(function(0, xs), xs)
    xs[-1] = 1
    assert function(1, xs)[-1] == np.sort(xs)[2]
    with pytest.raises(arrlang.RunError, match="division by zero"):
        function(0, xs)


@pytest.mark.parametrize("triple", ["aarch64-unknown-linux-gnu", "x86_64-unknown-linux-gnu"])
@pytest.mark.parametrize("text", KERNELS)
def test_code_is_made_for_both_architectures(text, triple):
    target = replace(jit.host_target(), triple=triple, cpu="", features="", vector_bytes=16)
    request = arrlang.function(f"\\xs -> {text}").prepare(np.ones(3)).request
    code = jit.object_code(machine_code.Compilation(request, target).llvm, target)
    assert int.from_bytes(code[18:20], "little") == (183 if "aarch64" in triple else 62)


@pytest.mark.parametrize("layout", ["column-major", "channels last"])
def test_an_elementwise_result_lies_as_its_input_does(layout):
    t = LAYOUTS[layout](RNG.random((3, 5, 70)))
    scales = np.array([1.0, 2.0, 3.0])
    function = arrlang.function(
        "\\s t -> (t * t, zipWith (\\k -> map (map (* k))) s t, transpose t)"
    )
    expected = t * t, scales[:, None, None] * t, t.swapaxes(0, 1)
    out = tuple(np.empty(part.shape) for part in expected)
    for results in function(scales, t), function(scales, t), function(scales, t, out=out):
        for got, wanted in zip(results, expected, strict=True):
            np.testing.assert_array_equal(got, wanted)
    assert function(scales, t)[0].strides == t.strides
    squares = arrlang.function("\\t -> t * t")
    assert "gather" not in squares.ir("llvm", t) and squares(t).strides == t.strides


def test_an_axis_of_size_one_does_not_mislead_later_calls():
    function = arrlang.function("map (map sum)")
    for shape in (1, 2, 3), (2, 3, 4), (2, 1, 3), (4, 3, 2):
        t = np.asfortranarray(RNG.integers(0, 99, shape))
        np.testing.assert_array_equal(function(t), t.sum(2))


@pytest.mark.parametrize("layout", ["column-major", "channels last"])
def test_a_whole_reduction_follows_memory_unless_order_matters(layout):
    t = LAYOUTS[layout](RNG.permutation(3 * 5 * 70).reshape(3, 5, 70))
    total = arrlang.function("\\t -> (sum (map (^ 2) (flatten t)), maximum (flatten t))")
    assert total(t) == ((t * t).sum(), t.max())
    assert "quot" not in total.ir("tensor", t)
    assert arrlang.function("argmax . flatten")(t) == t.argmax()


@pytest.mark.parametrize("dtype", ["uint8", "int16"])
def test_the_last_vector_of_a_narrow_map_changes_no_element_twice(dtype):
    function = arrlang.function("\\n -> iterateN n (map (\\x -> if x > 9 then x - 7 else 3 * x))")
    for length in [*range(70), 127, 128, 129, 2049]:
        xs = expected = RNG.integers(0, 100, length).astype(dtype)
        for _ in range(4):
            expected = np.where(expected > 9, expected - 7, 3 * expected)
        np.testing.assert_array_equal(function(4, xs), expected)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_rounded_number_comes_back_as_its_int_would(dtype):
    function = arrlang.function("map (\\x -> fromIntegral (ceiling x :: Int) `asTypeOf` x)")
    xs = np.array([-0.5, 2.5, -3e9, 1e30, -np.inf, np.nan], dtype)
    whole = arrlang.function("map (\\x -> ceiling x :: Int)")(xs)
    assert function(xs).tobytes() == whole.astype(dtype).tobytes()


def test_short_rows_that_share_their_work_are_summed_in_one_loop():
    points = np.random.default_rng(0).random((400, 3))
    forces = arrlang.function(r"\ps -> sum [[(a - b) / (1 + dot a b) ** 1.5 | b <- ps] | a <- ps]")
    gaps = points[:, None] - points
    expected = (gaps / (1 + points @ points.T)[..., None] ** 1.5).sum(0)
    np.testing.assert_allclose(forces(points), expected, atol=1e-10)
    report = forces.report(points).to_dict()
    assert report["temp_bytes"] == 0 and report["scratch_bytes"] <= points.nbytes
