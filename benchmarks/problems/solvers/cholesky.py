import numpy as np
from numba import njit


def inputs():
    r = np.random.default_rng(1)
    m = r.random((500, 500))
    return (m @ m.T + 500 * np.eye(500),)


def numpy(a):
    return np.linalg.cholesky(a)


@njit(fastmath=True)
def loops(a):
    n = len(a)
    low = np.zeros_like(a)
    for i in range(n):
        for j in range(i + 1):
            t = 0.0
            for k in range(j):
                t += low[i, k] * low[j, k]
            low[i, j] = np.sqrt(a[i, i] - t) if i == j else (a[i, j] - t) / low[j, j]
    return low


RTOL = 1e-10
PEERS = {"Numba": loops}
REFERENCE_ONLY = True  # `numpy` uses another algorithm
