"""Convolutions and pooling have ways back of their own. Forward mode does not use those."""

import re
from functools import cache

import numpy as np
import pytest
from compiler.counting import counts
from sampling import full

import arrlang

RNG = np.random.default_rng(5)
SOURCE = """
import Diff
import NN

type Images = [[[[Double]]]]

layer :: Conv2d -> (Images, Images) -> Images
layer o (w, x) = {layer}

"""
MODES = """
back o x dy = snd (vjp (layer o) x dy)
forth o x dx = snd (jvp (layer o) x dx)
"""
BENDS = """
loss x = sum (flatten (layer (Conv2d (2, 3) ((1, 0), (3, 2)) (2, 1) 1) x) ^ 3)
forwards x dx = snd (jvp (grad loss) x dx)
backwards x dx = snd (vjp (grad loss) x dx)
"""
FIRST, LAST = "conv2d o w x", "conv2dChannelsLast o w x"
POOL = "maxPool2d (dilation o) (stride o) x"
OPTIONS = [  # stride, padding, dilation, groups
    ((1, 1), ((0, 0), (0, 0)), (1, 1), 1),
    ((2, 3), ((1, 0), (3, 2)), (2, 1), 1),
    ((3, 1), ((0, 2), (0, 0)), (2, 3), 1),
    ((1, 2), ((1, 1), (1, 1)), (1, 1), 2),
]


@cache
def compiled(layer, uses=MODES):
    return arrlang.compile(SOURCE.format(layer=layer) + uses)


def point(layer, groups=1, batch=2):
    """Whole numbers, so that sums are exact and a pool has ties."""
    w, x = (RNG.integers(-2, 3, s).astype(float) for s in ((4, 3, 2, 3), (batch, 3 * groups, 7, 9)))
    last = w.transpose(2, 3, 1, 0).copy(), x.transpose(0, 2, 3, 1).copy()
    return last if layer == LAST else (w, x)


def inner(xs, ys):
    return sum(np.vdot(x, y) for x, y in zip(xs, ys, strict=True))


@pytest.mark.parametrize("layer", [FIRST, pytest.param(LAST, marks=full), POOL])
def test_the_way_back_is_the_transpose_of_the_way_forth(layer):
    module = compiled(layer)
    for options, batch in zip([*OPTIONS, OPTIONS[1]], [2, 5, 3, 2, 0], strict=True):
        x, dx = (point(layer, options[-1], batch) for _ in range(2))
        change = module.forth(options, x, dx)
        dy = RNG.normal(size=change.shape)
        assert inner(module.back(options, x, dy), dx) == pytest.approx(np.vdot(dy, change))


@pytest.mark.parametrize("window", [(2, 2), (1, 3), (4, 2)])
def test_windows_side_by_side_share_among_their_ties(window):
    module, options = compiled(POOL), (window, ((0, 0), (0, 0)), window, 1)
    x, dx = point(POOL), point(POOL)
    change = module.forth(options, x, dx)
    dy = RNG.normal(size=change.shape)
    assert inner(module.back(options, x, dy), dx) == pytest.approx(np.vdot(dy, change))


def test_an_infinity_that_nothing_uses_adds_nothing_and_an_error_stays_one():
    module, (w, x), dy = compiled(FIRST), point(FIRST), np.ones((2, 4, 6, 7))
    dy[0], dy[:, 1] = 0, 0
    wanted = module.back(OPTIONS[0], (w, x), dy)
    x[0], w[1] = np.inf, np.nan
    np.testing.assert_equal(module.back(OPTIONS[0], (w, x), dy), wanted)
    with pytest.raises(arrlang.RunError, match="ShapeMismatch"):
        module.back(OPTIONS[0], (w[:, 1:].copy(), x), dy)


@full
@pytest.mark.parametrize("layer", [FIRST, POOL])
def test_the_second_derivatives_agree(layer):
    module, x, dx = compiled(layer, BENDS), point(layer), point(layer)
    forwards, backwards = module.forwards(x, dx), module.backwards(x, dx)
    assert any(part.any() for part in forwards)
    for a, b in zip(forwards, backwards, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-9)


def test_the_way_back_through_two_convolutions_has_no_scatter():
    two = "conv2d conv2dDefaults w (relu (conv2d conv2dDefaults w x))"
    module, x = compiled(two), (RNG.normal(size=(8, 8, 3, 3)), RNG.normal(size=(2, 8, 12, 12)))
    arguments = OPTIONS[0], x, np.ones((2, 8, 8, 8))
    assert "histogram" not in module.back.ir("tensor", *arguments)
    assert (
        counts(module.back, *arguments).iterations
        < 4 * counts(module.layer, *arguments[:2]).iterations
    )


def test_a_pool_stays_out_of_the_loops_of_a_convolution():
    layers = "maxPool2d (2, 2) (2, 2) (relu (conv2d conv2dDefaults w x))"
    f = arrlang.compile(f"import NN\nf w x = map flatten ({layers})").f
    assert re.search(r"relu: Double.* = allocate", f.ir("tensor", *point(FIRST)))
