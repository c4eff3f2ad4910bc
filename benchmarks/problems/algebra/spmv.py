import numpy as np
from numba import njit, prange
from scipy.sparse import csr_array


def inputs():
    r = np.random.default_rng(1)
    n = 131072
    starts = np.concatenate([[0], np.cumsum(r.poisson(16, n))]).astype(np.int32)
    return starts, r.integers(0, n, starts[-1], dtype=np.int32), r.random(starts[-1]), r.random(n)


def numpy(starts, cols, vals, x):
    return csr_array((vals, cols, starts), shape=(len(x), len(x))) @ x


@njit(fastmath=True, parallel=True)
def loops(starts, cols, vals, x):
    y = np.empty(len(starts) - 1)
    for i in prange(len(y)):
        t = 0.0
        for k in range(starts[i], starts[i + 1]):
            t += vals[k] * x[cols[k]]
        y[i] = t
    return y


RTOL = 1e-10
PEERS = {"Numba": loops}
