"""The kernels in NumPy: in place where that saves a temporary, and through the BLAS if possible."""

import math
import os
import sys
from functools import cache, partial
from itertools import cycle
from typing import Any

import numpy as np
from numpy import ndarray as Array
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtr

from peers import BINS, EPSILON, SOFTENING, Call, Kernels

BODIES_IN_CACHE = 16


def log_sum_exp(xs: Array) -> float:
    top = xs.max()
    shifted = xs - top
    return top + np.log(np.exp(shifted, out=shifted).sum())


def black_scholes(rate: float, vol: float, spot: Array, strike: Array, years: Array) -> Array:
    spread = vol * np.sqrt(years)
    d = (np.log(spot / strike) + (rate + vol**2 / 2) * years) / spread
    return ndtr(d) * spot - np.exp(-rate * years) * strike * ndtr(d - spread)


def softmax(xs: Array) -> Array:
    out = xs - xs.max(axis=1, keepdims=True)
    np.exp(out, out=out)
    out *= 1 / out.sum(axis=1, keepdims=True)
    return out


def layer_norm(gain: Array, bias: Array, xs: Array) -> Array:
    out = xs - xs.mean(axis=1, keepdims=True)
    out *= 1 / np.sqrt(np.vecdot(out, out) / xs.shape[1] + EPSILON)[:, None]
    out *= gain
    out += bias
    return out


def forces(xs: Array, ys: Array, zs: Array, masses: Array) -> tuple[Array, ...]:
    places = np.stack([xs, ys, zs])
    out = np.empty_like(places)
    for start in range(0, len(xs), BODIES_IN_CACHE):
        block = slice(start, start + BODIES_IN_CACHE)
        d = places[:, None, :] - places[:, block, None]
        r2 = np.einsum("aij,aij->ij", d, d) + SOFTENING
        out[:, block] = np.vecdot(d, masses / (np.sqrt(r2) * r2))
    return tuple(out)


def mandelbrot(limit: int, res: Array, ims: Array) -> Array:
    """Iterates only the points that have not escaped."""
    c = (res + 1j * ims[:, None]).ravel()
    out, live, z = np.full(c.size, limit), np.arange(c.size), np.zeros_like(c)
    for step in range(limit):
        escaped = z.real**2 + z.imag**2 > 4
        if escaped.any():
            out[live[escaped]] = step
            kept = ~escaped
            live, z, c = live[kept], z[kept], c[kept]
        z *= z
        z += c
    return out.reshape(len(ims), len(res))


def jacobi(steps: int, grid: Array) -> Array:
    """Sweeps the rows as one contiguous run, and then restores the sides."""
    u, v, width = grid.copy(), grid.copy(), grid.shape[1]
    for _ in range(steps):
        flat, inner = u.ravel(), v.ravel()[width:-width]
        np.add(flat[: -2 * width], flat[2 * width :], out=inner)
        inner += flat[width - 1 : -width - 1]
        inner += flat[width + 1 : -width + 1]
        inner *= 0.25
        v[:, 0], v[:, -1] = u[:, 0], u[:, -1]
        u, v = v, u
    return u


def nearest(centres: Array, points: Array) -> Array:
    scores = points @ (-2 * centres.T)
    scores += np.vecdot(centres, centres)
    return scores.argmin(axis=1)


def running_squares(xs: Array) -> Array:
    out = np.square(xs)
    return np.cumsum(out, out=out)


def attention(queries: Array, keys: Array, values: Array) -> Array:
    out = np.empty_like(values)
    for q, k, v, head in zip(queries, keys, values, out, strict=True):
        scores = (q / math.sqrt(q.shape[1])) @ k.T
        scores -= scores.max(axis=1, keepdims=True)
        np.matmul(np.exp(scores, out=scores), v, out=head)
        head /= scores.sum(axis=1, keepdims=True)
    return out


def conv_block(
    weights: Array, centre: Array, variance: Array, gain: Array, bias: Array, images: Array
) -> Array:
    scale = gain / np.sqrt(variance + EPSILON)
    filters = weights.reshape(len(weights), -1) * scale[:, None]
    windows = sliding_window_view(images, (3, 3), axis=(2, 3)).transpose(0, 1, 4, 5, 2, 3)
    out = np.empty((len(images), len(weights), *windows.shape[-2:]), images.dtype)
    for patches, planes in zip(windows, out.reshape(*out.shape[:2], -1), strict=True):
        np.matmul(filters, patches.reshape(filters.shape[1], -1), out=planes)
        planes += (bias - centre * scale)[:, None]
        np.maximum(planes, 0, out=planes)
    return out


def law1(xs: Array) -> Array:
    out = 2 * xs
    out -= 1
    out *= out
    out += 1
    return out


def law3(xs: Array) -> float:
    shifted = xs - 0.5
    return shifted @ shifted


def law3_without_blas(xs: Array) -> float:
    shifted = xs - 0.5
    return np.einsum("i,i", shifted, shifted)


KERNELS: Kernels = {
    "logSumExps": [log_sum_exp],
    "blackScholes": [black_scholes],
    "rowSoftmax": [softmax],
    "rowLayerNorm": [layer_norm],
    "forces": [forces],
    "mandelbrot": [mandelbrot],
    "jacobi": [jacobi],
    "nearest": [nearest],
    "columnSquares": [lambda xs: np.einsum("ij,ij->j", xs, xs)],
    "runningSquares": [running_squares],
    "upperHalf": [lambda xs: xs[xs > 0.5], lambda xs: xs.compress(xs > 0.5)],
    "histogram": [lambda xs: np.bincount((xs * BINS).astype(np.intp), minlength=BINS)],
    "product32": [np.matmul],
    "attention": [attention],
    "convBlock": [conv_block],
    "law1": [law1],
    "law2": [lambda xs, ys: (xs + 1) * (ys - 0.5)],
    "law3": [law3, law3_without_blas],
    "law4": [lambda xs: np.einsum("i,i", xs, xs) + len(xs), lambda xs: xs @ xs + len(xs)],
    "inner": [np.dot],
}


@cache
def bind_threads() -> None:
    """OpenBLAS's threads spin as OpenMP's do (see `race.py`), but no setting binds them."""
    if sys.platform == "linux":
        first, *others = sorted(os.sched_getaffinity(0))
        workers = sorted({*map(int, os.listdir("/proc/self/task"))} - {os.getpid()})
        for thread, core in [(os.getpid(), first), *zip(workers, cycle(others))]:
            os.sched_setaffinity(thread, {core})


def calls(kernel: str, arguments: list[Any]) -> list[Call]:
    bind_threads()
    return [partial(way, *arguments) for way in KERNELS[kernel]]
