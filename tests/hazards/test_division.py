"""A division by a number that its loop does not change, which is done by multiplying."""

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
