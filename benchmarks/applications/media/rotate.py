import numpy as np
from numba import njit, prange

RTOL = 1e-5


def inputs():
    return 0.3, np.random.default_rng(1).random((900, 1200, 3), dtype=np.float32)


def numpy(angle, image):
    h, w, _ = image.shape
    cy, cx, c, s = (h - 1) / 2, (w - 1) / 2, np.cos(angle), np.sin(angle)
    dy, dx = np.arange(h)[:, None] - cy, np.arange(w) - cx
    y, x = cy + dy * c - dx * s, cx + dy * s + dx * c
    inside = (y >= 0) & (x >= 0) & (y < h - 1) & (x < w - 1)
    y, x = y[inside], x[inside]
    i, j = y.astype(int), x.astype(int)
    fy, fx = np.float32(y - i)[:, None], np.float32(x - j)[:, None]
    upper = image[i, j] * (1 - fx) + image[i, j + 1] * fx
    lower = image[i + 1, j] * (1 - fx) + image[i + 1, j + 1] * fx
    out = np.zeros_like(image)
    out[inside] = upper + fy * (lower - upper)
    return out


@njit(fastmath=True, parallel=True)
def loops(angle, image):
    h, w, _ = image.shape
    cy, cx, c, s = (h - 1) / 2, (w - 1) / 2, np.cos(angle), np.sin(angle)
    flat, out, u = image.ravel(), np.empty_like(image), np.uint64
    for i in prange(h):
        row = out[i].ravel()
        for j in range(w):
            y, x = cy + (i - cy) * c - (j - cx) * s, cx + (i - cy) * s + (j - cx) * c
            if y >= 0 and x >= 0 and y < h - 1 and x < w - 1:
                p, q = int(y), int(x)
                fy, fx, at = np.float32(y - p), np.float32(x - q), 3 * (p * w + q)
                for k in range(3):
                    a, b = flat[u(at + k)], flat[u(at + 3 * w + k)]
                    a += fx * (flat[u(at + k + 3)] - a)
                    b += fx * (flat[u(at + 3 * w + k + 3)] - b)
                    row[3 * j + k] = a + fy * (b - a)
            else:
                row[3 * j] = row[3 * j + 1] = row[3 * j + 2] = 0
    return out


PEERS = {"Numba": loops}
