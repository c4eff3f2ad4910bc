"""Long programs on arrays. tests/limits has the rest, under limits on memory and time."""

import numpy as np
from sampling import full

import arrlang


@full
def test_a_long_sum_of_arrays():
    function = arrlang.function("\\x -> " + " + ".join(f"x * {k}" for k in range(2000)))
    np.testing.assert_array_equal(function(np.arange(3.0)), np.arange(3) * 1000 * 1999)


def test_a_long_literal_keeps_every_bit():
    numbers = np.append(np.random.default_rng(0).normal(size=1000) ** 31, -0.0)
    assert arrlang.compile(f"xs = {numbers.tolist()}").xs().tobytes() == numbers.tobytes()


def test_a_long_chain_of_calls_and_branches():
    lines = [f"f{k} x = if x > {k} then f{k - 1} (x - 1) else x" for k in range(1, 300)]
    assert arrlang.compile("\n".join(["f0 x = x", *lines])).f299(1000) == 1000 - 299


def test_every_arm_of_a_long_chain_in_vectors():
    guards = "".join(f"  | x < {k} = (table ! ({k} - x), {k})\n" for k in range(50))
    module = arrlang.compile(f"f table = map g where\n g x\n{guards}  | otherwise = (0, -1)")
    found, arms = module.f(np.array([10, 20]), np.arange(-1, 52))
    assert (found.tolist(), arms.tolist()) == ([20] * 50 + [0] * 3, [*range(50), -1, -1, -1])
