"""The module FFT against NumPy. Compiling takes most of the time, so functions are used widely."""

from functools import cache

import numpy as np
import pytest
from gpu import simulator
from sampling import full

import arrlang

# The first takes no short cut, so that the first call compiles every method.
SHORT = [131, *range(1, 66), 77, 121, 127, 254, 360, 1024, 2310, 4096]
LONG = [4097, 4099, 4100, 8192, 3**8, 127 * 127, 2 * 8191, 30030, 65537, 2**17]


@cache
def function(text, **options):
    return arrlang.compile(f"import FFT\nimport Diff\nf {text}", **options).f


def noise(*shape, dtype=np.complex128):
    rng = np.random.default_rng(shape)
    real, imaginary = rng.standard_normal((2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def exactly(transform, x, *more):
    return transform(x.astype(np.clongdouble if x.dtype.kind == "c" else np.longdouble), *more)


def assert_close(found, wanted, epsilons=5):
    """In the Euclidean norm. pocketfft's error is up to 3 epsilons."""
    assert found.shape == wanted.shape
    limit = epsilons * np.finfo(found.dtype).eps * np.linalg.norm(wanted.ravel())
    assert np.linalg.norm((found - wanted).ravel()) <= limit


def test_batches_of_any_length():
    for n in SHORT + LONG:
        rows = noise(9 if n < 5000 else 1, n)
        assert_close(function("= map fft")(rows), exactly(np.fft.fft, rows))


@pytest.mark.parametrize("n", [131, 60, 4096, 5000])
def test_hard_inputs(n):
    k = np.arange(n)
    tone, graded = np.exp(2j * np.pi * 7 * k / n), noise(n) * np.logspace(-100, 100, n)
    rows = np.array([k == n - 1, np.ones(n), tone, graded, 1e8 + noise(n), 1e-140 * noise(n)])
    for found, wanted in zip(function("= map fft")(rows), exactly(np.fft.fft, rows), strict=True):
        assert_close(found, wanted)


@pytest.mark.parametrize("n", [131, 12, 5000])
def test_a_nan_stays_in_its_row(n):
    rows = noise(5, n)
    rows[2, 3] = np.nan
    assert (np.isnan(function("= map fft")(rows)) == np.isnan(np.fft.fft(rows))).all()


def test_empty_arrays():
    assert function("= map fft")(noise(0, 131)).shape == (0, 131)
    with pytest.raises(arrlang.ArrError, match="in `fft`, the array is empty"):
        function("= map fft")(noise(2, 0))


def check_real(dtype, lengths):
    there_and_back = function("xs = let zs = rfft xs in (zs, irfft (length xs) zs)")
    for n in lengths:
        xs = noise(n, dtype=dtype)
        spectrum, again = there_and_back(xs)
        assert again.dtype == dtype and spectrum[0].imag == 0
        assert_close(spectrum, exactly(np.fft.rfft, xs))
        assert_close(again, xs, epsilons=8)


@full
def test_real_transforms_of_floats():
    check_real(np.float32, [*range(1, 17), 1000, 1001])


def test_real_transform():
    for n in *range(1, 17), 1000, 1001:
        xs = noise(n, dtype=np.float32)
        assert_close(function("= rfft")(xs), exactly(np.fft.rfft, xs))


def test_convolution():
    for n, m in (1, 1), (7, 3), (3, 7), (500, 80), (80, 80):
        xs, ys = np.arange(n) % 7 - 3, np.arange(m) ** 3
        assert (function("= convolve")(xs, ys) == np.convolve(xs, ys)).all()
    with pytest.raises(arrlang.ArrError, match="in `convolve`, the array is empty"):
        function("= convolve")(xs, ys[:0])


def check_convolution(dtype):
    for n, m in (400, 81), (81, 5000), (3000, 3000), (20001, 1500):
        xs, ys = noise(n, dtype=dtype), noise(m, dtype=dtype)[::-1].copy()
        wanted = np.convolve(xs.astype(np.complex128), ys)
        assert_close(function("= convolve")(xs, ys), wanted, epsilons=10)
    xs[5000] = np.nan
    assert np.isnan(function("= convolve")(xs, ys)).sum() == m


def test_the_gradient_is_the_transposed_transform():
    zs, weights = noise(2, 12)
    back = function("zs ws = snd (vjp fft zs ws)")
    assert_close(back(zs, weights), 12 * exactly(np.fft.ifft, weights))


def on_the_gpu(text, *arguments):
    driver = None if simulator.ON_A_CARD else simulator.install()
    found = np.asarray(function(text, device="cuda")(*arguments))
    if driver:
        driver.check()
    return found


@full
def test_on_the_gpu():
    for n in 60, 131:
        zs = noise(n)
        assert_close(on_the_gpu("= fft", zs), exactly(np.fft.fft, zs))


@full
def test_a_batch_on_the_gpu():
    for n in 131, 28, 1:
        rows = noise(3, n)
        assert_close(on_the_gpu("= map fft", rows), exactly(np.fft.fft, rows))


@full
@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_single_inverses(dtype):
    for n in [*SHORT, *range(66, 300), *LONG, 1000003]:
        zs = noise(n, dtype=dtype)
        assert_close(function("= ifft")(zs), exactly(np.fft.ifft, zs))


@full
def test_real_transforms_of_doubles():
    check_real(np.float64, SHORT + LONG)


@full
def test_irfft_cuts_or_pads():
    rows, inverse = noise(5, 6), function("n = map (irfft n)")
    for n in 262, *range(1, 20):
        assert_close(inverse(n, rows), exactly(np.fft.irfft, rows, n))
    for n in 0, -3:
        with pytest.raises(arrlang.ArrError, match=f"in `irfft`, the length {n} must be positive"):
            inverse(n, rows)


@full
@pytest.mark.parametrize("name", ["fft2", "ifft2"])
def test_two_axes(name):
    for shape in (131, 6), (1, 1), (1, 5), (16, 1), (30, 64), (3, 4100):
        m = noise(*shape)
        assert_close(function(f"= {name}")(m), exactly(getattr(np.fft, name), m))
    for shape in (0, 3), (3, 0):
        with pytest.raises(arrlang.ArrError, match=f"in `{name}`, the array is empty"):
            function(f"= {name}")(noise(*shape))


@full
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
def test_long_convolution(dtype):
    check_convolution(dtype)


@full
def test_derivatives_of_a_spectrum():
    """By Parseval's theorem, the energy is `n * sum (xs ^ 2)`."""
    energy = "energy = sum . map ((^ 2) . magnitude) . fft . map (:+ 0)"
    second = function(f"xs vs = jvp (grad energy) xs vs where {energy}")
    for n in 131, 10:
        xs, vs = noise(2, n, dtype=np.float64)
        for found, wanted in zip(second(xs, vs), (xs, vs), strict=True):
            assert_close(found, 2 * n * wanted, epsilons=20)


@full
def test_gradient_of_real_transforms():
    back = function("xs ws = snd (vjp (irfft (length xs) . rfft) xs ws)")
    for n in 10, 9:
        m, weights = noise(2, n, dtype=np.float64)
        assert_close(back(m, weights), weights, epsilons=10)


@full
def test_gradient_of_a_convolution():
    back = function("xs ys ws = snd (vjp (uncurry convolve) (xs, ys) ws)")
    for n, m in (600, 100), (4, 9):
        xs, ys, weights = (noise(k, dtype=np.float64) for k in (n, m, n + m - 1))
        for found, other in zip(back(xs, ys, weights), (ys, xs), strict=True):
            assert_close(found, np.correlate(weights, other), epsilons=20)


@full
@pytest.mark.parametrize("text", ["= map fft", "= map (rfft . map realPart)", "= map (ifft . fft)"])
def test_a_batch_has_a_row_in_each_lane(text):
    remarks = function(text).report().to_dict()["remarks"]
    assert any(r["pass"] == "lane-arrays" and r["op"] == "map" for r in remarks)
