import numpy as np
from numba import njit, prange

RTOL = 1e-9


def inputs():
    r = np.random.default_rng(1)
    xs, noise = r.standard_normal((2, 2000))
    return xs, 0.5 * xs + noise, r.integers(0, 2000, (2000, 2000), dtype=np.int32)


def interval(estimates):
    estimates.sort()
    return estimates[int(0.025 * len(estimates))], estimates[int(0.975 * len(estimates))]


def numpy(xs, ys, draws):
    dx, dy = xs[draws], ys[draws]
    dx -= dx.mean(axis=1, keepdims=True)
    dy -= dy.mean(axis=1, keepdims=True)
    return interval(np.vecdot(dx, dy) / np.sqrt(np.vecdot(dx, dx) * np.vecdot(dy, dy)))


@njit(fastmath=True, parallel=True, error_model="numpy")
def by_gathering(xs, ys, draws):
    out, n = np.empty(len(draws)), draws.shape[1]
    for i in prange(len(draws)):
        sx = sy = xx = yy = xy = 0.0
        for j in range(n):
            x, y = xs[np.uint32(draws[i, j])], ys[np.uint32(draws[i, j])]
            sx, sy, xx, yy, xy = sx + x, sy + y, xx + x * x, yy + y * y, xy + x * y
        out[i] = (n * xy - sx * sy) / np.sqrt((n * xx - sx * sx) * (n * yy - sy * sy))
    return out


@njit(fastmath=True, parallel=True, error_model="numpy")
def by_counting(xs, ys, draws):
    out, n = np.empty(len(draws)), draws.shape[1]
    for i in prange(len(draws)):
        counts = np.zeros(len(xs), np.int32)
        for j in range(n):
            counts[np.uint32(draws[i, j])] += 1
        sx = sy = xx = yy = xy = 0.0
        for j in range(len(xs)):
            x, y = counts[j] * xs[j], counts[j] * ys[j]
            sx, sy, xx, yy, xy = sx + x, sy + y, xx + x * xs[j], yy + y * ys[j], xy + x * ys[j]
        out[i] = (n * xy - sx * sy) / np.sqrt((n * xx - sx * sx) * (n * yy - sy * sy))
    return out


PEERS = {
    "Numba, gathering": lambda *arguments: interval(by_gathering(*arguments)),
    "Numba, counting": lambda *arguments: interval(by_counting(*arguments)),
}
