import numpy as np
from numba import njit, prange


def inputs():
    return -1.75, 0.25, -1.0, 1.0, 300, 300, 60, 2.0


def numpy(xmin, xmax, ymin, ymax, xn, yn, rounds, horizon):
    c = np.linspace(xmin, xmax, xn) + 1j * np.linspace(ymin, ymax, yn)[:, None]
    z, count = np.zeros_like(c), np.zeros(c.shape, np.int64)
    for n in range(rounds):
        inside = abs(z) < horizon
        count[inside] = n
        z[inside] = z[inside] ** 2 + c[inside]
    count[count == rounds - 1] = 0
    return z, count


@njit(fastmath=True, parallel=True)
def loops(xmin, xmax, ymin, ymax, xn, yn, rounds, horizon):
    xs, ys = np.linspace(xmin, xmax, xn), np.linspace(ymin, ymax, yn)
    zs, count = np.empty((yn, xn), np.complex128), np.empty((yn, xn), np.int64)
    for i in prange(yn):
        for j in range(xn):
            z, c, n = 0j, complex(xs[j], ys[i]), 0
            while n < rounds and z.real**2 + z.imag**2 < horizon**2:
                z, n = z * z + c, n + 1
            zs[i, j], count[i, j] = z, 0 if n == rounds else n - 1
    return zs, count


RTOL = 1e-5
PEERS = {"Numba": loops}
