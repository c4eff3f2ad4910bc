import numpy as np
from numba import njit, prange


def inputs():
    r = np.random.default_rng(1)
    return 100, r.random((350, 350))


def numpy(steps, a):
    a = a.copy()
    for _ in range(steps):
        a[1:-1, 1:-1] = 0.2 * (
            a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[2:, 1:-1] + a[:-2, 1:-1]
        )
    return a


@njit(fastmath=True, parallel=True)
def loops(steps, a):
    a, b = a.copy(), a.copy()
    m, n = a.shape
    for _ in range(steps):
        for i in prange(1, m - 1):
            up, mid, down, out = a[i - 1], a[i], a[i + 1], b[i]
            for j in range(n - 2):
                out[j + 1] = 0.2 * (mid[j + 1] + mid[j] + mid[j + 2] + down[j + 1] + up[j + 1])
        a, b = b, a
    return a


PEERS = {"Numba": loops, "Numba, serial": njit(fastmath=True)(loops.py_func)}

RTOL = 1e-10
