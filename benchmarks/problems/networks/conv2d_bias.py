import numpy as np
from numba import njit, prange
from numpy.lib.stride_tricks import sliding_window_view


def inputs():
    r = np.random.default_rng(1)
    return tuple(r.random(s, dtype=np.float32) for s in ((8, 96, 96, 3), (5, 5, 3, 16), 16))


def numpy(x, w, bias):
    return (
        np.tensordot(sliding_window_view(x, w.shape[:2], (1, 2)), w, ((4, 5, 3), (0, 1, 2))) + bias
    )


@njit(fastmath=True, parallel=True)
def loops(x, w, bias):
    n, h, v, c = x.shape
    k, m = len(w), w.shape[3]
    flat, xs = w.reshape(-1, m), x.reshape(n, h, v * c)
    patches = np.empty((n, h - k + 1, v - k + 1, k * k * c), np.float32)
    for b in prange(n):
        for i in range(h - k + 1):
            for j in range(v - k + 1):
                for p in range(k):
                    src, dst = xs[b, i + p, j * c :], patches[b, i, j, p * k * c :]
                    for q in range(k * c):
                        dst[q] = src[q]
    out = patches.reshape(-1, k * k * c) @ flat
    for i in range(len(out)):
        for o in range(m):
            out[i, o] += bias[o]
    return out.reshape(n, h - k + 1, v - k + 1, m)


RTOL = 1e-5
PEERS = {"Numba": loops}
