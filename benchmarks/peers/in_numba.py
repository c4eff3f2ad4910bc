"""The kernels as Numba loops, compiled serially, and with `parallel=True` and `fastmath`.

Inner loops count from zero over rows, so that no test for a negative index stops them vectorising.
Products call the BLAS from inside the loop over blocks, which is faster than any loop in Numba.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
import numpy as np
from numba import prange
from numba.extending import register_jitable
from numpy import float32
from numpy import ndarray as Array

from peers import BINS, EPSILON, SOFTENING, Call, Kernels

THREADS = numba.config.NUMBA_NUM_THREADS
LANES = 32  # Mandelbrot points that advance together
POINTS_IN_CACHE = 256


@register_jitable
def share(xs: Array, part: int) -> Array:
    part = np.int64(part)  # a parallel loop's index is unsigned
    return xs[len(xs) * part // THREADS : len(xs) * (part + 1) // THREADS]


@register_jitable(fastmath=True)
def largest(xs: Array) -> float:
    """Compares the floats' bits as integers, since Numba does not vectorise a maximum of floats."""
    bits, top = xs.view(np.int32), np.int32(-(2**31))
    for j in range(len(bits)):
        top = max(top, np.int32(bits[j] ^ ((bits[j] >> 31) & 0x7FFFFFFF)))
    return np.int32(top ^ ((top >> 31) & 0x7FFFFFFF)).view(float32)


def log_sum_exp(xs: Array) -> float:
    top, total = -np.inf, 0.0
    for i in prange(len(xs)):
        top = max(top, xs[i])
    for i in prange(len(xs)):
        total += math.exp(xs[i] - top)
    return top + math.log(total)


def black_scholes(rate: float, vol: float, spot: Array, strike: Array, years: Array) -> Array:
    out = np.empty_like(spot)
    for i in prange(len(spot)):
        spread = vol * math.sqrt(years[i])
        d = (math.log(spot[i] / strike[i]) + (rate + vol * vol / 2) * years[i]) / spread
        held = 1 + math.erf(d * math.sqrt(0.5))
        paid = 1 + math.erf((d - spread) * math.sqrt(0.5))
        out[i] = 0.5 * (spot[i] * held - strike[i] * math.exp(-rate * years[i]) * paid)
    return out


def softmax(xs: Array) -> Array:
    out = np.empty_like(xs)
    for i in prange(len(xs)):
        row, weights = xs[i], out[i]
        top, total = largest(row), float32(0)
        for j in range(len(row)):
            weights[j] = math.exp(row[j] - top)
            total += weights[j]
        scale = float32(1) / total
        for j in range(len(row)):
            weights[j] *= scale
    return out


def layer_norm(gain: Array, bias: Array, xs: Array) -> Array:
    out, width = np.empty_like(xs), xs.shape[1]
    for i in prange(len(xs)):
        total = squares = float32(0)
        for j in range(width):
            total += xs[i, j]
        centre = total / float32(width)
        for j in range(width):
            squares += (xs[i, j] - centre) * (xs[i, j] - centre)
        scale = float32(1) / np.sqrt(squares / float32(width) + float32(EPSILON))
        for j in range(width):
            out[i, j] = (xs[i, j] - centre) * scale * gain[j] + bias[j]
    return out


def forces_by_target(xs: Array, ys: Array, zs: Array, masses: Array) -> tuple[Array, ...]:
    fx, fy, fz = np.empty_like(xs), np.empty_like(xs), np.empty_like(xs)
    for i in prange(len(xs)):
        x = y = z = 0.0
        for j in range(len(xs)):
            dx, dy, dz = xs[j] - xs[i], ys[j] - ys[i], zs[j] - zs[i]
            r2 = dx * dx + dy * dy + dz * dz + SOFTENING
            s = masses[j] / (r2 * math.sqrt(r2))
            x += s * dx
            y += s * dy
            z += s * dz
        fx[i], fy[i], fz[i] = x, y, z
    return fx, fy, fz


def forces_by_source(xs: Array, ys: Array, zs: Array, masses: Array) -> tuple[Array, ...]:
    """Has no sum in its inner loop, which therefore vectorises without `fastmath`."""
    fx, fy, fz = np.zeros_like(xs), np.zeros_like(xs), np.zeros_like(xs)
    for j in range(len(xs)):
        x, y, z, mass = xs[j], ys[j], zs[j], masses[j]
        for i in range(len(xs)):
            dx, dy, dz = x - xs[i], y - ys[i], z - zs[i]
            r2 = dx * dx + dy * dy + dz * dz + SOFTENING
            s = mass / (r2 * math.sqrt(r2))
            fx[i] += s * dx
            fy[i] += s * dy
            fz[i] += s * dz
    return fx, fy, fz


def mandelbrot_by_point(limit: int, res: Array, ims: Array) -> Array:
    """The threads take alternate rows, since the middle ones cost most."""
    out = np.empty((len(ims), len(res)), np.int64)
    for part in prange(THREADS):
        for i in range(np.int64(part), len(ims), THREADS):
            for j in range(len(res)):
                count, x, y = 0, 0.0, 0.0
                while count < limit and x * x + y * y <= 4:
                    count, x, y = count + 1, x * x - y * y + res[j], 2 * x * y + ims[i]
                out[i, j] = count
    return out


@register_jitable
def escape_together(limit: int, res: Array, im: float, counts: Array, xs: Array, ys: Array) -> None:
    for j in range(len(res)):
        counts[j], xs[j], ys[j] = 0, 0, 0
    for _ in range(limit):
        live = 0
        for j in range(len(res)):
            x, y = xs[j], ys[j]
            inside = x * x + y * y <= 4
            xs[j] = x * x - y * y + res[j] if inside else 4.0
            ys[j] = 2 * x * y + im if inside else 4.0
            counts[j] += inside
            live += inside
        if not live:
            break


def mandelbrot_by_lanes(limit: int, res: Array, ims: Array) -> Array:
    """Vectorised by hand: neighbouring points advance under a mask until all have escaped."""
    out = np.empty((len(ims), len(res)), np.int64)
    for part in prange(THREADS):
        xs, ys = np.empty(LANES), np.empty(LANES)
        for i in range(np.int64(part), len(ims), THREADS):
            for j in range(0, len(res), LANES):
                escape_together(limit, res[j : j + LANES], ims[i], out[i][j : j + LANES], xs, ys)
    return out


def jacobi(steps: int, grid: Array) -> Array:
    rows, columns = grid.shape
    buffers, u = (np.empty_like(grid), np.empty_like(grid)), grid
    for step in range(steps):
        v = buffers[step % 2]
        for j in range(columns):
            v[0, j], v[-1, j] = u[0, j], u[-1, j]
        for i in prange(rows - 2):
            above, row, below, out = u[i], u[i + 1], u[i + 2], v[i + 1]
            out[0], out[-1] = row[0], row[-1]
            for j in range(columns - 2):
                out[j + 1] = 0.25 * (above[j + 1] + below[j + 1] + row[j] + row[j + 2])
        u = v
    return u


def nearest_by_distance(centres: Array, points: Array) -> Array:
    out = np.empty(len(points), np.int64)
    for i in prange(len(points)):
        best, least = 0, np.inf
        for c in range(len(centres)):
            distance = 0.0
            for k in range(points.shape[1]):
                distance += (points[i, k] - centres[c, k]) ** 2
            if distance < least:
                best, least = c, distance
        out[i] = best
    return out


def nearest_by_product(centres: Array, points: Array) -> Array:
    out, norms = np.empty(len(points), np.int64), add_squares(centres.T)
    for block in prange((len(points) + POINTS_IN_CACHE - 1) // POINTS_IN_CACHE):
        start = np.int64(block) * POINTS_IN_CACHE
        products = np.dot(centres, points[start : start + POINTS_IN_CACHE].T)
        best, least = out[start : start + POINTS_IN_CACHE], np.empty(POINTS_IN_CACHE)
        for i in range(len(best)):
            best[i], least[i] = 0, np.inf
        for c in range(len(centres)):
            half = norms[c] / 2
            for i in range(len(best)):
                score = half - products[c, i]
                best[i] = c if score < least[i] else best[i]
                least[i] = min(score, least[i])
    return out


@register_jitable
def add_squares(xs: Array) -> Array:
    totals = np.zeros(xs.shape[1])
    for i in range(len(xs)):
        for j in range(len(totals)):
            totals[j] += xs[i, j] * xs[i, j]
    return totals


def column_squares(xs: Array) -> Array:
    parts = np.empty((THREADS, xs.shape[1]))
    for part in prange(THREADS):
        parts[part] = add_squares(share(xs, part))
    return parts.sum(axis=0)


@register_jitable
def scan_squares(total: float, xs: Array, out: Array) -> Array:
    for i in range(len(xs)):
        total += xs[i] * xs[i]
        out[i] = total
    return out


def running_squares(xs: Array) -> Array:
    return scan_squares(0.0, xs, np.empty_like(xs))


def running_squares_in_parts(xs: Array) -> Array:
    out, totals = np.empty_like(xs), np.empty(THREADS)
    for part in prange(THREADS):
        own, total = share(xs, part), 0.0
        for i in range(len(own)):
            total += own[i] * own[i]
        totals[part] = total
    ends = np.cumsum(totals)
    for part in prange(THREADS):
        scan_squares(ends[part] - totals[part], share(xs, part), share(out, part))
    return out


def upper_half(xs: Array) -> Array:
    """Stores every element and advances past those it keeps, so that no branch is mispredicted."""
    out, count = np.empty_like(xs), np.uint64(0)
    for i in range(len(xs)):
        x = xs[i]
        out[count] = x
        count += np.uint64(x > 0.5)
    return out[:count]


def upper_half_in_parts(xs: Array) -> Array:
    counts = np.empty(THREADS, np.int64)
    for part in prange(THREADS):
        own, count = share(xs, part), 0
        for i in range(len(own)):
            count += own[i] > 0.5
        counts[part] = count
    ends = np.cumsum(counts)
    out = np.empty(ends[-1])
    for part in prange(THREADS):
        fill_with_upper_half(share(xs, part), out[ends[part] - counts[part] : ends[part]])
    return out


@register_jitable
def fill_with_upper_half(xs: Array, out: Array) -> None:
    i = count = np.uint64(0)
    while count < np.uint64(len(out)):
        x = xs[i]
        out[count] = x
        count += np.uint64(x > 0.5)
        i += np.uint64(1)


@register_jitable
def count_bins(xs: Array) -> Array:
    counts = np.zeros(BINS, np.int64)
    for i in range(len(xs)):
        counts[np.uint32(np.int32(xs[i] * BINS))] += 1
    return counts


def histogram(xs: Array) -> Array:
    parts = np.empty((THREADS, BINS), np.int64)
    for part in prange(THREADS):
        parts[part] = count_bins(share(xs, part))
    return parts.sum(axis=0)


def product(a: Array, b: Array) -> Array:
    out = np.empty((len(a), b.shape[1]), a.dtype)
    for part in prange(THREADS):
        np.dot(share(a, part), b, share(out, part))
    return out


def attention(queries: Array, keys: Array, values: Array) -> Array:
    out, scale = np.empty_like(values), float32(1 / math.sqrt(queries.shape[2]))
    for head in prange(len(queries)):
        scores = np.dot(queries[head], keys[head].T)
        shares = np.empty(len(scores), float32)
        for i in range(len(scores)):
            row = scores[i]
            top, total = largest(row), float32(0)
            for j in range(len(row)):
                row[j] = math.exp((row[j] - top) * scale)
                total += row[j]
            shares[i] = float32(1) / total
        mixed = np.dot(scores, values[head])
        for i in range(len(mixed)):
            for j in range(mixed.shape[1]):
                out[head, i, j] = mixed[i, j] * shares[i]
    return out


@register_jitable
def patches_of(image: Array) -> Array:
    channels, height, width = len(image), image.shape[1] - 2, image.shape[2] - 2
    patches = np.empty((channels * 9, height, width), image.dtype)
    for k in range(len(patches)):
        for y in range(height):
            row = image[k // 9, y + k // 3 % 3][k % 3 :]
            for x in range(width):
                patches[k, y, x] = row[x]
    return patches.reshape(len(patches), height * width)


def conv_block(
    weights: Array, centre: Array, variance: Array, gain: Array, bias: Array, images: Array
) -> Array:
    count, _, height, width = images.shape
    filters = weights.reshape(len(weights), weights.size // len(weights))
    out = np.empty((count, len(filters), (height - 2) * (width - 2)), float32)
    for n in prange(count):
        planes = out[n]
        np.dot(filters, patches_of(images[n]), planes)
        for o in range(len(filters)):
            scale = gain[o] / np.sqrt(variance[o] + float32(EPSILON))
            shift = bias[o] - centre[o] * scale
            for k in range(planes.shape[1]):
                planes[o, k] = max(planes[o, k] * scale + shift, float32(0))
    return out.reshape(count, len(filters), height - 2, width - 2)


def law1(out: Array, xs: Array) -> None:
    for i in prange(len(xs)):
        y = 2 * xs[i] - 1
        out[i] = y * y + 1


def law2(out: Array, xs: Array, ys: Array) -> None:
    for i in prange(len(xs)):
        out[i] = (xs[i] + 1) * (ys[i] - 0.5)


def law3(xs: Array) -> float:
    total = 0.0
    for i in prange(len(xs)):
        total += (xs[i] - 0.5) ** 2
    return total


def law4(xs: Array) -> int:
    total = 0
    for i in prange(len(xs)):
        total += xs[i] * xs[i] + 1
    return total


def inner(xs: Array, ys: Array) -> float:
    total = 0.0
    for i in prange(len(xs)):
        total += xs[i] * ys[i]
    return total


SERIAL: Kernels = {
    "logSumExps": [log_sum_exp],
    "blackScholes": [black_scholes],
    "rowSoftmax": [softmax],
    "rowLayerNorm": [layer_norm],
    "forces": [forces_by_source],
    "mandelbrot": [mandelbrot_by_point, mandelbrot_by_lanes],
    "jacobi": [jacobi],
    "nearest": [nearest_by_distance, nearest_by_product],
    "columnSquares": [add_squares],
    "runningSquares": [running_squares],
    "upperHalf": [upper_half],
    "histogram": [count_bins],
    "product32": [lambda a, b: np.dot(a, b)],
    "attention": [attention],
    "convBlock": [conv_block],
    "law1": [law1],
    "law2": [law2],
    "law3": [law3],
    "law4": [law4],
    "inner": [inner],
}
PARALLEL: Kernels = SERIAL | {
    "forces": [forces_by_target],
    "columnSquares": [column_squares],
    "runningSquares": [running_squares_in_parts],
    "upperHalf": [upper_half_in_parts],
    "histogram": [histogram],
    "product32": [product],
}


@cache
def compiled(loop: Callable[..., Any], parallel: bool) -> Callable[..., Any]:
    function = numba.njit(loop, parallel=parallel, fastmath=parallel, error_model="numpy")
    return partial(into_new_array, function) if loop in (law1, law2) else function


def into_new_array(function: Callable[..., None], *arguments: Array) -> Array:
    """NumPy asks for huge pages for a large array, and Numba's own allocator does not."""
    out = np.empty_like(arguments[0])
    function(out, *arguments)
    return out


def serial_calls(kernel: str, arguments: list[Any]) -> list[Call]:
    return [partial(compiled(loop, False), *arguments) for loop in SERIAL[kernel]]


def parallel_calls(kernel: str, arguments: list[Any]) -> list[Call]:
    return [partial(compiled(loop, True), *arguments) for loop in PARALLEL[kernel]]
