import numpy as np
from numba import njit, prange

RTOL = 1e-9


def inputs():
    r = np.random.default_rng(1)
    centres = r.uniform([-2, -2, 3], [2, 2, 6], (400, 1, 3))
    vertices = (centres + r.uniform(-0.3, 0.3, (400, 3, 3))).reshape(-1, 3)
    return 160, vertices, np.arange(1200).reshape(400, 3)


def planes(vertices, faces):
    """The vectors whose products with a ray are det, u * det and v * det; and t * det."""
    a, b, c = vertices[faces.T]
    normal = np.cross(c - a, b - a)
    return normal, np.cross(a, c - a), np.cross(b - a, a), np.vecdot(normal, a)


def numpy(size, vertices, faces):
    normal, for_u, for_v, depth = planes(vertices, faces)
    screen, out = np.linspace(-0.5, 0.5, size), np.empty((size, size))
    for y, row in zip(screen, out, strict=True):
        rays = np.column_stack([screen, np.full(size, y), np.ones(size)])
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        det = rays @ normal.T
        u, v, t = rays @ for_u.T / det, rays @ for_v.T / det, depth / det
        t[(abs(det) < 1e-12) | (u < 0) | (v < 0) | (u + v > 1) | (t <= 0)] = np.inf
        facing = normal[t.argmin(axis=1)]
        row[:] = abs(np.vecdot(rays, facing)) / np.linalg.norm(facing, axis=1)
        row[np.isinf(t.min(axis=1))] = 0
    return out


@njit(fastmath=True, parallel=True, error_model="numpy")
def cast(size, normal, for_u, for_v, depth):
    """Takes a row of rays through each triangle, and compares the distances' reciprocals."""
    screen, out = np.linspace(-0.5, 0.5, size), np.empty((size, size))
    for i in prange(size):
        y, closest, which = screen[i], np.zeros(size), np.zeros(size, np.int64)
        for k in range(len(depth)):
            n, p, q, s = normal[k], for_u[k], for_v[k], 1 / depth[k]
            n0, p0, q0 = s * n[0], s * p[0], s * q[0]
            n1, p1, q1 = s * (n[1] * y + n[2]), s * (p[1] * y + p[2]), s * (q[1] * y + q[2])
            for j in range(size):
                det, u, v = n0 * screen[j] + n1, p0 * screen[j] + p1, q0 * screen[j] + q1
                hit = (u >= 0) & (v >= 0) & (u + v <= det) & (det > closest[j])
                closest[j], which[j] = det if hit else closest[j], k if hit else which[j]
        for j in range(size):
            n = normal[which[j]]
            squares = (n[0] ** 2 + n[1] ** 2 + n[2] ** 2) * (screen[j] ** 2 + y * y + 1)
            out[i, j] = abs(closest[j] * depth[which[j]]) / np.sqrt(squares)
    return out


def loops(size, vertices, faces):
    return cast(size, *planes(vertices, faces))


PEERS = {"Numba": loops}
