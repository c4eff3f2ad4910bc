import numpy as np
from numba import njit
from scipy.signal import lfilter


def inputs():
    r = np.random.default_rng(1)
    return 10, r.random((400, 400))


def numpy(steps, a):
    a = a.copy()
    for _ in range(steps):
        for i in range(1, len(a) - 1):
            both = a[i - 1] + a[i + 1]
            others = both[:-2] + both[1:-1] + both[2:] + a[i, 1:-1] + a[i, 2:]
            a[i, 1:-1] = lfilter([1 / 9], [1, -1 / 9], others, zi=[a[i, 0] / 9])[0]
    return a


@njit(fastmath=True)
def loops(steps, a):
    a = a.copy()
    m, n = a.shape
    for _ in range(steps):
        for i in range(1, m - 1):
            up, mid, down = a[i - 1], a[i], a[i + 1]
            left = mid[0]
            for j in range(n - 2):
                s = (
                    up[j]
                    + up[j + 1]
                    + up[j + 2]
                    + down[j]
                    + down[j + 1]
                    + down[j + 2]
                    + mid[j + 1]
                    + mid[j + 2]
                )
                left = mid[j + 1] = (s + left) / 9
    return a


RTOL = 1e-10
PEERS = {"Numba": loops}
