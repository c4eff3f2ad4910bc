import numpy as np
from numba import config, njit, prange

RTOL = 1e-10
THREADS = config.NUMBA_NUM_THREADS
CX = np.array([0, 1, 0, -1, 0, 1, -1, -1, 1])
CY = np.array([0, 0, 1, 0, -1, 1, 1, -1, -1])
OPPOSITE = np.array([0, 3, 4, 1, 2, 7, 8, 5, 6])
WEIGHTS = np.array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4)


def inputs():
    y, x = np.indices((100, 400))
    noise = np.random.default_rng(1).uniform(0.99, 1.01, (9, 100, 400))
    flow = (WEIGHTS * (1 + 0.3 * CX))[:, None, None] * noise
    return 30, 1.6, np.hypot(x - 100, y - 50) < 15, flow


def numpy(steps, omega, solid, f):
    for _ in range(steps):
        density, new = f.sum(axis=0), np.empty_like(f)
        ux, uy = np.tensordot([CX, CY], f, 1) / density
        rest = 1 - 1.5 * (ux * ux + uy * uy)
        for q in range(9):
            along = CX[q] * ux + CY[q] * uy
            plane = omega * WEIGHTS[q] * density * (rest + along * (3 + 4.5 * along))
            plane += (1 - omega) * f[q]
            np.copyto(plane, f[OPPOSITE[q]], where=solid)
            new[q] = np.roll(plane, (CY[q], CX[q]), (0, 1))
        f = new
    return f


@njit(fastmath=True, error_model="numpy")
def advance(omega, solid, f, new, i, moments):
    h, w = solid.shape
    wall, density, ux, uy = solid[i], moments[0], moments[1], moments[2]
    for j in range(w):
        right, left = (
            f[1, i, j + 1] + f[5, i, j + 1] + f[8, i, j + 1],
            f[3, i, j + 1] + f[6, i, j + 1] + f[7, i, j + 1],
        )
        density[j] = right + left + f[0, i, j + 1] + f[2, i, j + 1] + f[4, i, j + 1]
        ux[j] = (right - left) / density[j]
    for j in range(w):
        down, up = (
            f[2, i, j + 1] + f[5, i, j + 1] + f[6, i, j + 1],
            f[4, i, j + 1] + f[7, i, j + 1] + f[8, i, j + 1],
        )
        uy[j] = (down - up) / density[j]
    for q in range(9):
        own, facing, row = f[q, i, 1:], f[OPPOSITE[q], i, 1:], new[q, (i + CY[q]) % h]
        cx, cy, weight = float(CX[q]), float(CY[q]), omega * WEIGHTS[q]
        # Each row has a spare cell at each end, which catches the one that wraps round.
        out = row[1 + CX[q] :]
        for j in range(w):
            along, rest = cx * ux[j] + cy * uy[j], 1 - 1.5 * (ux[j] * ux[j] + uy[j] * uy[j])
            free = (1 - omega) * own[j] + weight * density[j] * (rest + along * (3 + 4.5 * along))
            bounced = facing[j]
            out[j] = bounced if wall[j] else free
        if CX[q] > 0:
            row[1] = row[w + 1]
        elif CX[q] < 0:
            row[w] = row[0]


@njit(parallel=True)
def loops(steps, omega, solid, f):
    _, h, w = f.shape
    a, b, moments = np.empty((9, h, w + 2)), np.empty((9, h, w + 2)), np.empty((THREADS, 3, w))
    a[:, :, 1:-1] = f
    for _ in range(steps):
        for part in prange(THREADS):
            for i in range(np.int64(part) * h // THREADS, (np.int64(part) + 1) * h // THREADS):
                advance(omega, solid, a, b, i, moments[part])
        a, b = b, a
    return a[:, :, 1:-1]


PEERS = {"Numba": loops}
