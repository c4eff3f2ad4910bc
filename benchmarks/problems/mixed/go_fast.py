import numpy as np
from numba import njit


def inputs():
    r = np.random.default_rng(1)
    return (r.random((2000, 2000)),)


def numpy(a):
    return a + np.tanh(np.diag(a)).sum()


@njit(fastmath=True, parallel=True)
def loops(a):
    total = 0.0
    for i in range(len(a)):
        total += np.tanh(a[i, i])
    return a + total


RTOL = 1e-10
PEERS = {"Numba": loops}
