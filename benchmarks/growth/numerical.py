"""The peers and inputs of `numerical.arr`."""

import math

import numpy as np
from common import LINEAR, N_ROOT_N, Algorithm, Arguments, dominant_matrix
from numba import njit
from numpy.random import Generator


@njit(cache=True)
def gaussian_elimination(a, b):
    n = len(b)
    m = np.column_stack((a, b))
    for k in range(n):
        pivot = m[k]
        for i in range(k + 1, n):
            row = m[i]
            factor = row[k] / pivot[k]
            for j in range(n + 1):
                row[j] -= factor * pivot[j]
    x = np.empty(n)
    for i in range(n - 1, -1, -1):
        known = 0.0
        for j in range(i + 1, n):
            known += m[i, j] * x[j]
        x[i] = (m[i, n] - known) / m[i, i]
    return x


# Arr's `dot` may regroup its sum, so this one may too.
@njit(cache=True, fastmath={"reassoc", "contract"})
def gauss_seidel(sweeps, a, b):
    x = np.zeros(len(b))
    for _ in range(sweeps):
        for i in range(len(b)):
            total = 0.0
            for j in range(len(b)):
                total += a[i, j] * x[j]
            x[i] += (b[i] - total) / a[i, i]
    return x


@njit(cache=True)
def thomas(rows):
    below, diagonal, above, right = rows
    ratios, x = np.empty_like(right), np.empty_like(right)
    c = d = 0.0
    for i in range(len(x)):
        m = diagonal[i] - below[i] * c
        c, d = above[i] / m, (right[i] - below[i] * d) / m
        ratios[i], x[i] = c, d
    for i in range(len(x) - 2, -1, -1):
        x[i] -= ratios[i] * x[i + 1]
    return x


@njit(cache=True)
def trajectory(h, end):
    t, x, v = 0.0, 2.0, 0.0
    positions, velocities = [x], [v]
    while t < end:
        t, x, v = t + h, x + h * v, v + h * ((1 - x * x) * v - x)
        positions.append(x)
        velocities.append(v)
    return np.array(positions), np.array(velocities)


@njit(cache=True)
def integrand(x):
    return math.sqrt(abs(math.sin(x)))


@njit(cache=True)
def simpson(a, b):
    return (b - a) / 6 * (integrand(a) + 4 * integrand((a + b) / 2) + integrand(b))


@njit(cache=True)
def adaptive_simpson(tolerance, end):
    total = 0.0
    stack = [(0.0, end, simpson(0.0, end))]
    while stack:
        a, b, whole = stack.pop()
        m = (a + b) / 2
        left, right = simpson(a, m), simpson(m, b)
        if abs(left + right - whole) < tolerance:
            total = total + left + right
        else:
            stack.append((m, b, right))
            stack.append((a, m, left))
    return total


def system(n: int, rng: Generator) -> Arguments:
    a = dominant_matrix(n, rng)
    return a, rng.random(len(a))


def sweeps_and_system(n: int, rng: Generator) -> Arguments:
    return 20, *system(n, rng)


def tridiagonal(n: int, rng: Generator) -> Arguments:
    below, diagonal, above, right = rng.random((4, n))
    return ((below, diagonal + 2, above, right),)


def step_and_end(n: int, rng: Generator) -> Arguments:
    return 0.01, 0.01 * n


def tolerance_and_end(n: int, rng: Generator) -> Arguments:
    return 1e-6, float(n)


ALGORITHMS = [
    Algorithm("gaussianElimination", gaussian_elimination, system, N_ROOT_N, 120_000),
    Algorithm("gaussSeidel", gauss_seidel, sweeps_and_system, LINEAR, 800_000),
    Algorithm("thomas", thomas, tridiagonal, LINEAR, 500_000),
    Algorithm("trajectory", trajectory, step_and_end, LINEAR, 400_000),
    Algorithm("adaptiveSimpson", adaptive_simpson, tolerance_and_end, LINEAR, 3000),
]
