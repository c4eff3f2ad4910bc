import numpy as np
from numba import njit, prange

RTOL = 1e-9
BLOCK = 512


def inputs():
    r = np.random.default_rng(1)
    corners = r.uniform(0.5, 1, 200) * np.exp(2j * np.pi * np.arange(200) / 200)
    return corners.real.copy(), corners.imag.copy(), *r.uniform(-1, 1, (2, 50_000))


def numpy(corner_xs, corner_ys, xs, ys):
    least, inside = np.full(len(xs), np.inf), np.zeros(len(xs), bool)
    for k in range(len(corner_xs)):
        ax, ay, bx, by = corner_xs[k - 1], corner_ys[k - 1], corner_xs[k], corner_ys[k]
        dx, dy, x, y = bx - ax, by - ay, xs - ax, ys - ay
        t = np.clip((x * dx + y * dy) / (dx * dx + dy * dy), 0, 1)
        np.minimum(least, (x - t * dx) ** 2 + (y - t * dy) ** 2, out=least)
        inside ^= ((ay > ys) != (by > ys)) & (x < y * (dx / dy))
    return np.where(inside, -1, 1) * np.sqrt(least)


@njit(fastmath=True, parallel=True, error_model="numpy")
def loops(corner_xs, corner_ys, xs, ys):
    out = np.empty_like(xs)
    for block in prange((len(xs) + BLOCK - 1) // BLOCK):
        start = np.int64(block) * BLOCK
        px, py = xs[start : start + BLOCK], ys[start : start + BLOCK]
        least, crossings = np.full(len(px), 1e300), np.zeros(len(px), np.int64)
        for k in range(len(corner_xs)):
            ax, ay, by = corner_xs[k - 1], corner_ys[k - 1], corner_ys[k]
            dx, dy = corner_xs[k] - ax, by - ay
            ux, uy, slope = dx / (dx * dx + dy * dy), dy / (dx * dx + dy * dy), dx / dy
            for j in range(len(px)):
                x, y = px[j] - ax, py[j] - ay
                t = min(max(x * ux + y * uy, 0.0), 1.0)
                least[j] = min(least[j], (x - t * dx) ** 2 + (y - t * dy) ** 2)
                crossings[j] += ((ay > py[j]) != (by > py[j])) & (x < y * slope)
        for j in range(len(px)):
            out[start + j] = np.sqrt(least[j]) * (1 - 2 * (crossings[j] & 1))
    return out


PEERS = {"Numba": loops}
