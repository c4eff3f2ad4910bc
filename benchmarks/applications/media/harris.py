import numpy as np
from numba import njit, prange

RTOL = 1e-4
BAND = 40


def inputs():
    return (np.random.default_rng(1).integers(0, 256, (1080, 1920, 3), dtype=np.uint8),)


def box(a):
    a = a[:-2] + a[1:-1] + a[2:]
    return a[:, :-2] + a[:, 1:-1] + a[:, 2:]


def numpy(image):
    grey = image @ (np.float32([0.299, 0.587, 0.114]) / 255)
    dx, dy = grey[:, 2:] - grey[:, :-2], grey[2:] - grey[:-2]
    ix, iy = dx[:-2] + 2 * dx[1:-1] + dx[2:], dy[:, :-2] + 2 * dy[:, 1:-1] + dy[:, 2:]
    sxx, syy, sxy = box(ix * ix), box(iy * iy), box(ix * iy)
    return sxx * syy - sxy * sxy - 0.04 * (sxx + syy) ** 2


@njit(fastmath=True, parallel=True)
def loops(image):
    """Streams each band of rows through rings of three, which stay in the cache."""
    h, w, _ = image.shape
    f = np.float32
    pixels, out = image.reshape(h, 3 * w), np.empty((h - 4, w - 4), f)
    for band in prange((h - 4 + BAND - 1) // BAND):
        top = np.int64(band) * BAND
        grey, ix, iy = np.empty((3, w), f), np.empty(w, f), np.empty(w, f)
        sums = np.empty((3, 3, w), f)
        for i in range(top, min(top + BAND + 4, h)):
            rgb, a, b, c = pixels[i], grey[(i + 1) % 3], grey[(i + 2) % 3], grey[i % 3]
            for j in range(w):
                red, green, blue = f(rgb[3 * j]), f(rgb[3 * j + 1]), f(rgb[3 * j + 2])
                c[j] = f(0.299 / 255) * red + f(0.587 / 255) * green + f(0.114 / 255) * blue
            if i < top + 2:
                continue
            for j in range(w - 2):
                ix[j] = a[j + 2] - a[j] + f(2) * (b[j + 2] - b[j]) + c[j + 2] - c[j]
                iy[j] = c[j] - a[j] + f(2) * (c[j + 1] - a[j + 1]) + c[j + 2] - a[j + 2]
            for k, (p, q) in enumerate(((ix, ix), (iy, iy), (ix, iy))):
                row = sums[k, i % 3]
                for j in range(w - 4):
                    row[j] = p[j] * q[j] + p[j + 1] * q[j + 1] + p[j + 2] * q[j + 2]
            if i < top + 4:
                continue
            row = out[i - 4]
            for j in range(w - 4):
                xx = sums[0, 0, j] + sums[0, 1, j] + sums[0, 2, j]
                yy = sums[1, 0, j] + sums[1, 1, j] + sums[1, 2, j]
                xy = sums[2, 0, j] + sums[2, 1, j] + sums[2, 2, j]
                row[j] = xx * yy - xy * xy - f(0.04) * (xx + yy) * (xx + yy)
    return out


PEERS = {"Numba": loops}
