import numpy as np
from numba import config, njit, prange

THREADS = config.NUMBA_NUM_THREADS


def inputs():
    r = np.random.default_rng(1)
    return r.random((2000, 2500)), r.random(2500)


def numpy(a, x):
    return (a @ x) @ a


@njit(fastmath=True, parallel=True)
def loops(a, x):
    m, n = a.shape
    part = np.zeros((THREADS, n))
    for h in prange(THREADS):
        y = part[h]
        for i in range(h * m // THREADS, (h + 1) * m // THREADS):
            t = 0.0
            for j in range(n):
                t += a[i, j] * x[j]
            for j in range(n):
                y[j] += t * a[i, j]
    for h in range(1, THREADS):
        for j in range(n):
            part[0, j] += part[h, j]
    return part[0]


RTOL = 1e-10
PEERS = {"Numba": loops}
