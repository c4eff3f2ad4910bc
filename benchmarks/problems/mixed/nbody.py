import numpy as np
from numba import njit, prange
from scipy.spatial.distance import cdist, pdist


def inputs():
    r = np.random.default_rng(1)
    n = 400
    return (
        np.full(n, 20 / n),
        r.standard_normal((n, 3)),
        r.standard_normal((n, 3)),
        20,
        0.01,
        1.0,
        0.1,
    )


def numpy(mass, pos, vel, steps, dt, g, softening):
    def accelerations(pos):
        r2 = cdist(pos, pos, "sqeuclidean") + softening**2
        w = g * mass / (r2 * np.sqrt(r2))
        return w @ pos - w.sum(axis=1)[:, None] * pos

    products = np.outer(mass, mass)[np.triu_indices(len(mass), 1)]
    vel, acc, kinetic, potential = vel - mass @ vel / mass.sum(), accelerations(pos), [], []
    for t in range(steps + 1):
        if t:
            vel = vel + acc * dt / 2
            pos = pos + vel * dt
            acc = accelerations(pos)
            vel = vel + acc * dt / 2
        kinetic.append(0.5 * mass @ (vel**2).sum(axis=1))
        potential.append(-g * (products / pdist(pos)).sum())
    return np.array(kinetic), np.array(potential)


@njit(fastmath=True, parallel=True, error_model="numpy")
def forces(x, y, z, mass, g, softening):
    n = len(x)
    acc, potential = np.empty((3, n)), 0.0
    for h in prange(n):
        i = np.int64(h) // 2 if h % 2 else n - 1 - np.int64(h) // 2
        ax = ay = az = e = 0.0
        for j in range(n):
            dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
            r2 = dx * dx + dy * dy + dz * dz + softening**2
            w = mass[j] / (r2 * np.sqrt(r2))
            ax, ay, az = ax + w * dx, ay + w * dy, az + w * dz
        for j in range(i):
            e += mass[j] / np.sqrt((x[j] - x[i]) ** 2 + (y[j] - y[i]) ** 2 + (z[j] - z[i]) ** 2)
        acc[0, i], acc[1, i], acc[2, i] = g * ax, g * ay, g * az
        potential += -g * mass[i] * e
    return acc, potential


def loops(mass, pos, vel, steps, dt, g, softening):
    pos, vel = pos.T.copy(), (vel - mass @ vel / mass.sum()).T.copy()
    kinetic, potential = np.empty((2, steps + 1))
    acc = None
    for t in range(steps + 1):
        if t:
            vel += acc * (dt / 2)
            pos += vel * dt
        acc, potential[t] = forces(*pos, mass, g, softening)
        if t:
            vel += acc * (dt / 2)
        kinetic[t] = 0.5 * (mass * vel * vel).sum()
    return kinetic, potential


RTOL = 1e-8
PEERS = {"Numba": loops}
