"""No real function of the library overflows, underflows or stalls on the way to a result that fits.

Each is compared with mpmath at every type, on arguments from the whole of the type's range.
"""

import math
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from floats import TYPES, Format, call, exactly, mp
from sampling import IS_FULL, full

import arrlang

COUNT = 1500 if IS_FULL else 60
LONG = 100_000  # more than Half can count


@pytest.fixture(params=TYPES if IS_FULL else ["Half", "Double"])
def f(request):
    return Format(TYPES[request.param])


def assert_within(f, bound, results, exact, scale=0, context=None):
    results = np.asarray(results).astype(float)
    assert results.shape == np.shape(exact), context
    for k, each in enumerate(
        np.broadcast(results, np.array(exact, object), np.array(scale, object))
    ):
        assert f.ulps(*each) <= bound, (k, *each, context)


# Functions of numbers


def real(value):
    return value if isinstance(value, mp.mpf) else mp.nan


def limited(function, limit=800):
    return lambda x: function(max(-limit, min(x, limit)))


def sigmoid(x):
    return limited(lambda x: 1 / (1 + mp.exp(-x)), 2000)(x)


def power(x, y):
    return mp.power(x, max(-(2**70), min(y, 2**70)))


# For each function: its exact value, and the bound on its error in last places.
OWN = {
    "recip": (lambda x: 1 / x, 0.5),
    "rsqrt": (lambda x: 1 / mp.sqrt(x), 1.5),
    "sigmoid": (sigmoid, 3),
    "silu": (lambda x: x * sigmoid(x), 3),
    "gelu": (lambda x: x * limited(mp.erfc, 40)(-x / mp.sqrt(2)) / 2, 4),
    "(^ 3)": (lambda x: x**3, 2),
    "(^^ (-2))": (lambda x: x**-2, 2),
    "(^^ (-5))": (lambda x: x**-5, 5),
    "logBase": (lambda b, x: real(mp.log(x)) / real(mp.log(b)) if b != 1 else None, 4),
}
# test_accuracy.py has these at Float and Double.
ELEMENTARY = {
    **{name: getattr(mp, name) for name in ["sqrt", "log", "log1p", "sin", "cos", "tan", "atan2"]},
    **{name: getattr(mp, name) for name in ["asin", "acos", "atan", "asinh", "acosh", "atanh"]},
    **{name: limited(getattr(mp, name)) for name in ["exp", "expm1", "sinh", "cosh", "tanh"]},
    **{name: limited(getattr(mp, name), 30) for name in ["erf", "erfc"]},
    "log2": lambda x: mp.log(x) / mp.ln2,
    "hypot": mp.hypot,
    "(**)": power,
}
BINARY = ["logBase", "atan2", "hypot", "(**)"]


def check_numbers(f, functions):
    end = -f.lowest * math.log(2)  # of `exp`
    tails = [f.between(-end - 9, 12 - end * 0.9, COUNT // 3), f.between(-39, 9, COUNT // 3)]
    roots = [f.binades(COUNT // 5, e // 5 - 2, e // 5 + 2) for e in (f.lowest, -f.lowest)]
    xs = np.concatenate([f.anywhere(COUNT), *tails, *roots])
    xs = xs[xs != 0]
    ys = f.random.permutation(xs)
    calls = [f"zipWith {name} x y" if name in BINARY else f"map {name} x" for name in functions]
    results = call(f"[{', '.join(calls)}]", x=f.cast(xs), y=f.cast(ys))
    for (name, (function, bound)), row in zip(functions.items(), results, strict=True):
        for x, y, result in zip(exactly(xs), exactly(ys), row, strict=True):
            exact = function(x, y) if name in BINARY else function(x)
            assert exact is None or f.ulps(result, real(exact)) <= bound, (name, x, y, result)


def test_functions_of_numbers(f):
    check_numbers(f, OWN)


@full
@pytest.mark.parametrize("name", ["Half", "BFloat16"])
def test_elementary_functions_of_narrow_floats_round_once(name):
    check_numbers(Format(TYPES[name]), {k: (v, 0.501) for k, v in ELEMENTARY.items()})


@pytest.mark.parametrize("name", ["Half", "BFloat16"])
def test_narrow_roots_and_logarithms_round_once(name):
    check_numbers(Format(TYPES[name]), {k: (OWN[k][0], 0.501) for k in ("rsqrt", "logBase")})


def test_activations_reach_their_limits(f):
    results = call("[sigmoid x, silu x, gelu x]", x=np.array([-np.inf, np.inf, np.nan], f.dtype))
    expected = [[0, 1, np.nan], [0, np.inf, np.nan], [0, np.inf, np.nan]]
    np.testing.assert_array_equal(results.astype(float), expected)


def test_whole_powers_reach_both_ends(f):
    ns = np.arange(f.lowest - 3, f.maxexp + 3)
    ends = np.array([-(2**63), 2**63 - 1])
    halves, doubles, extreme = call(
        "(map (\\k -> (1 / x) ^^ negate k) n, map (x ^^) n,"
        " [b ^^ k | k <- e, b <- [x, -1, 1 / x]])",
        x=f.dtype(2),
        n=ns,
        e=ends,
    )
    exact = [mp.ldexp(1, int(n)) for n in ns]
    assert_within(f, 0.5, [halves, doubles], [exact, exact])
    assert extreme.astype(float).tolist() == [0, 1, np.inf, np.inf, -1, 0]


@pytest.mark.parametrize("name", ["Half", "BFloat16"])
def test_a_narrow_power_does_not_round_at_each_step(name):
    f = Format(TYPES[name])
    n = 2**f.digits * 4
    assert_within(f, 4, call("x ^ n", x=f.dtype(1 + f.eps), n=n), mp.mpf(1 + f.eps) ** n)


# Functions of vectors


def rows(f, width):
    """Each at one scale or of mixed sizes; of one sign or both; and some that hardly vary."""
    step = max(1, (f.maxexp - f.lowest) // (100 if IS_FULL else 12))
    exponents = [*range(f.lowest, f.maxexp, step), f.maxexp - 1, f.maxexp // 2, f.minexp // 2]
    scaled = [f.binades(width, max(f.lowest, e - 3), e + 1) for e in exponents]
    level = [np.full(width, row[0]) for row in scaled[::2]]
    uneven = [row * (1 - f.eps * f.random.integers(0, 3, width)) for row in level]
    mixed = [f.anywhere(width) for _ in range(6)]
    ends = [np.full(width, f.max), np.resize([f.max, -f.max], width), np.zeros(width)]
    return f.cast([*scaled, *np.abs(scaled), *level, *uneven, *mixed, *ends])


def standardized(xs, eps):
    with mp.workprec(2400):
        centred = xs - mp.fsum(xs) / len(xs)
        spread = mp.fsum(centred**2) / len(xs) + eps
        return centred / mp.sqrt(spread) if spread else centred * mp.nan


@pytest.mark.parametrize("width", [2, 37])
def test_means_and_norms(f, width):
    m = rows(f, width)
    means = [
        "map mean m",
        "mean t",
        "map (\\r -> avgPool2d (1, length r) (1, 1) [[[r]]] ! 0 ! 0 ! 0 ! 0) m",
    ]
    means += ["meanAxis 0 t", "head (mean (map (replicate 1) t))"] * IS_FULL
    norms = ["map norm m", *["map norm (transpose t)"] * IS_FULL]
    found = call(f"[{', '.join(means + norms)}]", m=m, t=np.ascontiguousarray(m.T))
    exact = exactly(m)
    for results in found[: len(means)]:
        assert_within(f, 1 + width / 4, results, exact.sum(1) / width, abs(exact).sum(1) / width)
    for results in found[len(means) :]:
        assert_within(f, 1.5 + width / 8, results, [mp.sqrt(mp.fsum(row**2)) for row in exact])


@pytest.mark.parametrize("width", [2, 37])
def test_normalisation(f, width):
    m, gain, bias = rows(f, width), f.between(0.5, 2, width), f.between(-1, 1, width)
    for eps in f.rounded([1e-5, 0, f.max]):
        layers, instances = call(
            "(map (layerNorm e g b) m, head (instanceNorm1d e [m]))",
            e=f.dtype(eps),
            g=f.cast(gain),
            b=f.cast(bias),
            m=m,
        )
        for row, layer, instance in zip(exactly(m), layers, instances, strict=True):
            exact = standardized(row, eps)
            # The rounding of the mean is magnified, by 1024 at most, and in Float at least.
            spread = mp.sqrt(mp.fsum((row - row.mean()) ** 2) / width + eps)
            slope = min(1024, max(abs(row)) / spread) if spread else 1
            scale = max(*abs(exact), slope * min(1, 2.0 ** (f.digits - 24)), f.tiny * 512)
            assert_within(f, 4, instance, exact, scale, (eps, row))
            assert_within(f, 4, layer, exact * gain + bias, 2 * max(1, scale), (eps, row))


def test_batch_normalisation(f):
    centres, variances, gains, biases = (f.anywhere(COUNT) for _ in range(4))
    variances, biases[::2] = abs(variances), 0
    centres[:3], variances[:3] = -f.max, f.max
    xs = np.stack([f.anywhere(COUNT), -centres, centres], axis=1)
    for eps in 0, f.max:
        statistics = dict(
            zip("cvgb", map(f.cast, [centres, variances, gains, biases]), strict=True)
        )
        image = f.cast(xs)[None, :, None]
        results = call("batchNorm2d e c v g b x", e=f.dtype(eps), **statistics, x=image)
        slopes = exactly(gains) / np.vectorize(mp.sqrt)(exactly(variances) + eps)
        terms = (exactly(xs) - exactly(centres)[:, None]) * slopes[:, None]
        assert_within(f, 4, results[0, :, 0], terms + biases[:, None], terms)


def test_probabilities(f):
    m = np.vstack([rows(f, 5), f.cast([[0, -12, -13, -50, -90], [0, -50, -60, -70, -80]])])
    results = call("(map softmax m, map logSoftmax m, map logSumExp m)", m=m)
    for row, shares, logs, total in zip(exactly(m), *results, strict=True):
        below = row - max(row)
        weights = np.array([limited(mp.exp, 2000)(x) for x in below])
        rest = mp.log1p(mp.fsum(sorted(weights)[:-1]))
        exact = weights / mp.fsum(weights)
        assert_within(f, 4, shares, exact, exact * (1 - below), row)
        second = min(2000, -sorted(below)[-2])  # whose rounding `exp` magnifies
        assert_within(f, 4, logs, below - rest, rest * (1 + second), row)
        assert_within(f, 3, total, max(row) + rest, 1, row)


def test_spread_and_order(f):
    sizes = [f.least * 16, f.tiny, 1, 2.0 ** (f.maxexp // 2 - 1), 2.0 ** (f.maxexp - 3)]
    m = f.cast(np.outer(sizes, [-3, 1, 1, 1] * 4))
    variances, deviations, middles, quarters, across = call(
        "[map var m, map std m, map median (abs m), map (quantile 0.25) m, std (transpose m)]",
        m=m,
    )
    exact = exactly(sizes)
    assert_within(f, 2, variances, 3 * exact**2)
    assert_within(f, 2, [deviations, across], [mp.sqrt(3) * exact] * 2)
    assert_within(f, 0, [middles, quarters], [exact, 0 * exact])


def test_narrow_windows_do_not_stall():
    xs = np.full(3000, 60000, np.float16)
    means, sums = call("(rollingMean 2999 x, rollingSum 3000 (x / x))", x=xs)
    assert means.tolist() == [60000] * 2 and sums.tolist() == [3000]


def test_long_arrays(f):
    """Neither their counts nor their partial sums fit in a narrow type."""
    xs = f.cast(np.resize([1, 3], LONG))
    mean, norm, total, share, log, layer, pooled, small = call(
        "(mean x, norm x, logSumExp x, softmax x ! 1, logSoftmax x ! 1, layerNorm 0 x x x ! 1,"
        " flatten (avgPool2d (100, 1000) (1, 1) [[chunksOf 1000 x]]) ! 0,"
        " dot (x / 1024) (x / 1024))",
        x=xs,
    )
    exact = mp.log(LONG // 2 * (mp.e + mp.e**3))
    assert_within(f, 0, [mean, layer, pooled], [2, 6, 2])
    assert_within(f, 2, [norm, total, log], [mp.sqrt(5 * LONG), exact, 3 - exact])
    assert_within(f, 16, [share, small], [mp.exp(3 - exact), mp.mpf(5 * LONG) / 2**20])


def test_long_arrays_at_the_ends_of_the_range(f):
    for size in f.max / 512, f.least * 8, f.tiny:
        xs = np.resize([size, size / 2], LONG)
        results = call(
            "[mean x, norm x, mean (filter (> 0) x), layerNorm 0 x x x ! 0]", x=f.cast(xs)
        )
        exact = [mp.mpf(size) * k for k in (0.75, mp.sqrt(LONG * 0.625), 0.75, 2)]
        assert_within(f, 16, results, exact)


def test_means_and_norms_keep_infinities_and_nans(f):
    m = np.array([[np.inf, 1], [np.inf, -np.inf], [np.nan, 1], [-np.inf, f.max]], f.dtype)
    results = call("[map mean m, map norm m]", m=m).astype(float)
    expected = [[np.inf, np.nan, np.nan, -np.inf], [np.inf, np.inf, np.nan, np.inf]]
    np.testing.assert_array_equal(results, expected)


def test_products(f):
    sizes = [2.0**14, 2.0**-14]
    dip = math.sqrt(f.least) * 3.3  # its square is subnormal
    ends = [f.max, f.least, -3], [f.max] * 9 + [0], [f.max, f.max, f.least], [dip, dip, f.max]
    for xs in np.repeat(sizes, 5000), np.tile(sizes, 5000), *ends, ends[-1][::-1]:
        xs = f.cast(xs)
        results = call("product x : product m ++ productAxis 0 m", x=xs, m=np.stack([xs, xs], 1))
        assert_within(f, 1.5, results, [mp.fprod(exactly(xs))] * 5)
    odd = np.array([[np.inf, -2], [np.inf, 0], [np.nan, 1], [-0.0, 1], [f.max, 2]], f.dtype)
    assert str(call("map product m", m=odd).astype(float).tolist()) == "[-inf, nan, nan, -0.0, inf]"


def test_sums_of_halves_pass_through_totals_that_do_not_fit():
    xs = np.repeat(np.float16([60000, -60000, 0]), [4, 4, 1])
    ys = np.full(9, 2, np.float16)
    results = call(
        "[sum x, sumAxis 0 x, dot x y, trace (outer x (y / 2)), head (matvec [x] y)]"
        " ++ flatten (batchMatmul [[x]] [transpose [y]]) ++ flatten (matmul [x] (transpose [y]))"
        " ++ flatten (conv2d conv2dDefaults [[chunksOf 3 y]] [[chunksOf 3 x]])"
        " ++ flatten (conv1d conv1dDefaults [chunksOf 3 y] [chunksOf 3 x])",
        x=xs,
        y=ys,
    )
    assert results.tolist() == [0] * 9


def test_a_narrow_convolution_rounds_once():
    f = Format(TYPES["BFloat16"])
    weights, image = f.between(-1, 1, (1, 8, 3, 3)), f.between(-1, 1, (40, 8, 3, 3))
    results = call("flatten (conv2d conv2dDefaults w x)", w=f.cast(weights), x=f.cast(image))
    assert_within(f, 0.51, results, exactly((weights * image).sum((1, 2, 3))))


def test_quantisation(f):
    scale = f.rounded(0.01)
    whole, back, wide = call(
        "(quantize s 5 (1000 + 0 * s) :: Int32, dequantize s 5 (100005 :: Int32),"
        " dequantize (s / 512 / 512) (-1) (maxBound :: Int))",
        s=f.dtype(scale),
    )
    assert whole == round(1000 / scale) + 5
    assert_within(f, 1, back, mp.mpf(float(scale)) * 100000)
    if f.max > 2**63:
        assert_within(f, 1, wide, mp.mpf(float(scale)) * 2**45)


def test_each_channel_may_have_its_own_scale():
    scales = np.float16([2**-7, 2**-10])
    assert call("dequantize s 5 (131077 :: Int32)", s=scales).tolist() == [1024, 128]


def test_running_sums_do_not_stall():
    ones = np.ones(1000, TYPES["BFloat16"])
    assert call("cumsum x", x=ones).tolist() == np.arange(1, 1001).astype(ones.dtype).tolist()
    column = np.float32([2**24, 1, 1, 1, 1])[:, None]
    assert call("cumsum x", x=column)[-1].tolist() == [2**24 + 4]


def test_a_running_sum_of_floats_comes_back_into_range():
    xs = np.float32([3e38, 3e38, -3e38])
    assert call("cumsum x", x=xs).tolist() == [xs[0], np.inf, xs[0]]


@pytest.mark.parametrize("name", ["BFloat16", "Float"])
def test_squares_and_sums_past_the_end_of_float(name):
    f = Format(TYPES[name])
    for size in 2.0**66, 2.0**125, 2.0**-100:
        results = call(
            "norm x : mean x : layerNorm 0 [1, 1] [0, 0] x", x=f.cast([3 * size, 4 * size])
        )
        assert_within(f, 1, results, [5 * size, 3.5 * size, -1, 1])


# How they run


@pytest.mark.parametrize(("name", "flops"), [("mean", 2), ("norm", 3), ("product", 4)])
def test_spares_fuse_and_cost_nothing_until_they_are_needed(name, flops):
    """Each element takes the `map`'s one operation, and those of the plain formula."""
    xs = np.ones(1000)
    report = arrlang.function(f"\\xs -> fused ({name} (map (* 3) xs))").report(xs).to_dict()
    (kernel,) = report["kernels"]
    assert kernel["flops"] <= flops * xs.size


def test_spares_leave_a_loop_whose_elements_come_from_a_branch():
    big = 2.0**1023
    m = np.array([[big, 1], [-1, 5], [big, 3], [1 / big, 2], [1 / big, 2]])
    results = call("let kept = filter ((> 0) . head) in [mean (kept m), product (kept m)]", m=m)
    assert results.tolist() == [[big / 2, 2], [1, 12]]


def test_rescued_results_do_not_depend_on_the_threads():
    xs = np.random.default_rng(1).uniform(0.5, 1, 2_000_000) * 1e308
    before, results = arrlang.get_threads(), set()
    try:
        for count in 1, 3:
            arrlang.set_threads(count)
            results.add(call("(mean x, norm (x / 4096))", x=xs))
    finally:
        arrlang.set_threads(before)
    (found,) = results
    assert found == pytest.approx([(xs / 1e308).mean() * 1e308, math.hypot(*xs / 4096)], rel=1e-14)


# Ranges


def test_evenly_spaced_numbers(f):
    ends = [(-f.max, f.max), (f.max, f.least), (0, 7 * f.least), (f.tiny, 3 * f.tiny), (0, 1)]
    for start, stop in ends:
        for n in 5, LONG:
            points = call("linspace a b n", a=f.dtype(start), b=f.dtype(stop), n=n)
            assert (points[0], points[-1], len(points)) == (start, stop, n)
            where = np.unique(np.linspace(0, n - 1, 23).astype(int))
            exact = [start + (mp.mpf(stop) - start) * int(i) / (n - 1) for i in where]
            assert_within(f, 2, points[where], exact, -min(start, 0) or start)


def test_ranges(f):
    half, largest = 2.0 ** (f.maxexp - 1), Fraction(f.max)
    for a, b, c in [
        (-half, -half / 2, half),
        (-half, half, half),
        (half, 0, -half),
        (0, half, f.max),
        (f.least, 2 * f.least, 9 * f.least),
        (0, 0.5, 33024),
        (-30720, -29696, 59392),
    ]:
        a, b, c = map(Fraction, f.rounded([a, b, c]))
        points = (a + i * (b - a) for i in range(math.floor((c - a) / (b - a) + Fraction(3, 2))))
        exact = [float(x) for x in points if abs(x) <= largest]
        ends = dict(zip("abc", f.cast([a, b, c]), strict=True))
        bounded, endless = call("([a, b .. c], take n [a, b ..])", **ends, n=len(exact))
        assert bounded.tolist() == endless.tolist() == f.cast(exact).tolist(), (a, b, c)


def test_ranges_that_count_further_than_their_type(f):
    edge = 2.0**f.digits
    for a, c in (edge - 4, edge + 8), (f.max, f.max), (-min(edge, 2**24) * 1.5, 4):
        a, c = f.rounded([a, c])
        count, last, same = call(
            "(length [a .. c], last [a .. c], [a ..] !! n)",
            a=f.dtype(a),
            c=f.dtype(c),
            n=int(c - a),
        )
        assert (count, last, same) == (c - a + 1, c, c)


def test_random_numbers_keep_their_distributions(f):
    moments = "\\v -> [mean v, mean (v * v), minimum v, maximum v]"
    flat, bell = call(
        f"map ({moments}) [map (x *) (uniform 1 n), normal 1 n]", x=f.dtype(1), n=LONG
    ).astype(float)
    np.testing.assert_allclose([*flat[:2], *bell[:2]], [1 / 2, 1 / 3, 0, 1], atol=0.015)
    assert flat[2] >= 0 and flat[3] < 1 and -6 < bell[2] < -3.5 and 3.5 < bell[3] < 6


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("grad norm [3e200, 4e200]", [0.6, 0.8]),
        ("snd (valueAndGrad norm [3e-200, 4e-200])", [0.6, 0.8]),
        ("grad logSumExp [1e200, 1e200]", [0.5, 0.5]),
        ("jacobian softmax [1000.0, 1000]", [[0.25, -0.25], [-0.25, 0.25]]),
        ("hessian logSumExp [1000.0, 1000]", [[0.25, -0.25], [-0.25, 0.25]]),
    ],
)
def test_derivatives(text, expected):
    module = arrlang.compile(f"import Diff\nimport NN\nmain = {text}")
    np.testing.assert_allclose(module.main(), expected, rtol=1e-15)


# These round once at most, or only move numbers about. tests/programs and tests/hazards check them.
ONE_STEP = """
    + - * / negate abs signum subtract fma fromIntegral realToFrac truncate round floor ceiling
    fround ffloor fceil castFloatToWord32 castWord32ToFloat castDoubleToWord64 castWord64ToDouble
    infinity nan pi isNaN isInfinite succ pred fromEnum zeros ones eye outer relu
    realPart imagPart conjugate
    toEnum fromInteger fromRational toRational properFraction genericLength
"""
POLAR = "polar mkPolar"  # `magnitude` with `phase`, and a multiple of `cis`
# These overflow where a sum does, or call functions above. tests/numerical checks them.
COMPOSED = """
    cov histogram attention causalAttention maskedAttention crossEntropy tril triu
    conv1dChannelsLast conv2dChannelsLast avgPool2dChannelsLast maxPool2dChannelsLast
    exponential standardGamma weightedChoice fft ifft rfft irfft fft2 ifft2 convolve
    solve solveLower solveUpper inv det slogdet cholesky lu qr lstsq eigh svd
"""
SPECIAL = "log10 exp2 cbrt gamma lgamma digamma erfinv"  # test_accuracy.py has them
RANGES = "enumFrom enumFromThen enumFromTo enumFromThenTo"  # written with brackets above


def test_every_function_that_can_take_floats_is_covered():
    here = Path(__file__).parent
    page = (here.parents[1] / "docs/library.md").read_text("utf-8")
    page = re.sub(r"(?s)\n### Classes\n.*?\n## ", "\n## ", page)  # it lists no functions
    entries = re.findall(r"^\| `(\S+)` \| `(.*?)` \|", page, re.MULTILINE)
    numeric = r"\b(Num|Fractional|Floating|Real\w*|Enum|Complex|Float|Double)\b"
    names = {name for name, type_ in entries if re.search(numeric, type_)}
    text = "".join(
        (here / file).read_text("utf-8") for file in ("test_range.py", "test_complex.py")
    )
    quoted = " ".join(re.findall(r'"([^"\n]*)"', text))
    elsewhere = f"{ONE_STEP} {POLAR} {COMPOSED} {SPECIAL} {RANGES}".split()
    covered = {*re.findall(r"\w+|[\^*]+", quoted), *elsewhere}
    assert len(names) > 90 and names - covered == set()
