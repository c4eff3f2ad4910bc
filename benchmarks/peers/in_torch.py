"""The kernels for which PyTorch has operations, run eagerly and without autograd."""

import os
from functools import partial
from typing import Any

# Counted first: loading OpenMP binds this thread to one core.
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()

import numpy as np  # noqa: E402
import torch  # noqa: E402
from torch import Tensor  # noqa: E402
from torch.nn import functional  # noqa: E402

from peers import BINS, EPSILON, Call, Kernels  # noqa: E402

ROWS_IN_CACHE = 128

torch.set_grad_enabled(False)
torch.set_num_threads(CORES)


def log_sum_exp(xs: Tensor) -> Tensor:
    top = xs.amax()
    return top + (xs - top).exp_().sum().log()


def black_scholes(rate: float, vol: float, spot: Tensor, strike: Tensor, years: Tensor) -> Tensor:
    def twice_cdf(x: Tensor) -> Tensor:
        return x.mul_(0.5**0.5).erf_().add_(1)

    spread = years.sqrt().mul_(vol)
    d = (spot / strike).log_().add_(years, alpha=rate + vol**2 / 2).div_(spread)
    paid = twice_cdf(d - spread).mul_(strike).mul_((years * -rate).exp_())
    return twice_cdf(d).mul_(spot).sub_(paid).mul_(0.5)


def layer_norm(gain: Tensor, bias: Tensor, xs: Tensor) -> Tensor:
    return functional.layer_norm(xs, gain.shape, gain, bias, EPSILON)


def nearest(centres: Tensor, points: Tensor) -> Tensor:
    return torch.addmm(centres.square().sum(1), points, centres.T, alpha=-2).min(1).indices


def column_squares(xs: Tensor) -> Tensor:
    """Accumulates a block of rows at a time, in the cache."""
    totals = xs.new_zeros(ROWS_IN_CACHE, xs.shape[1])
    for block in xs.split(ROWS_IN_CACHE):
        totals[: len(block)].addcmul_(block, block)
    return totals.sum(0)


def onednn_product(a: Tensor, b: Tensor) -> Tensor:
    """`matmul` goes to MKL, which is slower than oneDNN on some processors."""
    return functional.linear(a.to_mkldnn(), b.T.contiguous().to_mkldnn()).to_dense()


def attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """The fused kernel needs a batch axis."""
    return functional.scaled_dot_product_attention(queries[None], keys[None], values[None])[0]


def conv_block(
    layout: torch.memory_format,
    weights: Tensor,
    centre: Tensor,
    variance: Tensor,
    gain: Tensor,
    bias: Tensor,
    images: Tensor,
) -> Tensor:
    scale = gain * (variance + EPSILON).rsqrt()
    filters = weights * scale[:, None, None, None]
    images = images.contiguous(memory_format=layout)
    return functional.conv2d(images, filters, bias - centre * scale).relu_().contiguous()


KERNELS: Kernels = {
    "logSumExps": [lambda xs: xs.logsumexp(0), log_sum_exp],
    "blackScholes": [black_scholes],
    "rowSoftmax": [lambda xs: xs.softmax(1)],
    "rowLayerNorm": [layer_norm],
    "nearest": [nearest],
    "columnSquares": [lambda xs: xs.square().sum(0), column_squares],
    "runningSquares": [lambda xs: xs.square().cumsum_(0)],
    "upperHalf": [lambda xs: xs.masked_select(xs > 0.5), lambda xs: xs[xs > 0.5]],
    "histogram": [
        lambda xs: xs.histc(BINS, 0, 1).long(),
        lambda xs: (xs * BINS).int().bincount(minlength=BINS),
    ],
    "product32": [torch.matmul, *[onednn_product] * torch.backends.mkldnn.is_available()],
    "attention": [attention],
    "convBlock": [
        partial(conv_block, torch.contiguous_format),
        partial(conv_block, torch.channels_last),
    ],
}


def calls(kernel: str, arguments: list[Any]) -> list[Call]:
    tensors = [torch.from_numpy(x) if isinstance(x, np.ndarray) else x for x in arguments]
    return [partial(way, *tensors) for way in KERNELS.get(kernel, [])]
