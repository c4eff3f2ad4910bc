import numpy as np
from numba import njit


def inputs():
    r = np.random.default_rng(1)
    return (r.integers(0, 4, 300, dtype=np.int32),)


def numpy(s):
    n = len(s)
    t = np.zeros((n, n), np.int32)
    for d in range(1, n):  # one diagonal at a time
        i = np.arange(n - d)
        j = i + d
        k = i[:, None] + np.arange(d)
        split = (t[i[:, None], k] + t[k + 1, j[:, None]]).max(axis=1)
        t[i, j] = np.maximum(split, t[i + 1, j - 1] + ((s[i] + s[j] == 3) & (d > 1)))
    return t


@njit(fastmath=True)
def loops(s):
    n = len(s)
    t = np.zeros((n, n), np.int32)
    for i in range(n - 1, -1, -1):
        for j in range(i + 1, n):
            best = max(t[i, j - 1], t[i + 1, j], t[i + 1, j - 1] + (i < j - 1 and s[i] + s[j] == 3))
            for k in range(i + 1, j):
                best = max(best, t[i, k] + t[k + 1, j])
            t[i, j] = best
    return t


RTOL = 0
PEERS = {"Numba": loops}
