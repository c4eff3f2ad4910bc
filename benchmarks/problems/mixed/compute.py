import numpy as np
from numba import njit, prange


def inputs():
    r = np.random.default_rng(1)
    return (*r.integers(0, 1000, (2, 1800, 1800)), 4, 3, 9)


def numpy(xs, ys, a, b, c):
    return np.clip(xs, 2, 10) * a + ys * b + c


@njit(fastmath=True, parallel=True)
def loops(xs, ys, a, b, c):
    out = np.empty_like(xs)
    for i in prange(len(xs)):
        for j in range(xs.shape[1]):
            out[i, j] = min(max(xs[i, j], 2), 10) * a + ys[i, j] * b + c
    return out


RTOL = 0
PEERS = {"Numba": loops}
