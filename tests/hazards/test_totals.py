"""Totals of narrow integers are true or an error, and running sums neither stall nor fall."""

import ml_dtypes
import numpy as np
import pytest
from hazards.checks import LENGTHS, check_each, run
from sampling import IS_FULL

import arrlang

NARROW = ["uint8", "int8", "int32", *["uint16", "int16", "uint32"] * IS_FULL]
TOTALS = {
    "sum (flatten m)": np.sum,
    "sum m": lambda m: m.sum(0),
    "map sum m": lambda m: m.sum(1),
    "sumAxis 1 m": lambda m: m.sum(1),
    "sum (filter (/= 0) (flatten m))": np.sum,
    "cumsum (flatten m)": np.cumsum,
    "cumsum m": lambda m: m.cumsum(0),
    "map cumsum m": lambda m: m.cumsum(1),
}


def matrices(dtype, shape):
    """With totals at each end of the type and one past it, and some that leave it and come back."""
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    runs = [[high - 1, 1], [high, 1], [high, high, 2]]
    if low:
        runs += [[low + 1, -1], [low, -1], [high, high, -high], [low, low, high, 1]]
    for values in runs:
        for axis in (0, 1):
            m = np.zeros(shape, np.int64)
            places = np.linspace(0, shape[axis] - 1, len(values)).astype(int)
            np.moveaxis(m, axis, 1)[-2, places] = values
            yield m


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("text", TOTALS)
def test_a_narrow_total_is_true_or_an_error(text, dtype):
    for shape in [(4, 5), (401, 333)]:
        for m in matrices(dtype, shape):
            true = TOTALS[text](m)
            if (true.astype(dtype) == true).all():
                got = run(text, {"m": m.astype(dtype)})
                np.testing.assert_array_equal(got, true.astype(dtype), strict=True)
            else:
                with pytest.raises(arrlang.RunError, match=r"(?s)Overflow.*fromIntegral.*foldl'"):
                    run(text, {"m": m.astype(dtype)})


def test_a_total_that_wraps_a_whole_int_does_not_fit():
    total = arrlang.function("\\n x -> sum (replicate n x)")
    with pytest.raises(arrlang.RunError, match="Overflow"):
        total(2**33, np.int32(-(2**31)))
    assert total(2**31 + 5, np.int32(0)) == 0


def test_the_error_gives_the_true_total():
    with pytest.raises(arrlang.RunError, match="the total 2000000 does not fit in `Word8`"):
        run("sum (flatten m)", {"m": np.full((100, 100), 200, np.uint8)})


def test_what_is_not_a_sum_still_wraps():
    m = np.random.default_rng(0).integers(0, 256, (300, 300)).astype(np.uint8)
    xs = m.ravel()
    expected = {
        "foldl' (+) 0 xs": xs.sum(dtype=xs.dtype),
        "scan (+) xs": xs.cumsum(dtype=xs.dtype),
        "xs + xs": xs + xs,
        "dot xs xs": xs @ xs,
        "matmul m m": m @ m,
    }
    check_each(expected, {"xs": xs, "m": m})


@pytest.mark.parametrize(
    ("dtype", "count"), [(ml_dtypes.bfloat16, 1000), (np.float16, 5000), (np.float32, 17_000_000)]
)
def test_a_running_sum_does_not_stall(dtype, count):
    ones, expected = np.ones(count, dtype), np.arange(1.0, count + 1).astype(dtype)
    assert (run("cumsum xs", {"xs": ones}) == expected).all()
    assert (run("cumsum m", {"m": ones[:, None]})[:, 0] == expected).all()


def sparse_weights(count, dtype):
    rng = np.random.default_rng(count)
    sizes = 10.0 ** rng.integers(-18, 1, count)
    return (rng.random(count) * sizes * (rng.random(count) < 0.5)).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("text", ["cumsum xs", "cumsum (map abs xs)", "head (map cumsum [xs, xs])"])
def test_a_running_sum_never_falls_if_no_term_is_negative(text, dtype):
    samples = [sparse_weights(count, dtype) for count in [*LENGTHS, 1_000_003]]
    for xs in [np.array([0.2, 0.3, 0.1, 0], dtype), *samples]:
        got = run(text, {"xs": xs})
        assert (np.diff(got) >= 0).all()
        np.testing.assert_allclose(got, xs.cumsum(dtype=np.longdouble), 400 * np.finfo(dtype).eps)
