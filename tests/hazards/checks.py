"""What the hazards' tests share."""

import re

import numpy as np

import arrlang

# Only a tail; vectors and a tail; and enough for the threads, with many chunks of a scan.
LENGTHS = [3, 333, 100_003]


def run(text, values):
    """The expression's value, given those of `values` that it names."""
    names = set(re.findall(r"\w+", text))
    return arrlang.evaluate(text, **{name: values[name] for name in values if name in names})


def run_each(texts, values):
    """One compile for them all, in which they also share loops and subexpressions."""
    return dict(zip(texts, run(f"({', '.join(texts)})", values), strict=True))


def assert_same_bits(got, expected, what=""):
    """Zeros of two signs differ, and all NaNs are one."""
    got, expected = np.asarray(got), np.asarray(expected)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape), what
    bits = f"u{got.itemsize}"
    wrong = (got.view(bits) != expected.view(bits)) & ((got == got) | (expected == expected))
    assert not wrong.any(), f"{what}: {got[wrong][:3]}, not {expected[wrong][:3]}"


def check_each(expected, values):
    """`expected` has the value of each expression."""
    for text, got in run_each(expected, values).items():
        np.testing.assert_array_equal(got, expected[text], text)
