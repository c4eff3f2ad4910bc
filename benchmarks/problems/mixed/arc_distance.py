import numpy as np
from numba import njit


def inputs():
    r = np.random.default_rng(1)
    return tuple(r.random((4, 300_000)))


def numpy(t1, p1, t2, p2):
    h = np.sin((t2 - t1) / 2) ** 2 + np.cos(t1) * np.cos(t2) * np.sin((p2 - p1) / 2) ** 2
    return 2 * np.arctan2(np.sqrt(h), np.sqrt(1 - h))


loops = njit(fastmath=True, parallel=True)(numpy)

RTOL = 1e-10
PEERS = {"Numba": loops}
