"""Complex functions over the whole range against mpmath, and at Annex G's special values.

Run as a script, this prints the table in docs/math.md from a denser sample.
"""

import math

import numpy as np
import pytest
from floats import Format, call, mp
from sampling import IS_FULL, sampled

PARTS = {np.complex64: np.float32, np.complex128: np.float64}
BOUND = 8
COUNT = 300 if IS_FULL else 20

ELEMENTARY = ["sqrt", "exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh"]
ELEMENTARY += ["asin", "acos", "atan", "asinh", "acosh", "atanh"]


def sigmoid(z):
    return 1 / (1 + mp.exp(-z))


def tanh(z):
    """The quotient's imaginary part is a difference that cancels to about exp (-2 |x|)."""
    with mp.extraprec(3 * int(abs(z.real))):
        return mp.sinh(z) / mp.cosh(z)


def tamed(function, axis):
    """The function, with one part kept to where any larger value gives the same floats."""

    def limited(z):
        x, y = (
            max(-3000, min(p, 3000)) if k == axis else p for k, p in enumerate([z.real, z.imag])
        )
        return function(mp.mpc(x, y))

    return limited


# Each part of these is accurate by itself.
BY_PARTS = {
    **{name: getattr(mp, name) for name in ELEMENTARY},
    **{name: tamed(getattr(mp, name), 0) for name in ["exp", "sinh", "cosh"]},
    **{name: tamed(getattr(mp, name), 1) for name in ["sin", "cos"]},
    "tanh": tamed(tanh, 0),
    "tan": tamed(lambda z: -1j * tanh(1j * z), 1),
    "log1p": lambda z: mp.log(1 + z),
    "log2": lambda z: mp.log(z) / mp.ln2,
    "recip": lambda z: 1 / z,
    "signum": lambda z: z / abs(z),
    "abs": lambda z: mp.mpc(abs(z)),
    "(:+ 0) . magnitude": lambda z: mp.mpc(abs(z)),
    "(:+ 0) . phase": lambda z: mp.mpc(mp.arg(z)),
    "cis . realPart": lambda z: mp.expj(z.real),
}
# A part of these can be a difference, so its error counts against the magnitude.
AS_A_WHOLE = {
    "expm1": tamed(lambda z: mp.exp(z) - 1, 0),
    "rsqrt": lambda z: 1 / mp.sqrt(z),
    "(^ 3)": lambda z: z**3,
    "(^^ (-2))": lambda z: z**-2,
    "logBase (3 :+ 1)": lambda z: mp.log(z) / mp.log(3 + 1j),
    "sigmoid": tamed(sigmoid, 0),
    "silu": lambda z: z * tamed(sigmoid, 0)(z),
}
UNARY = BY_PARTS | AS_A_WHOLE

each_type = pytest.mark.parametrize("dtype", PARTS if IS_FULL else [np.complex128])


def each_case(names):
    """Both types share their code, so only a full run tries every function at `Complex Float`."""
    single = [name for name in names if IS_FULL or name in ("log", "tanh", "asinh")]
    cases = [(name, np.complex128) for name in names] + [(name, np.complex64) for name in single]
    return pytest.mark.parametrize(("name", "dtype"), cases)


def joined(xs, ys, dtype):
    zs = np.empty(len(xs), dtype)
    zs.real, zs.imag = xs, ys
    return zs


def points(f, dtype, count):
    """Anywhere; near the unit circles around 0 and -1; by the branch points; where `exp` ends."""
    angles, end = f.random.uniform(-np.pi, np.pi, count // 4), f.maxexp * math.log(2)
    ones = f.rounded(
        f.random.choice([-1, 1], count) * (1 + f.eps * f.random.integers(-2, 3, count))
    )
    large = f.between(0.95 * end, 2.2 * end, count) * f.random.choice([-1, 1], count)
    large[::2] = f.between(end - 2, end + 9, count)[::2] * f.random.choice([-1, 1], count)[::2]
    pairs = [(f.anywhere(2 * count), f.anywhere(2 * count))]
    pairs += [(np.cos(angles) - shift, np.sin(angles)) for shift in (0, 1)]
    for special in ones[: count // 2], large[: count // 2]:
        pairs += [(special, f.anywhere(len(special))), (f.anywhere(len(special)), special)]
    return joined(*map(np.concatenate, zip(*pairs, strict=True)), dtype)


def mapped(name, zs):
    return call(f"map ({name}) z", z=zs)


def error(f, result, exact, scales=(0, 0)):
    parts = zip([result.real, result.imag], [exact.real, exact.imag], scales, strict=True)
    return max(f.ulps(*part) for part in parts)


def enough_bits(*zs):
    """For mpmath's formulas to keep the smaller part, and to add 1 to a square."""
    exponents = [abs(math.frexp(part)[1]) for z in zs for part in (z.real, z.imag)]
    return mp.workprec(150 + 3 * max(exponents))


def worst(name, dtype, count):
    f = Format(PARTS[dtype])
    zs, errors = points(f, dtype, count), []
    for z, result in zip(zs.tolist(), mapped(name, zs).tolist(), strict=True):
        with enough_bits(z):
            exact = mp.mpc(UNARY[name](mp.mpc(z)))
            scale = abs(exact) if name in AS_A_WHOLE else 0
            if name in ("sigmoid", "silu"):  # near a pole, the rounding of exp z is magnified
                scale *= max(1, abs(tamed(sigmoid, 0)(mp.mpc(z))))
            if abs(exact) > f.max and scale:  # it need only be an infinity
                assert max(abs(result.real), abs(result.imag)) > f.max / 2 or np.isinf(result), z
            else:
                errors.append((error(f, result, exact, (scale, scale)), str(z), str(result)))
    return max(errors)


@each_case(sampled(UNARY, 2))
def test_the_whole_range(name, dtype):
    found = worst(name, dtype, COUNT)
    assert found[0] <= BOUND, found


@each_type
def test_products_and_quotients_are_as_accurate_as_their_terms(dtype):
    f = Format(PARTS[dtype])
    a, b, c, d = (f.anywhere(20 * COUNT) for _ in range(4))
    # Products just past the end of the range, whose differences are inside it.
    angles = f.random.uniform(0, np.pi, (2, COUNT))
    size = math.sqrt(f.max) * 1.15
    a[:COUNT], c[:COUNT] = f.rounded(size * np.cos(angles))
    b[:COUNT], d[:COUNT] = f.rounded(size * np.sin(angles))
    for part in a, b, c:
        part[f.random.integers(COUNT, len(a), COUNT)] = 0
    zs, ws = joined(a, b, dtype), joined(c, d, dtype)
    for z, w, product, quotient in zip(zs, ws, *call("(z * w, z / w)", z=zs, w=ws), strict=True):
        p, q = mp.mpc(complex(z)), mp.mpc(complex(w))
        terms = (
            abs(p.real * q.real) + abs(p.imag * q.imag),
            abs(p.real * q.imag) + abs(p.imag * q.real),
        )
        assert error(f, product, p * q, terms) <= 2, (z, w)
        assert error(f, quotient, p / q, [term / abs(q) ** 2 for term in terms]) <= 4, (z, w)


@each_type
def test_a_power_is_as_accurate_as_its_exponent(dtype):
    f = Format(PARTS[dtype])
    zs = joined(f.anywhere(4 * COUNT), f.anywhere(4 * COUNT), dtype)
    ws = joined(f.between(-1.5, 1.5, len(zs)), f.between(-2, 2, len(zs)), dtype)
    for z, w, result in zip(zs.tolist(), ws.tolist(), call("z ** w", z=zs, w=ws), strict=True):
        exponent = w * mp.log(z)
        exact = mp.exp(exponent)
        allowed = 1 if dtype is np.complex64 else 4 * (1 + abs(exponent))
        assert error(f, result, exact, [abs(exact)] * 2) <= allowed, (z, w)


# Special values


def specials(dtype):
    f = Format(PARTS[dtype])
    sizes = np.array([0, f.least, 0.5, 1, 2, 1000, f.max, np.inf, np.nan])
    xs, ys = np.meshgrid(*[np.concatenate([sizes, -sizes])] * 2)
    return joined(xs.ravel(), ys.ravel(), dtype)


@each_case(ELEMENTARY)
def test_special_values_and_branch_cuts_are_those_of_c(name, dtype):
    """NumPy calls the C library. Annex G leaves some signs open where a part is not finite."""
    zs = specials(dtype)
    results = mapped(name, zs)
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(zs.astype(np.clongdouble)).astype(dtype)
        got, want = (xs.view(PARTS[dtype]).reshape(-1, 2) for xs in (results, expected))
        close = (got == want) | (abs(got - want) <= BOUND * np.spacing(abs(want) / 2) * 2)
    is_open = np.isnan(zs) | np.isnan(expected) | (np.isinf(zs.real) & np.isinf(zs.imag))
    if name in ELEMENTARY[9:] or name in ("sqrt", "log"):
        is_open = np.isnan(zs)
    same_sign = np.signbit(got) == np.signbit(want)
    right = np.where(is_open[:, None], close | (got == -want), close & same_sign)
    right = np.where(np.isnan(want), np.isnan(got), right).all(axis=1)
    assert right.all(), np.column_stack([zs, results, expected])[~right]


@each_type
def test_infinities_in_products_and_quotients(dtype):
    """A number with an infinite part is an infinity, even if the other part is NaN."""
    zs, ws = (xs.ravel() for xs in np.meshgrid(specials(dtype), specials(dtype)))
    product, quotient = call("(z * w, z / w)", z=zs, w=ws)
    nonzero_z, nonzero_w = (np.isinf(xs) | (np.isfinite(xs) & (xs != 0)) for xs in (zs, ws))
    assert np.isinf(product[(np.isinf(zs) & nonzero_w) | (nonzero_z & np.isinf(ws))]).all()
    assert np.isinf(quotient[(np.isinf(zs) & np.isfinite(ws)) | (nonzero_z & (ws == 0))]).all()
    assert (quotient[np.isfinite(zs) & np.isinf(ws)] == 0).all()
    finite = np.isfinite(zs) & np.isfinite(ws)
    assert not np.isnan(product[finite]).any() and not np.isnan(quotient[finite & (ws != 0)]).any()


@each_type
def test_magnitude_and_phase_are_hypot_and_atan2(dtype):
    zs = specials(dtype)
    sizes, angles = call("(map magnitude z, map phase z)", z=zs)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(sizes, np.hypot(zs.real, zs.imag), rtol=2e-7)
        np.testing.assert_allclose(angles, np.arctan2(zs.imag, zs.real), rtol=2e-7)


@each_type
def test_a_result_does_not_depend_on_which_paths_its_neighbours_take(dtype):
    zs = points(Format(PARTS[dtype]), dtype, 16)
    for name in "exp", "recip", "asin":
        alone = [mapped(name, zs[i : i + 1])[0] for i in range(len(zs))]
        np.testing.assert_array_equal(mapped(name, zs), alone)


@each_type
def test_means_and_spaced_points_stay_in_range(dtype):
    f = Format(PARTS[dtype])
    zs = joined([f.max] * 4, [f.least] * 4, dtype)
    whole, rows, points = call("(mean z, mean [z, z], linspace (negate (head z)) (head z) 3)", z=zs)
    assert whole == zs[0] and (rows == zs).all() and points.tolist() == [-zs[0], 0, zs[0]]


@each_type
def test_products_of_arrays_stay_in_range(dtype):
    f = Format(PARTS[dtype])
    for sizes in np.repeat([2.0**40, 2.0**-40], 32), [f.max / 2, f.max / 2, f.tiny / 16, f.tiny]:
        zs = (np.resize([1 + 1j, 0.5 - 0.25j], len(sizes)) * sizes).astype(dtype)
        exact = mp.fprod(map(mp.mpc, zs.tolist()))
        for result in call("product z : product (map (replicate 1) z)", z=zs):
            assert error(f, result, exact, [abs(exact)] * 2) <= BOUND


def test_layers_take_complex_numbers():
    zs = np.complex64([1 + 2j, 3 - 1j])
    results = call(
        "dequantize (head z) 1 (5 :: Int8) : flatten (conv1d conv1dDefaults [[z]] [[z]])", z=zs
    )
    assert results.tolist() == [4 + 8j, 5 - 2j]


if __name__ == "__main__":
    for name in UNARY:
        found = [worst(name, dtype, 300) for dtype in reversed(PARTS)]
        shown = name.removeprefix("(:+ 0) . ").removesuffix(" . realPart")
        print(f"| `{shown}` |", *(f"{error:.1f} |" for error, *_ in found), flush=True)
