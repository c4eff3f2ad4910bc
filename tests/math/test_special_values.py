"""Zeros, infinities, NaN and exact cases, against C's answers as NumPy and `math` give them."""

import math

import numpy as np
import pytest
from sampling import sampled

import arrlang

pytestmark = pytest.mark.parametrize("dtype", [np.float64, np.float32])

UNARY = {
    **{name: getattr(np, name) for name in ["exp", "expm1", "log", "log1p", "log2"]},
    **{name: getattr(np, name) for name in ["sin", "cos", "tan", "sinh", "cosh", "tanh"]},
    **{name: getattr(np, name) for name in ["asin", "acos", "atan", "asinh", "acosh", "atanh"]},
    **{name: np.vectorize(getattr(math, name), otypes="d") for name in ["erf", "erfc"]},
    **{name: getattr(np, name) for name in ["exp2", "log10", "cbrt"]},
}
BINARY = {"atan2": np.atan2, "hypot": np.hypot, "(**)": np.power}


def specials(dtype):
    info = np.finfo(dtype)
    odd = 2.0 ** (info.nmant + 1) - 1
    sizes = [0, info.smallest_subnormal, info.tiny, 0.5, 1, 2, 2.5, 3, 1000, odd, odd + 1, info.max]
    positive = np.array([*sizes, np.inf, np.nan], dtype)
    return np.concatenate([positive, -positive])


def run(name, *arguments):
    return arrlang.function(f"{'map' if len(arguments) == 1 else 'zipWith'} {name}")(*arguments)


def assert_as_in_c(name, reference, *arguments):
    """Zeros, ones and infinities match to the bit, NaN is NaN, and the rest is within 2 ULP."""
    results = run(name, *arguments)
    with np.errstate(all="ignore"):
        expected = reference(*(xs.astype(np.longdouble) for xs in arguments)).astype(results.dtype)
        unit = abs(expected) - np.nextafter(abs(expected), 0)
        allowed = np.where(np.isin(abs(expected), [0, 1, np.inf]), 0, 2 * unit)
        close = (results == expected) | (abs(results - expected) <= allowed)
    same_sign = np.signbit(results) == np.signbit(expected)
    right = np.where(np.isnan(expected), np.isnan(results), close & same_sign)
    assert right.all(), np.column_stack([*arguments, results, expected])[~right]


@pytest.mark.parametrize("name", UNARY)
def test_special_arguments(name, dtype):
    assert_as_in_c(name, UNARY[name], specials(dtype))


def test_poles_and_ends_of_the_special_functions(dtype):
    inf, nan, big = np.inf, np.nan, np.finfo(dtype).max
    xs = np.array([0, -0.0, 1, -1, 2, -2, big, -big, inf, -inf, nan], dtype)
    expected = {  # None where the value is an ordinary number
        "gamma": [inf, -inf, 1, nan, 1, nan, inf, nan, inf, nan, nan],
        "lgamma": [inf, inf, 0, inf, 0, inf, inf, inf, inf, inf, nan],
        "digamma": [-inf, inf, None, nan, None, nan, None, nan, inf, nan, nan],
        "erfinv": [0, -0.0, inf, -inf, nan, nan, nan, nan, nan, nan, nan],
    }
    for name, values in expected.items():
        for x, y, value in zip(xs, run(name, xs).tolist(), values, strict=True):
            assert math.isfinite(y) if value is None else str(y) == str(float(value)), (name, x)


def test_factorials_cubes_and_powers_of_ten_are_exact(dtype):
    ns = np.arange(1, 24 if dtype is np.float64 else 15, dtype=dtype)
    np.testing.assert_array_equal(run("gamma", ns), [float(math.factorial(int(n) - 1)) for n in ns])
    xs = np.arange(-256, 257, dtype=dtype)
    np.testing.assert_array_equal(run("cbrt", xs * xs * xs), xs)
    ks = np.arange(
        -int(np.log10(np.finfo(dtype).max)) + 1, np.log10(np.finfo(dtype).max), dtype=int
    )
    np.testing.assert_array_equal(run("log10", np.array([f"1e{k}" for k in ks], dtype)), ks)


@pytest.mark.parametrize("name", BINARY)
def test_every_pair_of_special_arguments(name, dtype):
    xs, ys = np.meshgrid(specials(dtype), specials(dtype))
    assert_as_in_c(name, BINARY[name], xs.ravel(), ys.ravel())


@pytest.mark.parametrize("name", sampled(["exp", "expm1", "log", "sin", "asinh", "erfc"], 2))
def test_a_result_does_not_depend_on_which_paths_its_neighbours_take(name, dtype):
    xs = np.concatenate([specials(dtype), np.linspace(-3, 3, 37, dtype=dtype)])
    alone = [run(name, xs[i : i + 1])[0] for i in range(len(xs))]
    np.testing.assert_array_equal(run(name, np.tile(xs, 4)), np.tile(alone, 4))


def test_whole_powers_that_fit_are_exact(dtype):
    limit = 2 ** (np.finfo(dtype).nmant + 1)
    cases = [(x, y, x**y) for x in range(-300, 301) for y in range(54) if abs(x**y) <= limit]
    xs, ys, expected = np.array(cases, dtype).T.copy()
    np.testing.assert_array_equal(run("(**)", xs, ys), expected)


def test_powers_of_two_and_their_logarithms_are_exact(dtype):
    info = np.finfo(dtype)
    exponents = np.arange(info.minexp - info.nmant, info.maxexp)
    ys, powers = exponents.astype(dtype), np.ldexp(dtype(1), exponents)
    np.testing.assert_array_equal(run("(**)", np.full_like(ys, 2), ys), powers)
    np.testing.assert_array_equal(run("exp2", ys), powers)
    np.testing.assert_array_equal(run("log2", powers), ys)


def test_exact_roots(dtype):
    xs = np.arange(1, 50, dtype=dtype)
    np.testing.assert_array_equal(run("(**)", xs * xs, np.full_like(xs, 0.5)), xs)
    np.testing.assert_array_equal(run("(**)", (xs * xs) ** 2, np.full_like(xs, 0.25)), xs)


def test_right_triangles_are_exact_at_every_scale(dtype):
    info = np.finfo(dtype)
    scales = np.ldexp(dtype(1), np.arange(info.minexp - info.nmant, info.maxexp - 2))
    np.testing.assert_array_equal(run("hypot", 3 * scales, 4 * scales), 5 * scales)


def test_familiar_values_are_correctly_rounded(dtype):
    def value(name, *arguments):
        return run(name, *(np.array([x], dtype) for x in arguments))[0]

    assert value("exp", 1) == dtype(math.e)
    assert value("log", 1024) / value("log", 2) == 10
    assert value("log", 100) / value("log", 10) == 2
    assert value("sin", math.pi / 2) == -value("cos", math.pi) == 1
    assert value("acos", -1) == value("atan2", 0, -1) == dtype(math.pi)
    assert 4 * value("atan", 1) == 2 * value("asin", 1) == dtype(math.pi)
