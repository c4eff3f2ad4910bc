"""Integers are divided in vectors: by multiplying if the divisor is fixed, and else in floats."""

import numpy as np
import pytest

import arrlang

DIVISIONS = arrlang.function("\\k -> unzip . map (\\x -> (x `divMod` k, x `quotRem` k))")


@pytest.mark.parametrize(
    "dtype", ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
)
def test_it_gives_pythons_answers_up_to_the_ends_of_the_type(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    edges = {low, low + 1, -7, -2, -1, 0, 1, 2, 3, 7, 64, high // 2, high // 2 + 1, high - 1, high}
    edges = sorted(x for x in edges if x >= low)
    random = np.random.default_rng(0).integers(low, high, 40, dtype).tolist()
    of_every_length = [x >> shift for shift, x in enumerate(random + random[:24])]
    for k in filter(None, edges + of_every_length):
        xs = [
            x
            for x in edges + random + [high // k * k, high // k * k - 1]
            if low <= x <= high and (x, k) != (low, -1)
        ]
        quotients = [abs(x) // abs(k) * (1 if (x < 0) == (k < 0) else -1) for x in xs]
        (div, mod), (quot, rem) = DIVISIONS(np.dtype(dtype).type(k), np.array(xs, dtype))
        assert (div.tolist(), mod.tolist()) == ([x // k for x in xs], [x % k for x in xs])
        assert quot.tolist() == quotients
        assert rem.tolist() == [x - q * k for x, q in zip(xs, quotients, strict=True)]


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "uint32", "int64", "uint64"])
def test_lanes_with_divisors_of_their_own_give_pythons_answers(dtype):
    divisions = arrlang.function(
        "\\xs ks -> unzip (zipWith (\\x k -> (x `divMod` k, x `quotRem` k)) xs ks)"
    )
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    random = np.random.default_rng(0).integers(low, high, 192, dtype).tolist()
    sizes = [x >> shift % np.iinfo(dtype).bits for shift, x in enumerate(random)]
    numbers = sorted({low, high, 2**51 - 1, 2**51, 2**52, *sizes, *map(abs, sizes)})
    pairs = [
        (x + d, k) for k in numbers if k for y in numbers for x in [y // k * k] for d in (-1, 0)
    ]
    pairs = [p for p in pairs if all(low <= v <= high for v in p) and p != (low, -1)]
    (div, mod), (quot, rem) = divisions(*np.array(pairs, dtype).T.copy())
    assert [*zip(div.tolist(), mod.tolist(), strict=True)] == [divmod(*pair) for pair in pairs]
    quotients = [abs(x) // abs(k) * (1 if (x < 0) == (k < 0) else -1) for x, k in pairs]
    assert quot.tolist() == quotients
    assert rem.tolist() == [x - q * k for (x, k), q in zip(pairs, quotients, strict=True)]
