import numpy as np
from numba import config, njit, prange

THREADS = config.NUMBA_NUM_THREADS


def inputs():
    r = np.random.default_rng(1)
    return r.random((2500, 2500)), r.random(2500), r.random(2500)


def numpy(a, p, r):
    return r @ a, a @ p


@njit(fastmath=True, parallel=True)
def loops(a, p, r):
    m, n = a.shape
    part, q = np.zeros((THREADS, n)), np.empty(m)
    for h in prange(THREADS):
        s = part[h]
        for i in range(h * m // THREADS, (h + 1) * m // THREADS):
            t, k = 0.0, r[i]
            for j in range(n):
                t += a[i, j] * p[j]
                s[j] += k * a[i, j]
            q[i] = t
    for h in range(1, THREADS):
        for j in range(n):
            part[0, j] += part[h, j]
    return part[0], q


RTOL = 1e-10
PEERS = {"Numba": loops}
