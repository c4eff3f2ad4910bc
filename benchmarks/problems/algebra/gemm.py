import numpy as np
from numba import njit, prange


def inputs():
    r = np.random.default_rng(1)
    return 1.5, 1.2, r.random((500, 550)), r.random((500, 600)), r.random((600, 550))


def numpy(alpha, beta, c, a, b):
    return alpha * (a @ b) + beta * c


@njit(fastmath=True, parallel=True)
def loops(alpha, beta, c, a, b):
    out = a @ b
    for i in prange(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = alpha * out[i, j] + beta * c[i, j]
    return out


RTOL = 1e-10
PEERS = {"Numba": loops}
