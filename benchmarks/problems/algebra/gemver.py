import numpy as np
from numba import njit, prange


def inputs():
    r = np.random.default_rng(1)
    return (1.5, 1.2, r.random((1500, 1500)), *r.random((8, 1500)))


def numpy(alpha, beta, a, u1, v1, u2, v2, w, x, y, z):
    a = a + np.outer(u1, v1) + np.outer(u2, v2)
    x = x + beta * (y @ a) + z
    return a, x, w + alpha * (a @ x)


@njit(fastmath=True, parallel=True)
def loops(alpha, beta, a, u1, v1, u2, v2, w, x, y, z):
    n = len(a)
    b = np.empty_like(a)
    for i in prange(n):
        for j in range(n):
            b[i, j] = a[i, j] + u1[i] * v1[j] + u2[i] * v2[j]
    x2 = x.copy()
    for i in range(n):
        x2[i] += z[i]
        t = beta * y[i]
        for j in range(n):
            x2[j] += t * b[i, j]
    w2 = np.empty(n)
    for i in prange(n):
        t = 0.0
        for j in range(n):
            t += b[i, j] * x2[j]
        w2[i] = w[i] + alpha * t
    return b, x2, w2


RTOL = 1e-10
PEERS = {"Numba": loops}
