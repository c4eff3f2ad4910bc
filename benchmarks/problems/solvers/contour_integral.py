import numpy as np
from numba import njit


def inputs():
    r = np.random.default_rng(1)

    def make(*shape):
        return r.standard_normal(shape) + 1j * r.standard_normal(shape)

    return make(3, 50, 50), make(32), make(50, 150)


def numpy(ham, points, y):
    powers = points[:, None] ** ((len(ham) - 1) / 2 - np.arange(len(ham)))
    xs = (
        np.linalg.solve(np.tensordot(powers, ham, 1), y[None])
        * np.where(abs(points) < 1, -1, 1)[:, None, None]
    )
    return xs.sum(axis=0), np.tensordot(points, xs, 1)


@njit(fastmath=True)
def loops(ham, points, y):
    p0, p1 = np.zeros_like(y), np.zeros_like(y)
    for z in points:
        t = np.zeros_like(ham[0])
        for n in range(len(ham)):
            t += z ** ((len(ham) - 1) / 2 - n) * ham[n]
        x = np.linalg.solve(t, y) * (-1 if abs(z) < 1 else 1)
        p0 += x
        p1 += z * x
    return p0, p1


RTOL = 1e-8
PEERS = {"Numba": loops}
