import numpy as np
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view


def inputs():
    r = np.random.default_rng(1)
    shapes = (8, 28, 28, 256), (1, 1, 256, 64), (3, 3, 64, 64), (1, 1, 64, 256)
    return tuple(r.standard_normal(s, dtype=np.float32) for s in shapes)


def conv(x, w):
    return np.tensordot(sliding_window_view(x, w.shape[:2], (1, 2)), w, ((4, 5, 3), (0, 1, 2)))


def normalise(x):
    return (x - x.mean(axis=0)) / np.sqrt(x.std(axis=0) + 1e-5)


def numpy(x, w1, w2, w3, normalise=normalise):
    y = np.maximum(normalise(np.pad(conv(x, w1), ((0, 0), (1, 1), (1, 1), (0, 0)))), 0)
    y = np.maximum(normalise(conv(y, w2)), 0)
    return np.maximum(normalise(conv(y, w3)) + x, 0)


@njit(fastmath=True, error_model="numpy")
def loops(x):
    n, h, v, c = x.shape
    mu, var = np.empty(c, np.float32), np.empty(c, np.float32)
    for i in range(h):
        for j in range(v):
            mu[:] = 0
            var[:] = 0
            for b in range(n):
                for k in range(c):
                    mu[k] += x[b, i, j, k] / np.float32(n)
            for b in range(n):
                for k in range(c):
                    x[b, i, j, k] -= mu[k]
                    var[k] += x[b, i, j, k] * x[b, i, j, k]
            for k in range(c):
                var[k] = np.float32(1) / np.sqrt(np.sqrt(var[k] / np.float32(n)) + np.float32(1e-5))
            for b in range(n):
                for k in range(c):
                    x[b, i, j, k] *= var[k]
    return x


RTOL = 1e-4
PEERS = {"Numba": lambda *args: numpy(*args, normalise=loops)}
