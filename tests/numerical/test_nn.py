"""Channels-last layers, attention, cross-entropy and embedding, against their definitions."""

import functools

import numpy as np
import pytest
from gpu.conftest import device  # noqa: F401
from numpy.lib.stride_tricks import sliding_window_view
from sampling import IS_FULL, full

import arrlang

RNG = np.random.default_rng(6)


@functools.cache
def compiled(definition, device="cpu"):  # noqa: F811
    return arrlang.compile(f"import NN\nimport Diff\n{definition}", device=device).f


def normal(*shape):
    return RNG.standard_normal(shape)


def assert_close(found, expected, tolerance=1e-12):
    np.testing.assert_allclose(found, expected, tolerance, tolerance, strict=True)


def convolved(w, x, stride, padding, dilation, groups):
    x = np.pad(x, [(0, 0), *padding, (0, 0)])
    reach = [d * (k - 1) + 1 for d, k in zip(dilation, w.shape, strict=False)]
    patches = sliding_window_view(x, reach, (1, 2))
    patches = patches[:, :: stride[0], :: stride[1], :, :: dilation[0], :: dilation[1]]
    pairs = zip(np.split(patches, groups, 3), np.split(w, groups, 3), strict=True)
    return np.concatenate([np.einsum("nyxcij,ijco->nyxo", *pair) for pair in pairs], 3)


UNEVEN, NONE = ((1, 2), (0, 1)), ((0, 0), (0, 0))


@pytest.mark.parametrize(
    ("weights", "options"),
    [
        ((2, 3, 4, 19), ((2, 1), UNEVEN, (1, 1), 1)),
        pytest.param((3, 3, 1, 4), ((1, 2), UNEVEN, (2, 1), 4), marks=full),
        pytest.param((2, 1, 4, 3), ((1, 2), NONE, (2, 1), 1), marks=full),
        pytest.param((2, 4, 1, 4), ((1, 1), UNEVEN, (1, 2), 4), marks=full),
        pytest.param((2, 2, 2, 6), ((2, 1), UNEVEN, (1, 2), 2), marks=full),
        pytest.param((2, 2, 1, 8), ((1, 1), NONE, (1, 1), 4), marks=full),
    ],
)
def test_convolution(weights, options):
    f = compiled(f"f = conv2dChannelsLast (Conv2d {' '.join(map(str, options))})")
    w, x = normal(*weights), normal(2, 7, 9, 4)
    assert_close(f(w, x), convolved(w, x, *options))
    with pytest.raises(arrlang.RunError, match=r"ShapeMismatch.*in `conv2dChannelsLast`"):
        f(w, normal(2, 7, 9, 3))


@full
def test_convolution_along_one_axis_and_its_gradient():
    layer = "conv1dChannelsLast (Conv1d 2 (1, 0) 1 1)"
    w, x, dy = normal(3, 2, 5), normal(2, 8, 2), normal(2, 4, 5)
    y, (dw, dx) = compiled(f"f w x = vjp (uncurry ({layer})) (w, x)")(w, x, dy)
    assert_close(y, convolved(w[None], x[:, None], (1, 2), ((0, 0), (1, 0)), (1, 1), 1)[:, 0])
    assert np.vdot(w, dw) == pytest.approx(np.vdot(y, dy)) == np.vdot(x, dx)


@full
def test_pooling():
    x = normal(2, 7, 6, 9)
    f = compiled(
        "f x = (maxPool2dChannelsLast (3, 2) (2, 1) x, avgPool2dChannelsLast (3, 2) (2, 1) x)"
    )
    windows = sliding_window_view(x, (3, 2), (1, 2))[:, ::2]
    assert_close(np.array(f(x)), np.array([windows.max((4, 5)), windows.mean((4, 5))]))


def attended(mask, q, k, v):
    scores = np.where(mask, q @ k.T / np.sqrt(q.shape[1]), -np.inf)
    weights = np.exp(scores - scores.max(1, keepdims=True, initial=-1e300))
    return weights / np.maximum(weights.sum(1, keepdims=True), 1) @ v


def test_causal_attention():
    f = compiled("f = causalAttention")
    for n, m in (101, 101), (50, 70), (70, 9), *[(1, 1), (0, 3), (3, 0), (801, 801)] * IS_FULL:
        q, k, v = 300 * normal(n, 5), normal(m, 5), normal(m, 3)
        assert_close(f(q, k, v), attended(np.tri(n, m, dtype=bool), q, k, v), 1e-10)
    with pytest.raises(arrlang.RunError, match=r"ShapeMismatch.*in `causalAttention`"):
        f(normal(4, 5), normal(9, 5), normal(8, 3))


@full
def test_a_batch_of_halves():
    q, k, v = normal(3, 2, 20, 8).astype("f2")
    expected = [attended(True, *head) for head in zip(*np.array([q, k, v], float), strict=True)]
    assert_close(compiled("f = zipWith3 attention")(q, k, v), np.array(expected, "f2"), 1e-3)


@full
def test_the_gradient_of_attention_with_a_query_that_sees_nothing():
    mask = RNG.random((5, 6)) < 0.6
    mask[2] = False
    point, step = ([normal(5, 4), normal(6, 4), normal(6, 3)] for _ in range(2))
    f = compiled("f m = vjp (\\(q, k, v) -> maskedAttention m q k v)")
    _, slopes = f(mask, tuple(point), dy := normal(5, 3))
    ends = [
        attended(mask, *(x + h * d for x, d in zip(point, step, strict=True)))
        for h in (1e-6, -1e-6)
    ]
    change = np.vdot(ends[0] - ends[1], dy) / 2e-6
    assert sum(map(np.vdot, slopes, step)) == pytest.approx(change, rel=1e-6)


def test_cross_entropy_and_its_gradient():
    f = compiled("f logits targets = valueAndGrad (`crossEntropy` targets) logits")
    logits, targets = normal(4, 5) + 1000, np.array([4, -100, 0, 2])
    shares = np.exp(logits - 1000) / np.exp(logits - 1000).sum(1, keepdims=True)
    hot = np.arange(5) == targets[:, None]
    loss, slopes = f(logits, targets)
    assert loss == pytest.approx(-np.log(shares[hot]).mean(), rel=1e-12)
    assert_close(slopes, (shares - hot) * (targets >= 0)[:, None] / 3)
    assert f(np.array([[50.0, 0]]), np.array([0]))[0] == pytest.approx(np.exp(-50), 1e-14, 0)
    assert np.isnan(f(logits[:0], targets[:0])[0])
    with pytest.raises(arrlang.RunError, match=r"IndexOutOfRange.*in `crossEntropy`"):
        f(logits, np.array([0, 1, 5, 2]))


def test_embedding_and_its_gradient():
    table, tokens = normal(4, 3), np.array([[3, 0], [3, 3]], "i4")
    rows, slopes = compiled("f t ks dy = vjp (\\w -> map (embedding w) ks) t dy")(
        table, tokens, np.ones((2, 2, 3))
    )
    assert_close(rows, table[tokens])
    assert slopes.tolist() == [[count] * 3 for count in (1, 0, 0, 3)]


@full
@pytest.mark.usefixtures("device")
def test_masked_attention_on_a_gpu():
    mask, q, k, v = RNG.random((5, 6)) < 0.6, normal(5, 4), normal(6, 4), normal(6, 3)
    mask[2] = False
    assert_close(compiled("f = maskedAttention", "cuda")(mask, q, k, v), attended(mask, q, k, v))


@full
@pytest.mark.usefixtures("device")
def test_convolution_and_causal_attention_on_a_gpu():
    w, x, q = normal(3, 3, 2, 4), normal(1, 5, 5, 4), normal(50, 4)
    f = compiled(f"f = conv2dChannelsLast (Conv2d (1, 1) {UNEVEN} (1, 1) 2)", "cuda")
    assert_close(f(w, x), convolved(w, x, (1, 1), UNEVEN, (1, 1), 2))
    found = compiled("f q = causalAttention q q q", "cuda")(q)
    assert_close(found, attended(np.tri(50, dtype=bool), q, q, q))
