import numpy as np
from numba import config, njit, prange
from scipy.signal import lfilter

THREADS = config.NUMBA_NUM_THREADS


def inputs():
    r = np.random.default_rng(1)
    return 0.25, r.random((1500, 1000))


def weights(alpha):
    e = np.exp(-alpha)
    k = (1 - e) ** 2 / (1 + alpha * e - np.exp(2 * alpha))
    return k, k * e * (alpha - 1), k * e * (alpha + 1), -k * e * e, 2**-alpha, -e * e


def numpy(alpha, image):
    a1, a2, a3, a4, b1, b2 = weights(alpha)
    for axis in 1, 0:
        back = lfilter([0, a3, a4], [1, -b1, -b2], np.flip(image, axis), axis)
        image = lfilter([a1, a2], [1, -b1, -b2], image, axis) + np.flip(back, axis)
    return image


@njit(fastmath=True, parallel=True)
def passes(image, a1, a2, a3, a4, b1, b2):
    m, n = image.shape
    t, out = np.empty_like(image), np.empty_like(image)
    for i in prange(m):
        x1 = y1 = y2 = 0.0
        for j in range(n):
            y1, y2, x1 = a1 * image[i, j] + a2 * x1 + b1 * y1 + b2 * y2, y1, image[i, j]
            t[i, j] = y1
        x1 = x2 = y1 = y2 = 0.0
        for j in range(n - 1, -1, -1):
            y1, y2, x1, x2 = a3 * x1 + a4 * x2 + b1 * y1 + b2 * y2, y1, image[i, j], x1
            t[i, j] += y1
    for h in prange(THREADS):
        lo, hi = h * n // THREADS, (h + 1) * n // THREADS
        s = np.zeros((7, hi - lo))
        for i in range(m):
            x, o = t[i, lo:hi], out[i, lo:hi]
            for j in range(len(x)):
                o[j] = a1 * x[j] + a2 * s[0, j] + b1 * s[1, j] + b2 * s[2, j]
                s[0, j], s[1, j], s[2, j] = x[j], o[j], s[1, j]
        for i in range(m - 1, -1, -1):
            x, o = t[i, lo:hi], out[i, lo:hi]
            for j in range(len(x)):
                y = a3 * s[3, j] + a4 * s[4, j] + b1 * s[5, j] + b2 * s[6, j]
                s[3, j], s[4, j], s[5, j], s[6, j] = x[j], s[3, j], y, s[5, j]
                o[j] += y
    return out


PEERS = {"Numba": lambda alpha, image: passes(image, *weights(alpha))}

RTOL = 1e-10
