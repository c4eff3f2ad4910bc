import numpy as np
from numba import njit, prange


def inputs():
    r = np.random.default_rng(1)
    return (*r.random((3, 400, 450)), np.arange(40.0))


def numpy(ex, ey, hz, sources):
    ex, ey, hz = ex.copy(), ey.copy(), hz.copy()
    for s in sources:
        ey[0] = s
        ey[1:] -= 0.5 * np.diff(hz, axis=0)
        ex[:, 1:] -= 0.5 * np.diff(hz, axis=1)
        hz[:-1, :-1] -= 0.7 * (np.diff(ex[:-1], axis=1) + np.diff(ey[:, :-1], axis=0))
    return ex, ey, hz


@njit(fastmath=True, parallel=True)
def loops(ex, ey, hz, sources):
    ex, ey, hz = ex.copy(), ey.copy(), hz.copy()
    m, n = ex.shape
    for s in sources:
        for i in prange(m):
            if i == 0:
                for j in range(n):
                    ey[0, j] = s
            else:
                for j in range(n):
                    ey[i, j] -= 0.5 * (hz[i, j] - hz[i - 1, j])
            for j in range(n - 1):
                ex[i, j + 1] -= 0.5 * (hz[i, j + 1] - hz[i, j])
        for i in prange(m - 1):
            for j in range(n - 1):
                hz[i, j] -= 0.7 * (ex[i, j + 1] - ex[i, j] + ey[i + 1, j] - ey[i, j])
    return ex, ey, hz


RTOL = 1e-10
PEERS = {"Numba": loops}
