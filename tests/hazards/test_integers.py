"""Integers at their edges, against Python's: in vectors, with constants, and folded."""

import math
from itertools import product

import numpy as np
import pytest
from hazards.checks import check_each, run
from sampling import IS_FULL

import arrlang

TYPES = {
    f"{kind}{bits}": np.dtype(f"{letter}{bits // 8}")
    for kind, letter in [("Int", "i"), ("Word", "u")]
    for bits in (8, 16, 32, 64)
}
TOP = 2**63 - 1


def edges(dtype):
    limits = np.iinfo(dtype)
    low, high = int(limits.min), int(limits.max)
    near = [low, low + 1, -7, -2, -1, 0, 1, 2, 3, 7, high // 2, high // 2 + 1, high - 1, high]
    return sorted({n for n in near if low <= n <= high})


def wrapped(numbers, dtype):
    return np.array([n % 2**64 for n in numbers], "uint64").astype(dtype)


def quot(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


DIVISIONS = {
    "div": lambda a, b: a // b,
    "mod": lambda a, b: a % b,
    "quot": quot,
    "rem": lambda a, b: a - b * quot(a, b),
}


@pytest.mark.parametrize("name", TYPES if IS_FULL else ["Int8", "Word16", "Int64", "Word64"])
def test_division_and_overflow_at_every_pair_of_edges(name):
    dtype = TYPES[name]
    low = edges(dtype)[0]
    pairs = [(a, b) for a, b in product(edges(dtype), repeat=2) if b and (a, b) != (low, -1)]
    operations = {
        **DIVISIONS,
        "(\\x y -> x * y + x - y)": lambda a, b: a * b + a - b,
        # What a compiler that takes overflow for impossible would simplify.
        "(\\x _ -> if x + 1 > x then 1 else 0)": lambda a, _: int(a != edges(dtype)[-1]),
        "(\\x _ -> if abs x >= 0 then 1 else 0)": lambda a, _: int(a != low or low == 0),
        "(\\x _ -> x * 2 `div` 2)": lambda a, _: int(wrapped([2 * a], dtype)[0]) // 2,
    }
    a, b = np.array(pairs, dtype).T.copy()
    expected = {
        f"zipWith {text} a b": wrapped([operation(*pair) for pair in pairs], dtype)
        for text, operation in operations.items()
    }
    check_each(expected, {"a": a, "b": b})


@pytest.mark.parametrize("name", ["Int8", "Int32", "Int64", "Word64"])
def test_division_by_constants(name):
    """These become shifts and multiplications."""
    dtype = TYPES[name]
    xs, divisors = (
        edges(dtype),
        [k for k in (-2, 2, 7, *edges(dtype)[:: len(edges(dtype)) - 1]) if k in edges(dtype) and k],
    )
    rows = ", ".join(f"{op} x ({k})" for k in divisors for op in DIVISIONS)
    expected = [[op(x, k) for k in divisors for op in DIVISIONS.values()] for x in xs]
    assert run(f"map (\\x -> [{rows}]) xs", {"xs": np.array(xs, dtype)}).tolist() == expected


@pytest.mark.parametrize("name", ["Int8", "Int64"])
@pytest.mark.parametrize("operation", DIVISIONS)
def test_one_bad_divisor_is_found_in_any_lane(name, operation):
    dtype, function = TYPES[name], arrlang.function(f"zipWith {operation}")
    for length, place in (3, 2), (333, 5), (333, 332), (100_003, 99_000):
        a, b = np.full(length, edges(dtype)[0], dtype), np.ones(length, dtype)
        b[place] = 0
        with pytest.raises(arrlang.RunError, match="DivideByZero"):
            function(a, b)
        b[place] = -1  # the machine's own division would end the process
        if operation in ("mod", "rem"):
            assert not function(a, b).any()
        else:
            with pytest.raises(arrlang.RunError, match="Overflow"):
                function(a, b)


@pytest.mark.parametrize("name", TYPES if IS_FULL else ["Int8", "Word16", "Int64", "Word64"])
def test_shifts_by_any_count(name):
    """The machine takes a count modulo the width, and a narrow type could wrap it."""
    dtype = TYPES[name]
    width = 8 * dtype.itemsize
    counts = [0, 1, width - 1, width, width + 1, 64, 255, 256, 257, 2**32, 2**32 + 1, TOP]
    pairs = list(product(edges(dtype), counts))

    def rotated(x, k):
        bits = x % 2**width
        return bits << k % width | bits >> -k % width

    shifts = {
        "shiftL": lambda x, k: x << min(k, 64),
        "shiftR": lambda x, k: x >> k,
        "rotateL": rotated,
        "rotateR": lambda x, k: rotated(x, -k),
        "(\\x k -> if testBit x k then 1 else 0 * x)": lambda x, k: (x % 2**width) >> k & 1,
        f"(\\x _ -> shiftL x {width} .|. shiftR x 256)": lambda x, _: -(x < 0),
    }
    values = {"xs": wrapped([x for x, _ in pairs], dtype), "ks": np.array([k for _, k in pairs])}
    expected = {
        f"zipWith {text} xs ks": wrapped([shift(*pair) for pair in pairs], dtype)
        for text, shift in shifts.items()
    }
    check_each(expected, values)
    values["ks"][-9] = -256
    with pytest.raises(arrlang.RunError, match="count -256 is negative"):
        run(f"({', '.join(expected)})", values)


@pytest.mark.parametrize("source", ["float16", "float32", "float64"])
def test_floats_saturate_on_their_way_to_every_integer_type(source):
    with np.errstate(over="ignore"):
        limits = np.array([2.0**bits for bits in (0, 7, 8, 15, 16, 31, 32, 63, 64, 99)]).astype(
            source
        )
        xs = np.concatenate([limits, np.nextafter(limits, 0), limits - 0.5, [0, np.inf, np.nan]])
    xs = np.concatenate([xs, -xs]).astype(source)

    def saturated(x, dtype):
        low, high = edges(dtype)[0], edges(dtype)[-1]
        return 0 if math.isnan(x) else int(max(low, min(high, x)))

    expected = {
        f"(map truncate xs :: [{name}])": np.array(
            [saturated(x, dtype) for x in xs.tolist()], dtype
        )
        for name, dtype in TYPES.items()
    }
    check_each(expected, {"xs": xs})


@pytest.mark.parametrize("source", ["Int8", "Word32", "Int64", "Word64"])
def test_integers_wrap_on_their_way_to_every_other_type(source):
    xs = edges(TYPES[source]) * 9
    expected = {
        f"map (\\x -> fromIntegral (fromIntegral x :: {name}) :: Int) xs": wrapped(
            xs, dtype
        ).astype("int64")
        for name, dtype in TYPES.items()
    }
    check_each(expected, {"xs": np.array(xs, TYPES[source])})


def test_constants_fold_to_what_the_machine_computes():
    expected = {
        "maxBound + (1 :: Int)": -TOP - 1,
        "abs (minBound :: Int8)": -128,
        "minBound `rem` (-1 :: Int)": 0,
        "(-7) `divMod` (2 :: Int8)": (-4, 1),
        "(-7) `quotRem` (2 :: Int)": (-3, -1),
        "shiftL (1 :: Int8) 256": 0,
        "shiftR (-5 :: Int) 64": -1,
        "shiftR (maxBound :: Word64) 63": 1,
        "(3 :: Int) ^ 50": (3**50 + 2**63) % 2**64 - 2**63,
        "(truncate 1e30 :: Int32)": 2**31 - 1,
        "(round (-1.5) :: Word8)": 0,
        "(floor nan :: Int)": 0,
        "(fromIntegral (-1 :: Int8) :: Word32)": 2**32 - 1,
    }
    check_each(expected, {})


def test_sums_wrap_on_any_number_of_threads():
    xs = np.random.default_rng(0).integers(-TOP, TOP, 100_003) | 1
    values = {"xs": xs, "bytes": xs.astype("int8"), "m": xs[:90_000].reshape(300, 300)}
    expected = {
        "sum xs": xs.sum(),
        "product xs": xs.prod(),
        "cumsum xs": xs.cumsum(),
        "scan (+) bytes": values["bytes"].cumsum(dtype="int8"),
        "matmul m m": values["m"] @ values["m"],
    }
    check_each(expected, values)
