import numpy as np
from numba import njit


def inputs():
    r = np.random.default_rng(1)
    shapes = (8, 3), (3, 6000), (6000,), (6000, 2000), (2000,), (2000, 2000), (2000,)
    return tuple(r.standard_normal(s, dtype=np.float32) / np.float32(s[0] ** 0.5) for s in shapes)


def numpy(x, w1, b1, w2, b2, w3, b3):
    y = np.maximum(np.maximum(x @ w1 + b1, 0) @ w2 + b2, 0) @ w3 + b3
    e = np.exp(y - y.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


@njit(fastmath=True)
def loops(x, w1, b1, w2, b2, w3, b3):
    zero = np.float32(0)
    y = np.maximum(np.maximum(x @ w1 + b1, zero) @ w2 + b2, zero) @ w3 + b3
    for row in y:
        row[:] = np.exp(row - row.max())
        row /= row.sum()
    return y


RTOL = 1e-4
PEERS = {"Numba": loops}
