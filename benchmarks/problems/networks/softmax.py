import numpy as np
from numba import njit, prange


def inputs():
    r = np.random.default_rng(1)
    return (r.random((16, 16, 128, 128), dtype=np.float32),)


def numpy(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


@njit(fastmath=True, parallel=True)
def loops(x):
    rows = x.reshape(-1, x.shape[3])
    out = np.empty_like(rows)
    for i in prange(len(rows)):
        top, total = rows[i, 0], np.float32(0)
        for j in range(rows.shape[1]):
            top = max(top, rows[i, j])
        for j in range(rows.shape[1]):
            out[i, j] = np.exp(rows[i, j] - top)
            total += out[i, j]
        for j in range(rows.shape[1]):
            out[i, j] /= total
    return out.reshape(x.shape)


RTOL = 1e-5
PEERS = {"Numba": loops}
