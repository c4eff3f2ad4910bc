"""The distributions of `Random`. Every seed is fixed, so no test fails by chance."""

import math

import numpy as np
import pytest
from floats import mp
from gpu.conftest import device  # noqa: F401
from sampling import full

import arrlang

SOURCE = """
import Diff
import Random
whole seed low high n = integers seed low high n
orders seed count n = map (\\s -> permutation s n) (spawn seed count)
waits seed n = exponential seed n :: [Double]
gammas seed shape n = standardGamma seed (shape :: Double) n
slopes seed shape n = jvp (\\a -> gammas seed a n) shape 1
picks seed xs n = (choice seed xs n, shuffle seed xs)
weighted seed weights n = weightedChoice seed weights (iota (length weights)) n
streams seed count n = map (\\k -> uniform (stream seed k) n) (iota count) :: [[Double]]
mixed seed n = (whole seed 0 (3 * 2 ^ 61) n, permutation seed n, gammas seed 0.7 n)
"""
random = arrlang.compile(SOURCE)
N = 100_000


def assert_counts_fit(values, chances):
    """Pearson's statistic is within five standard deviations of its mean."""
    expected = len(values) * np.asarray(chances)
    statistic = ((np.bincount(values, minlength=len(chances)) - expected) ** 2 / expected).sum()
    assert statistic < len(chances) + 5 * math.sqrt(2 * len(chances))


def assert_distributed(xs, distribution):
    """Kolmogorov's test, at 25 of the points."""
    ranks = np.linspace(0, len(xs) - 1, 25, dtype=int)
    found = np.array([float(distribution(x)) for x in np.sort(xs)[ranks]])
    assert abs(found - (ranks + 0.5) / len(xs)).max() < 2 / math.sqrt(len(xs))


def test_integers_are_even_where_scaling_a_word_would_not_be():
    assert_counts_fit(random.whole(1, -3, 4, N) + 3, [1 / 7] * 7)
    # Without rejection, one residue of 3 would have half of these.
    xs = random.whole(2, -(2**63), 2**62, N)
    assert_counts_fit(xs % 3, [1 / 3] * 3)
    assert_counts_fit((xs >> 62) + 2, [1 / 3] * 3)
    assert random.whole(2, -(2**63), 2**62, 9).tolist() == xs[:9].tolist()
    assert random.whole(1, 5, 6, 2).tolist() == [5, 5]


def test_every_order_is_as_likely():
    orders, counts = np.unique(random.orders(3, 24_000, 4), axis=0, return_inverse=True)
    assert (np.sort(orders) == np.arange(4)).all()
    assert_counts_fit(counts.ravel(), [1 / 24] * 24)
    for n in 0, 1, 5000:
        assert sorted(random.orders(3, 1, n)[0]) == [*range(n)]


def test_waiting_times():
    assert_distributed(random.waits(4, N), lambda x: -math.expm1(-x))


@pytest.mark.parametrize("shape", [0.05, 0.7, 1, 2.5, 300])
def test_the_gamma_distribution(shape):
    assert_distributed(
        random.gammas(5, shape, N), lambda x: mp.gammainc(shape, 0, x, regularized=True)
    )


def test_extreme_shapes():
    assert_distributed(random.gammas(5, 1e20, N), lambda x: mp.ncdf((x - 1e20) / 1e10))
    for shape in 0.0, math.inf, math.nan:
        np.testing.assert_array_equal(random.gammas(5, shape, 2), [shape] * 2)


@full
@pytest.mark.parametrize(("shape", "tolerance"), [(0.2, 1e-12), (40.0, 1e-12), (1e4, 1e-6)])
def test_a_gamma_sample_moves_with_its_quantile(shape, tolerance):
    for x, slope in zip(*random.slopes(6, shape, 3), strict=True):
        change = mp.diff(lambda a, x=x: mp.gammainc(a, 0, x, regularized=True), shape, h=1e-15)
        density = mp.power(x, shape - 1) * mp.exp(-x) / mp.gamma(shape)
        assert slope == pytest.approx(float(-change / density), rel=tolerance)


def test_choices():
    rows = np.arange(10).reshape(5, 2)
    chosen, shuffled = random.picks(7, rows, N)
    assert_counts_fit(chosen[:, 1] // 2, [0.2] * 5)
    assert sorted(shuffled.tolist()) == rows.tolist() != shuffled.tolist()
    picks = random.weighted(8, np.array([0, 1.0, 0, 6, 0, 3, 0]), N)
    assert (picks % 2 == 1).all()
    assert_counts_fit(picks // 2, [0.1, 0.6, 0.3])
    assert random.weighted(8, np.array([5e-324]), 2).tolist() == [0, 0]


@full
def test_streams_are_independent_of_each_other_and_of_the_next_seeds():
    rows = np.vstack([random.streams(seed, 20, 10_000) for seed in (0, 1)])
    assert abs(np.corrcoef(rows) - np.eye(40)).max() < 0.045


@pytest.mark.parametrize(
    ("name", "arguments", "culprit"),
    [
        ("whole", (3, 3, 1), "integers"),
        ("whole", (0, 3, -1), "integers"),
        ("orders", (1, -1), "permutation"),
        ("gammas", (-1.0, 1), "standardGamma"),
        ("picks", (np.zeros((0, 2), int), 1), "choice"),
        *(
            ("weighted", (np.array(w), 1), "weightedChoice")
            for w in ([0.0], [2, -1.0], [np.nan], [])
        ),
    ],
)
def test_bad_arguments(name, arguments, culprit):
    with pytest.raises(arrlang.RunError, match=f"in `{culprit}`"):
        getattr(random, name)(0, *arguments)


@full
@pytest.mark.usefixtures("device")
def test_a_gpu_gives_the_same_numbers():
    n = 3000
    whole, order, gammas = arrlang.compile(SOURCE, device="cuda").mixed(9, n)
    assert whole.tolist() == random.whole(9, 0, 3 * 2**61, n).tolist()
    assert sorted(order) == [*range(n)]
    np.testing.assert_allclose(gammas, random.gammas(9, 0.7, n), 1e-13)
