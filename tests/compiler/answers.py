"""Inputs with exact answers, and what the passes say of a call."""

import numpy as np

RNG = np.random.default_rng(0)


def whole(*shape, dtype="float64"):
    """Numbers whose sums are exact, in any order."""
    return RNG.integers(-4, 5, shape).astype(dtype)


def applied(function, *arguments):
    remarks = function.report(*arguments).to_dict()["remarks"]
    return {remark["pass"] for remark in remarks if remark["kind"] == "applied"}


def assert_same(found, wanted):
    for a, b in zip(*((x if isinstance(x, tuple) else (x,)) for x in (found, wanted)), strict=True):
        np.testing.assert_array_equal(a, b)
