import numpy as np
from numba import njit, prange

RTOL = 1e-4


def inputs():
    return 3, 2.0, 30.0, np.random.default_rng(1).integers(0, 256, (400, 500), dtype=np.uint8)


def numpy(radius, sigma_space, sigma_range, image):
    (h, w), centre = image.shape, image.astype(np.float32)
    padded = np.pad(centre, radius, "edge")
    top, bottom = np.zeros((2, h, w), np.float32)
    for di, dj in np.ndindex(2 * radius + 1, 2 * radius + 1):
        v = padded[di : di + h, dj : dj + w]
        far = ((di - radius) ** 2 + (dj - radius) ** 2) / (2 * sigma_space**2)
        weight = np.exp((v - centre) ** 2 * (-0.5 / sigma_range**2) - far)
        top += weight * v
        bottom += weight
    return top / bottom


@njit(fastmath=True, parallel=True, error_model="numpy")
def smooth(r, sigma_space, sigma_range, padded):
    """Looks the weights up, since two bytes have few differences."""
    h, w, f = len(padded) - 2 * r, padded.shape[1] - 2 * r, np.float32
    table, out = np.empty(511, f), np.empty((h, w), f)
    for d in range(511):
        table[d] = np.exp(-((d - 255) ** 2) / (2 * sigma_range**2))
    for i in prange(h):
        centre, top, bottom = padded[i + r, r:], np.zeros(w, f), np.zeros(w, f)
        weights = np.empty(w, f)
        for di in range(2 * r + 1):
            for dj in range(2 * r + 1):
                near = f(np.exp(-((di - r) ** 2 + (dj - r) ** 2) / (2 * sigma_space**2)))
                row = padded[i + di, dj:]
                for j in range(w):
                    weights[j] = table[np.uint32(255 + np.int32(row[j]) - np.int32(centre[j]))]
                for j in range(w):
                    top[j] += near * weights[j] * f(row[j])
                    bottom[j] += near * weights[j]
        for j in range(w):
            out[i, j] = top[j] / bottom[j]
    return out


def loops(radius, sigma_space, sigma_range, image):
    return smooth(radius, sigma_space, sigma_range, np.pad(image, radius, "edge"))


PEERS = {"Numba": loops}
