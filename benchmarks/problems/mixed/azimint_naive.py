from itertools import pairwise

import numpy as np
from numba import njit, prange


def inputs():
    r = np.random.default_rng(1)
    return r.random(100_000), r.random(100_000), 200


def numpy(values, radius, npt):
    edges = radius.max() * np.arange(npt + 1) / npt
    return np.array([values[(a <= radius) & (radius < b)].mean() for a, b in pairwise(edges)])


@njit(fastmath=True, parallel=True)
def loops(values, radius, edges):
    npt = len(edges) - 1
    out = np.empty(npt)
    for i in prange(npt):
        a, b, total, count = edges[i], edges[i + 1], 0.0, 0
        for j in range(len(radius)):
            inside = (a <= radius[j]) & (radius[j] < b)
            total += values[j] * inside
            count += inside
        out[i] = total / count
    return out


RTOL = 1e-10
PEERS = {
    "Numba": lambda values, radius, npt: loops(
        values, radius, radius.max() * np.arange(npt + 1) / npt
    )
}
