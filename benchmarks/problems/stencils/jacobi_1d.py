import numpy as np
from numba import njit


def inputs():
    r = np.random.default_rng(1)
    return 1600, r.random(12000)


def numpy(steps, a):
    a = a.copy()
    for _ in range(steps):
        a[1:-1] = 0.33333 * (a[:-2] + a[1:-1] + a[2:])
    return a


@njit(fastmath=True)
def loops(steps, a):
    a, b = a.copy(), a.copy()
    for _ in range(steps):
        for i in range(len(a) - 2):
            b[i + 1] = 0.33333 * (a[i] + a[i + 1] + a[i + 2])
        a, b = b, a
    return a


RTOL = 1e-10
PEERS = {"Numba": loops}
