import numpy as np
from numba import njit


def inputs():
    n = 101
    return (20, 50, *np.zeros((3, n, n)), 0.0002, 2 / (n - 1), 2 / (n - 1), 1.0, 0.1)


def numpy(nt, nit, u, v, p, dt, dx, dy, rho, nu):
    u, v, p = u.copy(), v.copy(), p.copy()
    C, E, W, N, S = (
        np.s_[1:-1, 1:-1],
        np.s_[1:-1, 2:],
        np.s_[1:-1, :-2],
        np.s_[2:, 1:-1],
        np.s_[:-2, 1:-1],
    )
    s = 2 * (dx**2 + dy**2)

    def ddx(f):
        return (f[E] - f[W]) / (2 * dx)

    def ddy(f):
        return (f[N] - f[S]) / (2 * dy)

    def carry(f):
        return (
            f[C]
            - u[C] * dt / dx * (f[C] - f[W])
            - v[C] * dt / dy * (f[C] - f[S])
            + nu * (dt / dx**2 * (f[E] - 2 * f[C] + f[W]) + dt / dy**2 * (f[N] - 2 * f[C] + f[S]))
        )

    for _ in range(nt):
        b = rho * ((ddx(u) + ddy(v)) / dt - ddx(u) ** 2 - 2 * ddy(u) * ddx(v) - ddy(v) ** 2)
        for _ in range(nit):
            p[C] = ((p[E] + p[W]) * dy**2 + (p[N] + p[S]) * dx**2) / s - dx**2 * dy**2 / s * b
            p[:, -1] = p[:, -2]
            p[0] = p[1]
            p[:, 0] = p[:, 1]
            p[-1] = 0
        u[C], v[C] = carry(u) - dt / rho * ddx(p), carry(v) - dt / rho * ddy(p)
        u[-1] = 1
    return u, v, p


@njit(fastmath=True, error_model="numpy", inline="always")
def carry(f, u, v, i, j, dt, dx, dy, nu):
    c = f[i, j]
    return (
        c
        - u[i, j] * dt / dx * (c - f[i, j - 1])
        - v[i, j] * dt / dy * (c - f[i - 1, j])
        + nu
        * (
            dt / dx**2 * (f[i, j + 1] - 2 * c + f[i, j - 1])
            + dt / dy**2 * (f[i + 1, j] - 2 * c + f[i - 1, j])
        )
    )


@njit(fastmath=True, error_model="numpy")
def loops(nt, nit, u, v, p, dt, dx, dy, rho, nu):
    u, v, p, u2, v2, q, b = (
        u.copy(),
        v.copy(),
        p.copy(),
        u.copy(),
        v.copy(),
        p.copy(),
        np.zeros_like(p),
    )
    m, n = u.shape
    s = 2 * (dx**2 + dy**2)
    for _ in range(nt):
        for i in range(1, m - 1):
            for j in range(1, n - 1):
                ux, uy = (
                    (u[i, j + 1] - u[i, j - 1]) / (2 * dx),
                    (u[i + 1, j] - u[i - 1, j]) / (2 * dy),
                )
                vx, vy = (
                    (v[i, j + 1] - v[i, j - 1]) / (2 * dx),
                    (v[i + 1, j] - v[i - 1, j]) / (2 * dy),
                )
                b[i, j] = rho * ((ux + vy) / dt - ux * ux - 2 * uy * vx - vy * vy)
        for _ in range(nit):
            for i in range(1, m - 1):
                for j in range(n - 2):
                    q[i, j + 1] = (
                        (p[i, j + 2] + p[i, j]) * dy**2
                        + (p[i + 1, j + 1] + p[i - 1, j + 1]) * dx**2
                    ) / s - dx**2 * dy**2 / s * b[i, j + 1]
                q[i, 0], q[i, n - 1] = q[i, 1], q[i, n - 2]
            for j in range(n):
                q[0, j], q[m - 1, j] = q[1, j], 0.0
            p, q = q, p
        for i in range(1, m - 1):
            for j in range(1, n - 1):
                u2[i, j] = carry(u, u, v, i, j, dt, dx, dy, nu) - dt / rho * (
                    p[i, j + 1] - p[i, j - 1]
                ) / (2 * dx)
                v2[i, j] = carry(v, u, v, i, j, dt, dx, dy, nu) - dt / rho * (
                    p[i + 1, j] - p[i - 1, j]
                ) / (2 * dy)
        u2[m - 1] = 1.0
        u, v, u2, v2 = u2, v2, u, v
    return u, v, p


RTOL = 1e-10
PEERS = {"Numba": loops}
