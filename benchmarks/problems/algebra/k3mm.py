import numpy as np
from numba import njit


def inputs():
    r = np.random.default_rng(1)
    return r.random((400, 450)), r.random((450, 425)), r.random((425, 500)), r.random((500, 475))


def numpy(a, b, c, d):
    return a @ b @ c @ d


@njit(fastmath=True)
def loops(a, b, c, d):
    return a @ b @ c @ d


RTOL = 1e-10
PEERS = {"Numba": loops}
