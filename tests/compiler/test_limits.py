"""Large programs compile, and absurd ones are refused."""

import numpy as np
import pytest

import arrlang


def test_a_sum_of_two_thousand_terms():
    function = arrlang.function("\\x -> " + " + ".join(f"x * {k}" for k in range(2000)))
    assert function(2.0) == 2000 * 1999
    np.testing.assert_array_equal(function(np.arange(3.0)), np.arange(3) * 1000 * 1999)


def test_a_literal_of_a_hundred_thousand_numbers():
    numbers = np.random.default_rng(0).integers(-999, 999, 100_000) / 8
    np.testing.assert_array_equal(arrlang.compile(f"xs = {numbers.tolist()}").xs(), numbers)


def test_a_module_of_two_thousand_lines():
    lines = [f"f{k} x = if x > {k} then f{k - 1} (x - 1) else x" for k in range(1, 300)]
    lines += [f"f{k} x = f{k - 1} x + 1" for k in range(300, 2000)]
    assert arrlang.compile("\n".join(["f0 x = x", *lines])).f1999(1000) == 1000 - 299 + 1700


@pytest.mark.parametrize(
    "source",
    [
        "\n".join(["f0 x = x + 1", *(f"f{k} x = f{k - 1} (f{k - 1} x)" for k in range(1, 40))]),
        "two f = f . f\nf39 = two two two two two (+ 1)",
    ],
)
def test_a_program_that_inlines_to_too_much(source):
    with pytest.raises(arrlang.CompileError, match="LimitExceeded"):
        arrlang.compile(source).f39(1)
