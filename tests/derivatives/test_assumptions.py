"""A derivative assumes that sizes fit together, and is still right where they do not."""

import numpy as np
import pytest

import arrlang

MASKED = """
import Diff
loss :: [Bool] -> [Double] -> [[Double]] -> Double
loss mask w rows = sum (zipWith (\\m r -> if m then dot w r ^ 2 else sum r) mask rows)
slope mask w rows = grad (loss mask w) rows
descend mask w = iterateN 2 (\\rows -> map tail (rows - grad (loss mask w) rows))
"""
ROWS = np.arange(6.0).reshape(2, 3)


def test_a_check_that_is_never_reached_does_not_fail():
    slope, w = arrlang.compile(MASKED).slope, np.array([1.0, 0, 1])
    expected = [[4, 0, 4], [1, 1, 1]]
    for _ in range(2):  # the code for other sizes must not take the place of the first
        assert slope([True, False], w, ROWS).tolist() == expected
        assert slope([False, False], w[:2], ROWS).tolist() == [[1] * 3] * 2
        with pytest.raises(arrlang.ArrError, match="ShapeMismatch"):
            slope([False, True], w[:2], ROWS)
    assert "SizesFit" in slope.ir("tensor", [True, False], w, ROWS)
    assert slope.report([False, False], w[:2], ROWS, measure=True).to_dict()["kernels"]


def test_an_array_that_is_updated_in_place_is_changed_once():
    step = arrlang.compile(MASKED + "step mask w rows = rows - slope mask w rows").step
    rows = ROWS.copy()
    step([False, False], np.ones(2), rows, out=rows)
    np.testing.assert_array_equal(rows, ROWS - 1)


def test_sizes_may_stop_fitting_on_the_way():
    descend = arrlang.compile(MASKED).descend
    assert descend([False, False], np.ones(3), ROWS).tolist() == [[0], [3]]
    with pytest.raises(arrlang.ArrError, match="ShapeMismatch"):
        descend([True, False], np.ones(3), ROWS)
