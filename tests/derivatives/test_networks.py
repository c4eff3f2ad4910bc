"""The parts of a transformer: their gradients are right, and their products stay in tiles."""

import numpy as np
import pytest

import arrlang

SOURCE = """
import Diff
import NN

classified :: [Int] -> ([[Double]], [[Double]], Double) -> Double
classified targets (w, xs, eps) =
    crossEntropy (map (matvec w . layerNorm eps gain (0 * gain)) xs) targets
  where gain = linspace 1 2 (length (head xs))

-- The chunks of its rows are read by products, so the way back scatters sums.
chunked :: [Int] -> ([[Double]], [[Double]], Double) -> Double
chunked sizes (w, xs, k) =
    sum [sin (k * dot a b) | (ps, qs) <- zip (split w) (split xs), a <- ps, b <- qs]
  where split = transpose . map (\\row -> chunksOf (length row `div` head sizes) row)
"""
RANDOM = np.random.default_rng(0)
POINT = RANDOM.normal(size=(5, 6)), RANDOM.normal(size=(4, 6)), 0.3


@pytest.fixture(scope="module")
def module():
    return arrlang.compile(SOURCE)


@pytest.mark.parametrize(("name", "data"), [("classified", [1, -100, 4, 0]), ("chunked", [2])])
def test_the_gradient_is_the_slope(module, name, data):
    slopes = arrlang.grad(module[name], 1)(data, POINT)
    for k, slope in enumerate(slopes):
        step = 1e-6 * RANDOM.normal(size=np.shape(slope))
        moved = ((*POINT[:k], POINT[k] + sign * step, *POINT[k + 1 :]) for sign in (1, -1))
        above, below = (module[name](data, point) for point in moved)
        assert np.sum(slope * step) == pytest.approx((above - below) / 2, rel=1e-6)


def test_a_mask_and_a_norm_leave_the_weights_gradient_tiled(module):
    remarks = arrlang.grad(module.classified, 1).report().to_dict()["remarks"]
    tiled = {r["op"] for r in remarks if (r["pass"], r["kind"]) == ("tiling", "applied")}
    assert "grad of map" in tiled


def test_the_way_back_through_chunks_scatters_nothing(module):
    assert "histogram" not in arrlang.grad(module.chunked, 1).ir("tensor", [2], POINT)


def test_the_way_back_through_a_flattened_square_scatters_nothing():
    source = "import Diff\nf = grad (\\xs -> sum (flatten [[x * x * y | y <- xs] | x <- xs]))"
    slope, xs = arrlang.compile(source).f, np.array([1.0, 2, 4])
    assert slope(xs).tolist() == (2 * xs * xs.sum() + xs @ xs).tolist()
    assert "histogram" not in slope.ir("tensor", xs)
