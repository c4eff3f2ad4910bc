import numpy as np
from numba import njit, prange
from numpy.lib.stride_tricks import sliding_window_view

RTOL = 1e-8
LANES = 32


def inputs():
    return 512, 128, np.random.default_rng(1).standard_normal(160_000)


def numpy(size, hop, signal):
    hann = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(size) / size)
    z = np.fft.rfft(sliding_window_view(signal, size)[::hop] * hann)
    return 10 * np.log10(z.real**2 + z.imag**2 + 1e-10)


@njit(fastmath=True)
def butterflies(ar, ai, br, bi, c, s):
    for f in range(len(ar)):
        tr, ti = c * br[f] - s * bi[f], c * bi[f] + s * br[f]
        ar[f], ai[f], br[f], bi[f] = ar[f] + tr, ai[f] + ti, ar[f] - tr, ai[f] - ti


@njit(fastmath=True, parallel=True)
def powers(size, hop, signal):
    """Transforms a frame in each lane's real part, and another in its imaginary part."""
    frames = (len(signal) - size) // hop + 1
    out, order = np.empty((frames, size // 2 + 1)), np.zeros(size, np.int64)
    cos, sin = np.empty(size), np.empty(size)
    for i in range(size):
        cos[i], sin[i] = np.cos(2 * np.pi * i / size), -np.sin(2 * np.pi * i / size)
        order[i] = order[i // 2] // 2 + i % 2 * (size // 2)
    for group in prange((frames + 2 * LANES - 1) // (2 * LANES)):
        first, z = np.int64(group) * 2 * LANES, np.empty((2, size, LANES))
        for i in range(size):
            for f in range(2 * LANES):
                x = signal[min(first + f, frames - 1) * hop + i]
                z[f // LANES, order[i], f % LANES] = x * (0.5 - 0.5 * cos[i])
        re, im, half = z[0], z[1], 1
        while half < size:
            stride = size // (2 * half)
            for start in range(0, size, 2 * half):
                for k in range(half):
                    a, b = start + k, start + k + half
                    butterflies(re[a], im[a], re[b], im[b], cos[k * stride], sin[k * stride])
            half *= 2
        for f in range(min(2 * LANES, frames - first)):
            lane, sign = f % LANES, 1.0 if f < LANES else -1.0
            for k in range(size // 2 + 1):
                x, y = re[k, lane] + sign * re[-k, lane], im[k, lane] - sign * im[-k, lane]
                out[first + f, k] = 0.25 * (x * x + y * y) + 1e-10
    return out


def loops(size, hop, signal):
    out = powers(size, hop, signal)
    np.log10(out, out=out)
    out *= 10
    return out


PEERS = {"Numba": loops}
