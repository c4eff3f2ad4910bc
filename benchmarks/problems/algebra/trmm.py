import numpy as np
from numba import njit, prange


def inputs():
    r = np.random.default_rng(1)
    return 1.5, r.random((500, 500)), r.random((500, 600))


def numpy(alpha, a, b):
    return alpha * (b + np.tril(a, -1).T @ b)


@njit(fastmath=True, parallel=True)
def loops(alpha, a, b):
    m, n = b.shape
    out = b.copy()
    for h in prange(m):
        i = h // 2 if h % 2 else m - 1 - h // 2
        for k in range(i + 1, m):
            t = a[k, i]
            for j in range(n):
                out[i, j] += t * b[k, j]
        for j in range(n):
            out[i, j] *= alpha
    return out


RTOL = 1e-10
PEERS = {"Numba": loops}
