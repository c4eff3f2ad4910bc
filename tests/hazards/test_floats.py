"""No optimisation changes a float: each operation rounds once, as written, wherever it runs."""

import platform
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hazards.checks import LENGTHS, assert_same_bits, run, run_each
from sampling import IS_FULL

import arrlang

BFLOAT16 = ml_dtypes.bfloat16
TYPES = {"Half": np.float16, "BFloat16": BFLOAT16, "Float": np.float32, "Double": np.float64}
TENTH = float(np.float32(0.1))

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def awkward(dtype, length, seed):
    """Ordinary numbers, among which a third are subnormal, huge, zero or not finite."""
    rng, limits = np.random.default_rng(seed), ml_dtypes.finfo(dtype)
    tiny, least = float(limits.smallest_normal), float(limits.smallest_subnormal)
    special = [0, least, 3 * least, tiny, tiny * 0.75, tiny**0.5, float(limits.max), np.inf, np.nan]
    odd = rng.choice(special, length) * rng.choice([-1, 1], length)
    return np.where(rng.random(length) < 1 / 3, odd, rng.normal(size=length)).astype(dtype)


@pytest.mark.parametrize("name", TYPES if IS_FULL else ["BFloat16", "Float", "Double"])
def test_arithmetic_gives_numpys_bits(name):
    """These tempt a compiler to contract, to reassociate, or to use the algebra of real numbers."""
    k = TYPES[name]
    for length in LENGTHS:
        a, b, c = (awkward(k, length, seed) for seed in range(3))
        expected = {
            "a * b + c": a * b + c,
            "c - a * b": c - a * b,
            "(a + b) - b": (a + b) - b,
            "a * 3 * 7 / 10": a * k(3) * k(7) / k(10),
            "a / b * b": a / b * b,
            "1 / sqrt a": k(1) / np.sqrt(a),
            "a + 0": a + k(0),
            "0 * b": k(0) * b,
            "c - c": c - c,
            "negate (a - b)": -(a - b),
        }
        for text, got in run_each(expected, {"a": a, "b": b, "c": c}).items():
            assert_same_bits(got, expected[text], text)


def test_only_a_regrouping_sum_contracts():
    a, b = np.random.default_rng(0).normal(size=(2, 5000)).astype("float32")
    states = [np.float32(1)]
    for x, y in zip(a, b, strict=True):
        states.append(states[-1] * x + y)
    expected = {
        "foldl' (+) 0 (a * b)": (a * b).cumsum()[-1],
        "scanl1 (+) (a * b)": (a * b).cumsum(),
        "scanl (\\s (x, y) -> s * x + y) 1 (zip a b)": np.array(states),
        "map (\\r -> map (\\y -> foldl' (+) 0 (map (* y) r)) (take 70 b)) (chunksOf 100 a)": (
            a.reshape(50, 1, 100) * b[:70, None]
        ).cumsum(2)[..., -1],
    }
    for text, wanted in expected.items():
        assert_same_bits(run(text, {"a": a, "b": b}), wanted, text)
    products = run("let p = a * b in (p + a, sum p)", {"a": a, "b": b})[0]
    assert_same_bits(products, a * b + a, "products that a sum shares")


def test_a_narrowing_is_not_dropped_when_it_is_widened_again():
    for length in LENGTHS:
        x = awkward(np.float32, length, 0).astype(float) * (1 + 2**-30)
        singles, whole = x.astype("float32"), np.arange(length) * 12_345_678_901 + 1
        expected = {
            "map (\\v -> realToFrac (realToFrac v :: Float) :: Double) x": singles.astype(float),
            "map (\\v -> realToFrac (realToFrac v :: Half) :: Double) x": x.astype("f2").astype(
                float
            ),
            "map (\\v -> realToFrac (realToFrac v :: BFloat16) :: Float) singles": singles.astype(
                BFLOAT16
            ).astype("float32"),
            "map (\\n -> truncate (fromIntegral n :: Float) :: Int) whole": whole.astype(
                "float32"
            ).astype(int),
        }
        for text, got in run_each(expected, {"x": x, "singles": singles, "whole": whole}).items():
            assert_same_bits(got, expected[text], text)


@pytest.mark.parametrize("name", ["Half", "BFloat16"])
def test_a_double_beside_each_tie_rounds_once(name):
    """By way of Float it would become the tie itself, which goes to even."""
    dtype = TYPES[name]
    every = np.arange(np.array(np.inf, dtype).view("u2"), dtype="u2").view(dtype)
    below, above = every[:-1], every[1:]
    ties = (below.astype(float) + above.astype(float)) / 2
    for x, expected in [
        (np.nextafter(ties, 0), below),
        (np.nextafter(ties, np.inf), above),
        (ties, np.where(below.view("u2") % 2, above, below)),
    ]:
        assert_same_bits(run(f"map realToFrac x :: [{name}]", {"x": x}), expected)
        assert_same_bits(run(f"map realToFrac x :: [{name}]", {"x": -x}), -expected)
        assert_same_bits(run(f"x :: [{name}]", {"x": x.tolist()}), expected, "as an argument")


@pytest.mark.parametrize(("name", "digits"), [("BFloat16", 8), ("Float", 24)])
def test_a_whole_number_beside_a_tie_rounds_once(name, digits):
    """By way of Double it would become the tie itself."""
    n, up = 2**62 + 2 ** (62 - digits) + 1, TYPES[name](2.0**62 + 2.0 ** (63 - digits))
    for text, given in [
        (f"map fromIntegral n :: [{name}]", np.full(99, n)),
        (f"map fromIntegral n :: [{name}]", np.full(99, n, "uint64")),
        (f"n :: [{name}]", [n] * 99),
    ]:
        assert_same_bits(run(text, {"n": given}), np.full(99, up), text)
    for _ in "through Python", "through the native entry":
        got = run(f"(n, {n}, fromIntegral ({n} :: Int)) :: ({name}, {name}, {name})", {"n": n})
        assert got == (up, up, up)


def test_fma_rounds_once_in_every_type():
    """`a * b` is a tie, which only `c`, far below it, breaks."""
    for name, dtype in TYPES.items():
        step = float(ml_dtypes.finfo(dtype).eps)
        a, b, c = 1 + step, 24, -float(ml_dtypes.finfo(dtype).smallest_subnormal)
        values = {
            "a": np.full(99, a, dtype),
            "b": np.full(99, b, dtype),
            "c": np.full(99, c, dtype),
        }
        below = Fraction(a) * b - Fraction(8 * step)
        assert_same_bits(run("zipWith3 fma a b c", values), np.full(99, float(below), dtype), name)


@pytest.mark.parametrize("dtype", ["float32", "float64"] if IS_FULL else ["float32"])
def test_a_vector_body_agrees_with_its_tail_and_with_scalar_code(dtype):
    formula = "\\v -> (exp v + log v * sin v, tanh v ** v, fround (9 * v), min v (negate v))"
    scalar, vector = arrlang.function(formula), arrlang.function(f"map ({formula})")
    x = awkward(dtype, 199, 0)
    expected = np.array([scalar(v) for v in x], dtype).T
    for start in range(0, 199, 6):
        assert_same_bits(np.array(vector(x[start:])), expected[:, start:])
    assert_same_bits(np.array(vector(np.tile(x, 500))), np.tile(expected, 500))


def test_subnormals_survive_sums_and_tiles():
    least = np.finfo("float32").smallest_subnormal
    m, ones = np.full((300, 300), least), np.ones((300, 300), "float32")
    assert run("sum (flatten m)", {"m": m}) == 90_000 * least > 0
    for text in "sumAxis 0 m", "matmul m ones", "last (cumsum m)":
        assert (run(text, {"m": m, "ones": ones}) == 300 * least).all()


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="knows glibc's fenv_t")
def test_the_callers_floating_point_mode_is_ignored_and_kept(run_python):
    """It flushes subnormals and rounds up, while a constant is folded and the workers start."""
    script = """
        import ctypes, platform, numpy as np, arrlang

        x = np.tile([1e-310, 1], 200_000)
        numpys = lambda: (x / 3 + 1e-311).tobytes()
        expected, function = numpys(), arrlang.function("map (\\\\v -> v / 3 + 2e-311 / 2)")

        libm, mode = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
        word, bits = (7, 0xC040) if platform.machine() == "x86_64" else (0, 0x140_0000)
        libm.fegetenv(mode)
        mode[word] |= bits
        libm.fesetenv(mode)
        print(all(function(x).tobytes() == expected for _ in range(20)), numpys() == expected)
    """
    assert run_python(script, ARR_THREADS="3") == "True False"


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("sum (filter (> 0) x)", 2**21),
        ("sum (x ++ x)", 2**22),
        ("sum [a | a <- x, _ <- [1, 2]]", 2**22),
        ("sum [x ! j | i <- [0, 1], j <- [i .. length x - 1]]", 2**22 - 1),
        ("map (\\i -> sum (drop i x)) [0, 1, 0, 1]", 2**21),
        ("realPart (sum (zipWith (:+) x x))", 2**21),
        ("sum (zipWith const x (scanl1 (+) x))", 2**21),
        ("sum (map (\\a -> sort [a, a]) x)", 2**21),
        ("sum (sum (chunksOf 2 (chunksOf 2 x)))", 2**20),
        ("mean (chunksOf 2 x)", 1),
        ("matmul (transpose (chunksOf 8 x)) (chunksOf 8 (10 * x))", 2**18),
        (
            "map (\\p -> generate 16 (\\j -> sum (zipWith (\\r c -> dot r (map (! j) c)) p b))) a",
            200_000,
        ),
    ],
)
def test_a_long_float_sum_does_not_drift_however_it_is_written(text, terms):
    """One accumulator is out by 1e-3 or more."""
    values = {
        "x": np.full(2**21, 0.1, "float32"),
        "a": np.full((7, 2, 100_000), 0.1, "float32"),
        "b": np.ones((2, 100_000, 16), "float32"),
    }
    np.testing.assert_allclose(run(text, values), terms * TENTH, rtol=1e-5)


@pytest.mark.parametrize("name", ["Half", "BFloat16"] if IS_FULL else ["BFloat16"])
def test_narrow_sums_do_not_stall(name):
    """In BFloat16 itself, 256 + 1 is 256."""
    m = np.ones((8192, 2), TYPES[name])
    texts = ["sum m", "8192 * mean m", "head (matmul (transpose m) m)"]
    assert np.array_equal([*run_each(texts, {"m": m}).values()], np.full((3, 2), 8192))


@pytest.mark.parametrize("k", [np.float32, np.float64])
@pytest.mark.parametrize("test", ["<", "<=", ">", ">="])
def test_square_roots_compare_as_if_they_were_taken(k, test):
    """Several numbers have one root, so the square of a limit is not the edge."""
    compare = arrlang.function(rf"\c -> map (\x -> sqrt x {test} c)")
    others, limits = awkward(k, 100, 1), awkward(k, 600, 0)
    for c in *limits, *np.sqrt(others), *np.nextafter(np.sqrt(others), k(np.inf)):
        near = (
            np.abs(c * c).view(f"i{c.itemsize}") + np.arange(-6, 7, dtype=f"i{c.itemsize}")
        ).view(k)
        xs = np.concatenate([near, others])
        np.testing.assert_array_equal(compare(c, xs), eval(f"np.sqrt(xs) {test} c"))
    assert "applied (square-roots)" in str(compare.report(c, xs))


@pytest.mark.parametrize(("name", "extreme"), [("minimum", np.min), ("maximum", np.max)])
def test_the_extreme_root_is_nan_if_any_is(name, extreme):
    rows = awkward(np.float64, 3000, 0).reshape(-1, 2)
    found = arrlang.evaluate(f"map ({name} . map sqrt) rows", rows=rows)
    np.testing.assert_array_equal(found, extreme(np.sqrt(rows), axis=1))
