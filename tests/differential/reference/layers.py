"""`NN` with PyTorch's meanings, and `Random` from the description of Philox-4x32-10."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..datatypes import DTYPES
from .run import (
    approximately,
    disturbed,
    doubt_extremes,
    epsilon,
    limits,
    require,
    roomy,
    rounded,
    run,
    wide,
)
from .scalars import divide, erfc, in_steps, larger, saturated
from .tensors import contraction, extreme, mean
from .values import common_length, define, each, indices, means, shape_of, size

# Activations and probabilities


def _activation(function):
    return in_steps(lambda x: function(roomy(x)))


def _log_sum_exp(xs):
    top = xs.max(initial=-math.inf)
    return top + np.log(np.exp(xs - top).sum()) if len(xs) else top


def _from_logarithms(function):
    """It takes the largest element, the differences from that, and their `logSumExp`."""

    def apply(xs):
        run.doubt(~np.isfinite(wide(xs)))
        run.add_up(len(xs))
        top = roomy(xs).max(initial=-math.inf)
        below, roundings = roomy(xs) - top, 8 + min(len(xs), 1000) ** 0.5 / 4
        step = min(epsilon(xs.dtype), epsilon(np.float32))
        below = disturbed(below, abs(below) * step)
        rest = disturbed(_log_sum_exp(below), roundings * step)
        return approximately(function(top, below, rest), xs.dtype)

    return apply


define(
    {
        "relu": lambda x: larger(x.dtype.type(0), x),
        "sigmoid": _activation(lambda x: 1 / (1 + np.exp(-x))),
        "silu": _activation(lambda x: x / (1 + np.exp(-x))),
        "gelu": in_steps(lambda x: x * erfc(-x / math.sqrt(2)) / 2),
    },
    in_lanes=True,
)
define(
    {
        "softmax": _from_logarithms(lambda _, below, rest: np.exp(below - rest)),
        "logSoftmax": _from_logarithms(lambda _, below, rest: below - rest),
        "logSumExp": _from_logarithms(lambda top, _, rest: top + rest),
    }
)

# Normalisation


def _normalised(xs, centre, variance, eps, gain, bias):
    """Only `xs` is still of its own type."""
    roundings = 8 + min(xs.shape[-1], 1000) ** 0.5 / 4
    spread = variance + roomy(eps)
    run.doubt(~np.isfinite(spread) | (spread <= abs(variance) / 4))
    scaled = (roomy(xs) - centre) / np.sqrt(spread) * gain
    run.doubt(abs(scaled) > float(limits(xs.dtype).max))
    return approximately(scaled + bias, xs.dtype, 2, abs(scaled) * roundings * epsilon(xs.dtype))


def _standardised(eps, xs, gain=1, bias=0):
    if not xs.size:
        return xs
    run.add_up(xs.shape[-1])
    values = roomy(xs)
    error = abs(values).mean(-1, keepdims=True) * epsilon(xs.dtype) * (3 + xs.shape[-1] ** 0.25)
    centre = disturbed(values.mean(-1, keepdims=True), error)
    variance = ((values - centre) ** 2).mean(-1, keepdims=True)
    if run.noise and run.noise.cancels:  # an element may be the mean itself
        centre = np.where(abs(values - centre) < 2 * error, values, centre)
    return _normalised(xs, centre, variance, eps, gain, bias)


@means("layerNorm")
def _layer_norm(eps, gain, bias, xs):
    common_length(gain, bias, xs)
    doubt_extremes(gain, bias)
    return _standardised(eps, xs, wide(gain), wide(bias))


@means("batchNorm2d")
def _batch_norm(eps, *arrays):
    *statistics, images = arrays
    sizes = {images.shape[1], *map(len, statistics)}
    require(len(sizes) == 1, "ShapeMismatch", is_certain=bool(images.size))
    for array in arrays:
        run.doubt(~np.isfinite(wide(array)))
    centre, variance, gain, bias = (roomy(column)[:, None, None] for column in statistics)
    return _normalised(images, centre, variance, eps, gain, bias)


means("instanceNorm1d")(_standardised)

# Convolution and pooling


def _patches(images, window, stride, dilation=(1, 1)):
    """The axes are the images', and then a patch's rows and columns."""
    require(min(*window, *stride, *dilation) >= 1, "InvalidOption")
    spans = [int(step * (n - 1) + 1) for n, step in zip(window, dilation, strict=True)]
    require(np.less_equal(spans, images.shape[2:]), "ShapeMismatch")
    patches = sliding_window_view(images, spans, (2, 3))
    run.spend(patches.size)
    return patches[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]


@means("conv2d")
def _conv2d(options, weights, images):
    stride, padding, dilation, groups = options
    require(groups >= 1 and np.min(padding) >= 0, "InvalidOption")
    require(len(weights) % groups == 0, "InvalidOption")
    require(weights.shape[1] * groups == images.shape[1], "ShapeMismatch")
    run.spend(
        math.prod(n + int(sum(ends)) for n, ends in zip(images.shape[2:], padding, strict=True))
    )
    patches = _patches(
        np.pad(images, [(0, 0), (0, 0), *padding]), weights.shape[2:], stride, dilation
    )
    batch, _, rows, columns = patches.shape[:4]
    patches = patches.reshape(batch, groups, weights.shape[1], *patches.shape[2:])
    grouped = weights.reshape(groups, len(weights) // groups, *weights.shape[1:])
    shape, taps = (batch, len(weights), rows, columns), math.prod(weights.shape[1:])
    return contraction("ngcyxij,gocij->ngoyx", patches, grouped, taps, math.prod(shape)).reshape(
        shape
    )


@means("conv1d")
def _conv1d(options, weights, signals):
    stride, padding, dilation, groups = options
    options = (1, stride), ((0, 0), padding), (1, dilation), groups
    return _conv2d(options, weights[:, :, None], signals[:, :, None])[:, :, 0]


def _pooled(window, stride, images):
    """With each patch along one last axis."""

    def lay_out(a):
        patches = _patches(a, window, stride)
        return patches.reshape(*patches.shape[:4], window[0] * window[1])

    run.doubt(0 in shape_of(images))
    return each(lay_out, images)


define(
    {
        "conv2dDefaults": lambda: each(np.int64, ((1, 1), ((0, 0), (0, 0)), (1, 1), 1)),
        "conv1dDefaults": lambda: each(np.int64, (1, (0, 0), 1, 1)),
        "maxPool2d": lambda *arguments: extreme(_pooled(*arguments), 4, True),
        "avgPool2d": lambda *arguments: mean(_pooled(*arguments), 4),
    }
)

# Quantisation


@means("quantize", in_lanes=True)
def _quantize(type_, scale, zero, x):
    ratio = wide(divide(*(y.astype(np.float32) if y.itemsize < 4 else y for y in (x, scale))))
    run.doubt(np.isinf(ratio) & np.isfinite(wide(x)))
    return saturated(np.rint(ratio) + wide(zero), DTYPES[type_.result])


@means("dequantize", in_lanes=True)
def _dequantize(scale, zero, q):
    level = wide(q) - wide(zero)
    run.doubt(abs(level) > min(2**52, float(limits(scale.dtype).max)))
    doubt_extremes(scale)
    return approximately(level * wide(scale), scale.dtype, 2)


@means("pack4")
def _pack(xs):
    low, high = (np.append(xs, xs[:1] * 0)[: len(xs) + len(xs) % 2] % 16).reshape(-1, 2).T
    return low + high * 16


means("unpack4")(lambda xs: np.stack([xs % 16, xs // 16], axis=1).reshape(-1))

# Random numbers

_MULTIPLIERS, _KEY_STEPS, _WORD = (0xD2511F53, 0xCD9E8D57), (0x9E3779B9, 0xBB67AE85), 2**32


def _philox(stream, seed, count):
    """Two vectors of 64 random bits. The counter is the index and the stream."""
    place = indices(count).astype(np.uint64)
    run.spend(100 * count)
    words = [place % _WORD, place // _WORD, np.full_like(place, stream), np.zeros_like(place)]
    key = int(seed) % _WORD, int(seed) // _WORD % _WORD
    for _ in range(10):
        (high0, low0), (high1, low1) = (
            divmod(words[2 * k] * _MULTIPLIERS[k], _WORD) for k in (0, 1)
        )
        words = [high1 ^ words[1] ^ key[0], low1, high0 ^ words[3] ^ key[1], low0]
        key = [(part + step) % _WORD for part, step in zip(key, _KEY_STEPS, strict=True)]
    return words[0] + words[1] * _WORD, words[2] + words[3] * _WORD


def _fraction(bits, digits):
    return (bits >> np.uint64(64 - digits)) / 2.0**digits


@means("uniform")
def _uniform(type_, seed, n):
    dtype = DTYPES[type_.result.row]
    return rounded(_fraction(_philox(0, seed, size(n))[0], limits(dtype).nmant + 1), dtype)


@means("normal")
def _normal(type_, seed, n):
    u, v = (_fraction(bits, 53) for bits in _philox(1, seed, size(n)))
    exact = np.sqrt(-2 * np.log(1 - u)) * np.cos(2 * np.pi * v)
    return approximately(exact, DTYPES[type_.result.row], error=1e-14)
