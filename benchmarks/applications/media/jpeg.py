import numpy as np
from numba import njit, prange

RTOL = 0
BASIS = 0.5 * np.cos(np.outer(np.arange(8), 2 * np.arange(8) + 1) * np.pi / 16)
BASIS[0] = np.sqrt(1 / 8)


def inputs():
    """Steps that are not whole leave no coefficient halfway between two integers."""
    r = np.random.default_rng(1)
    return r.uniform(10, 100, (8, 8)), r.integers(0, 256, (1536, 2048), dtype=np.uint8)


def numpy(steps, image):
    h, w = image.shape
    blocks = image.reshape(h // 8, 8, w // 8, 8).transpose(0, 2, 1, 3).reshape(-1, 64) - 128.0
    coefficients = blocks @ (np.kron(BASIS, BASIS).T / steps.ravel())
    return np.rint(coefficients).astype(np.int16).reshape(h // 8, w // 8, 8, 8)


@njit(fastmath=True, parallel=True, error_model="numpy")
def loops(steps, image):
    """Two products for each strip of blocks: down all its columns, then along all its rows."""
    h, w = image.shape
    out, across = np.empty((h // 8, w // 8, 8, 8), np.int16), np.empty((8, 8, 8))
    for u, x, v in np.ndindex(8, 8, 8):
        across[u, x, v] = BASIS[v, x] / steps[u, v]
    for i in prange(h // 8):
        strip, line, rounded = np.empty((8, w)), np.empty((w // 8, 8)), np.empty(w, np.int16)
        for y in range(8):
            for j in range(w):
                strip[y, j] = image[8 * i + y, j] - 128.0
        down, flat, blocks = BASIS @ strip, line.ravel(), out[i].ravel().view(np.int64)
        for u in range(8):
            np.dot(down[u].reshape(w // 8, 8), across[u], line)
            for j in range(w):
                rounded[j] = np.int32(np.rint(flat[j]))
            words = rounded.view(np.int64)
            for b in range(w // 8):
                blocks[16 * b + 2 * u], blocks[16 * b + 2 * u + 1] = words[2 * b], words[2 * b + 1]
    return out


PEERS = {"Numba": loops}
