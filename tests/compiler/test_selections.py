"""Folds that keep a best element run in any order, and still give what their steps would."""

import numpy as np
import pytest
from compiler.answers import applied

import arrlang

FOLDS = [
    "foldl' max 0 xs",
    "foldl1 min xs",
    "foldr max (-1) xs",
    r"foldl' (\m x -> if x > m then x else m) (head xs) xs",
    r"foldl' (\m x -> if x < 2 then max m x else m) (-9) xs",
    r"foldl' (\(a, b, n) x -> (min a x, max x b, n + 1)) (9, -9, 0 :: Int) xs",
    r"foldl' (\(k, m) (i, x) -> if x >= m then (i, x) else (k, m)) (-1, 3) (zip [0 :: Int ..] xs)",
    "maximumBy (comparing (abs . snd)) (zip [0 :: Int ..] xs)",
    "minimumBy (comparing snd) (zip [0 :: Int ..] xs)",
    "scanl1 max xs",
    "scanl min 1 xs",
]


def samples():
    rng = np.random.default_rng(0)
    pools = [0.0, -0.0], [-np.inf], [0.0, -0.0, -1, -3], [1, 2, 3, -3, np.inf], [1, 2, 5, np.nan]
    for pool in pools:
        for length in 1, 2, 37, 70_001:
            yield rng.choice(np.array(pool, float), length)


def bits(result):
    parts = result if isinstance(result, tuple) else (result,)
    return [np.where(np.isnan(x), np.nan, x).tobytes() for x in parts]


@pytest.mark.parametrize("fold", FOLDS)
def test_ties_zeros_and_nan_come_out_as_in_order(fold, monkeypatch):
    quick = arrlang.function(rf"\xs -> {fold}")
    monkeypatch.setenv("ARR_WITHOUT", "selections")
    in_order = arrlang.function(rf"\xs -> {fold}")
    assert "selections" in applied(quick, np.ones(3)) - applied(in_order, np.ones(3))
    for xs in samples():
        assert bits(quick(xs)) == bits(in_order(xs))


def test_a_fold_that_nothing_displaces_keeps_its_first_state():
    best = arrlang.function(r"foldl' (\(k, m) (i, x) -> if x > m then (i, x) else (k, m))")
    for xs in np.zeros(0), np.ones(50):
        assert best((-1, 1.0), (np.arange(len(xs)), xs)) == (-1, 1.0)
    assert best((-1, np.nan), (np.arange(50), np.ones(50)))[0] == -1


def test_integer_folds_that_start_from_their_first_element():
    xs = np.random.default_rng(0).integers(-99, 99, 40_000)
    total, sums = arrlang.evaluate("(foldl1 (+) xs, scanl1 (+) xs)", xs=xs)
    assert total == xs.sum()
    np.testing.assert_array_equal(sums, xs.cumsum())
