import numpy as np
import scipy.linalg as sl
from numba import njit


def inputs():
    r = np.random.default_rng(1)
    return (r.random((400, 400)) + 400 * np.eye(400),)


def numpy(a):
    return sl.lu_factor(a, check_finite=False)[0]  # the matrix is dominant, so no row moves


@njit(fastmath=True)
def loops(a):
    a = a.copy()
    n = len(a)
    for k in range(n):
        pivot = a[k, k + 1 :]
        for i in range(k + 1, n):
            f = a[i, k] = a[i, k] / a[k, k]
            row = a[i, k + 1 :]
            for j in range(len(row)):
                row[j] -= f * pivot[j]
    return a


RTOL = 1e-10
PEERS = {"Numba": loops}
REFERENCE_ONLY = True  # `numpy` uses another algorithm
