"""Code assumes that sizes fit where that spares it lazy values, and is still right elsewhere."""

import numpy as np
import pytest

import arrlang

SQUARE = "f n = iterateN n (\\a -> generate (length a, length a) (\\(i, j) -> a ! (j, i) + 1.0))"
MASKED = "f xs ys = map (\\x -> if x > 0.0 then x * dot xs ys else x) xs"


def assumes(source, *arguments):
    return "SizesFit" in arrlang.compile(source).f.ir("tensor", *arguments)


def test_a_state_that_is_made_square_is_taken_to_start_so():
    f, wide = arrlang.compile(SQUARE).f, np.arange(6.0).reshape(2, 3)
    assert assumes(SQUARE, 1, np.eye(20))
    assert f(1, wide).tolist() == [[1, 4], [2, 5]]
    assert f(0, wide).tolist() == wide.tolist()
    assert f.report(1, wide).to_dict()["kernels"]
    assert f.report(1, wide, measure=True).to_dict()["kernels"]


def test_a_check_under_a_test_on_data_fails_only_if_it_is_reached():
    f = arrlang.compile(MASKED).f
    assert assumes(MASKED, np.ones(20), np.ones(20))
    assert f([-1.0, -2], [1.0]).tolist() == [-1, -2]
    with pytest.raises(arrlang.RunError, match="ShapeMismatch"):
        f([-1.0, 2], [1.0])


@pytest.mark.parametrize(
    "source",
    [
        "f n xs = iterateN n (\\ys -> zipWith (+) (init ys) (tail ys)) (map (+ 1.0) xs)",
        "f k xs = map (\\x -> if x > 0.0 then xs ! k else x) xs",
        "f k xs = if k > (0 :: Int) then head xs else 0.0",
    ],
)
def test_what_a_sound_call_may_well_break_is_not_assumed(source):
    assert not assumes(source, 1, np.ones(20))


def test_a_convolution_of_centred_images_has_no_lazy_operand():
    conv = "conv2d conv2dDefaults {padding = ((1, 1), (1, 1))} w"
    f = arrlang.compile(f"import NN\nf w x = let y = {conv} x in {conv} (y - mean y)").f
    assert "delay" not in f.ir("tensor", np.ones((20, 20, 3, 3)), np.ones((2, 20, 20, 20)))
