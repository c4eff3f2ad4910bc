import numpy as np
from numba import njit, prange
from numpy.lib.stride_tricks import sliding_window_view

RTOL = 1e-5
BLOCK = 1024


def inputs():
    taps = np.sinc((np.arange(96) - 47.5) / 3) * np.hamming(96) / 3
    stereo = np.random.default_rng(1).integers(-32768, 32768, (2_880_000, 2), dtype=np.int16)
    return 3, np.float32(taps), stereo


def numpy(factor, taps, stereo):
    mono = (np.float32(stereo[:, 0]) + stereo[:, 1]) / 65536
    return np.einsum("ij,j->i", sliding_window_view(mono, len(taps))[::factor], taps)


@njit(fastmath=True, parallel=True)
def loops(factor, taps, stereo):
    """Splits each block into its phases, so that every tap runs along a row."""
    n, f = (len(stereo) - len(taps)) // factor + 1, np.float32
    out, flat = np.empty(n, f), stereo.ravel()
    for block in prange((n + BLOCK - 1) // BLOCK):
        start = np.int64(block) * BLOCK
        own = out[start : start + BLOCK]
        count = (len(own) - 1) * factor + len(taps)
        source, mono = flat[2 * start * factor :], np.empty(count, f)
        for j in range(count):
            mono[j] = (f(source[2 * j]) + f(source[2 * j + 1])) * f(1 / 65536)
        own[:] = 0
        for p in range(factor):
            phase, weights = mono[p::factor].copy(), taps[p::factor]
            whole = len(weights) // 8 * 8
            for k in range(0, whole, 8):
                x, t = phase[k:], weights[k:]
                t0, t1, t2, t3, t4, t5, t6, t7 = t[0], t[1], t[2], t[3], t[4], t[5], t[6], t[7]
                for j in range(len(own)):
                    early = t0 * x[j] + t1 * x[j + 1] + t2 * x[j + 2] + t3 * x[j + 3]
                    own[j] += early + t4 * x[j + 4] + t5 * x[j + 5] + t6 * x[j + 6] + t7 * x[j + 7]
            for k in range(whole, len(weights)):
                for j in range(len(own)):
                    own[j] += weights[k] * phase[k + j]
    return out


PEERS = {"Numba": loops}
