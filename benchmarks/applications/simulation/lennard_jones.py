import numpy as np
from numba import njit, prange
from scipy.spatial import KDTree

RTOL = 1e-9


def inputs():
    side, spacing = 27, 1.08
    box, sites = side * spacing, np.indices((side,) * 3).reshape(3, -1).T.copy()
    positions = (sites + np.random.default_rng(1).uniform(0.4, 0.6, sites.shape)) * spacing
    near = KDTree(positions, boxsize=box).query(positions, 97, distance_upper_bound=2.8)[1][:, 1:]
    return box, 2.5, positions, np.where(near < len(positions), near, -1).astype(np.int32)


def numpy(box, cutoff, positions, neighbours):
    d = positions.T[:, :, None] - positions.T.copy()[:, neighbours]
    d -= box * np.rint(d / box)
    r2 = np.einsum("aij,aij->ij", d, d)
    s2 = 1 / np.where((neighbours >= 0) & (r2 < cutoff**2), r2, np.inf)
    s6 = s2 * s2 * s2
    return np.vecdot(d, 24 * s6 * (2 * s6 - 1) * s2).T, 2 * (s6 * (s6 - 1)).sum()


@njit(fastmath=True, parallel=True, error_model="numpy")
def loops(box, cutoff, positions, neighbours):
    """Gathers an atom's neighbours first, so that the arithmetic vectorises."""
    n, k = neighbours.shape
    forces, energy, flat = np.empty_like(positions), 0.0, positions.ravel()
    for block in prange((n + 255) // 256):
        xs, ys, zs, e = np.empty(k), np.empty(k), np.empty(k), 0.0
        for i in range(np.int64(block) * 256, min(np.int64(block) * 256 + 256, n)):
            near, x, y, z = neighbours[i], positions[i, 0], positions[i, 1], positions[i, 2]
            for j in range(k):
                at = 3 * max(near[j], 0)
                xs[j], ys[j], zs[j] = flat[at], flat[at + 1], flat[at + 2]
            fx = fy = fz = 0.0
            for j in range(k):
                dx, dy, dz = x - xs[j], y - ys[j], z - zs[j]
                dx -= box * np.rint(dx / box)
                dy -= box * np.rint(dy / box)
                dz -= box * np.rint(dz / box)
                r2 = dx * dx + dy * dy + dz * dz
                s2 = 1 / r2 if (near[j] >= 0) & (r2 < cutoff * cutoff) else 0.0
                s6 = s2 * s2 * s2
                f = 24 * s6 * (2 * s6 - 1) * s2
                fx, fy, fz, e = fx + f * dx, fy + f * dy, fz + f * dz, e + s6 * (s6 - 1)
            forces[i, 0], forces[i, 1], forces[i, 2] = fx, fy, fz
        energy += 2 * e
    return forces, energy


PEERS = {"Numba": loops}
