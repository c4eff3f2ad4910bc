import numpy as np
from numba import njit, prange


def inputs():
    r = np.random.default_rng(1)
    return 1.5, 1.2, r.random((600, 600)), r.random((600, 500))


def numpy(alpha, beta, c, a):
    return np.where(np.tri(len(c), dtype=bool), alpha * (a @ a.T) + beta * c, c)


@njit(fastmath=True, parallel=True)
def loops(alpha, beta, c, a):
    n, m = a.shape
    out = c.copy()
    for h in prange(n):
        i = h // 2 if h % 2 else n - 1 - h // 2
        for j in range(i + 1):
            t = 0.0
            for k in range(m):
                t += a[i, k] * a[j, k]
            out[i, j] = beta * c[i, j] + alpha * t
    return out


RTOL = 1e-10
PEERS = {"Numba": loops}
