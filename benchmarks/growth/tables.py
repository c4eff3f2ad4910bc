"""The peers and inputs of `tables.arr`."""

from math import isqrt

import numpy as np
from common import (
    CUBIC,
    LINEAR,
    N_ROOT_N,
    QUADRATIC,
    Algorithm,
    Arguments,
    sweeps_and_grid,
    two_texts,
)
from numba import njit
from numpy.random import Generator


@njit(cache=True)
def lcs_cells(xs, ys):
    t = np.zeros((len(xs) + 1, len(ys) + 1), np.int64)
    for i in range(len(xs)):
        for j in range(len(ys)):
            t[i + 1, j + 1] = t[i, j] + 1 if xs[i] == ys[j] else max(t[i, j + 1], t[i + 1, j])
    return t[-1, -1]


@njit(cache=True)
def edit_cells(xs, ys):
    t = np.zeros((len(xs) + 1, len(ys) + 1), np.int64)
    t[:, 0] = np.arange(len(xs) + 1)
    t[0, :] = np.arange(len(ys) + 1)
    for i in range(len(xs)):
        for j in range(len(ys)):
            t[i + 1, j + 1] = min(t[i, j + 1] + 1, t[i + 1, j] + 1, t[i, j] + (xs[i] != ys[j]))
    return t[-1, -1]


@njit(cache=True)
def matrix_chain(dims):
    n = len(dims) - 1
    t = np.zeros((n, n), np.int64)
    for width in range(1, n):
        for i in range(n - width):
            j = i + width
            best = 2**63 - 1
            for k in range(i, j):
                best = min(best, t[i, k] + t[k + 1, j] + dims[i] * dims[k + 1] * dims[j + 1])
            t[i, j] = best
    return t[0, -1]


@njit(cache=True)
def grid_path_cells(walls):
    t = np.zeros(walls.shape, np.int64)
    for i in range(walls.shape[0]):
        for j in range(walls.shape[1]):
            if not walls[i, j]:
                up = t[i - 1, j] if i > 0 else 0
                left = t[i, j - 1] if j > 0 else 0
                t[i, j] = 1 if i == 0 and j == 0 else (up + left) % 1_000_000_007
    return t


@njit(cache=True)
def floyd_warshall(weights):
    d = weights.copy()
    for k in range(len(d)):
        onward = d[k].copy()
        for i in range(len(d)):
            first = d[i, k]
            for j in range(len(d)):
                d[i, j] = min(d[i, j], first + onward[j])
    return d


@njit(cache=True)
def flood_fill(new, image):
    pixels = image.copy()
    old = image[0, 0]
    if old == new:
        return pixels
    stack = [(0, 0)]
    while stack:
        i, j = stack.pop()
        if 0 <= i < image.shape[0] and 0 <= j < image.shape[1] and pixels[i, j] == old:
            pixels[i, j] = new
            stack.append((i, j + 1))
            stack.append((i, j - 1))
            stack.append((i + 1, j))
            stack.append((i - 1, j))
    return pixels


@njit(cache=True)
def gauss_seidel_grid(sweeps, grid):
    u = grid.copy()
    for _ in range(sweeps):
        for i in range(1, len(u) - 1):
            for j in range(1, len(u) - 1):
                u[i, j] = (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]) / 4
    return u


def dimensions(n: int, rng: Generator) -> Arguments:
    return (rng.integers(1, 100, n + 1),)


def walls(n: int, rng: Generator) -> Arguments:
    """The top row is clear, so that the walls cannot shut in the corner."""
    grid = rng.random((isqrt(n), isqrt(n) + 1)) < 0.2
    grid[0] = False
    return (grid,)


def colour_and_image(n: int, rng: Generator) -> Arguments:
    return 2, walls(n, rng)[0].astype(np.int64)


def weight_matrix(n: int, rng: Generator) -> Arguments:
    weights = rng.random((isqrt(n), isqrt(n)))
    np.fill_diagonal(weights, 0)
    return (weights,)


ALGORITHMS = [
    Algorithm("lcsCells", lcs_cells, two_texts, QUADRATIC, 1200),
    Algorithm("editCells", edit_cells, two_texts, QUADRATIC, 1200),
    Algorithm("matrixChain", matrix_chain, dimensions, CUBIC, 300),
    Algorithm("gridPathCells", grid_path_cells, walls, LINEAR, 1_000_000),
    Algorithm("floydWarshall", floyd_warshall, weight_matrix, N_ROOT_N, 62_500),
    Algorithm("floodFill", flood_fill, colour_and_image, LINEAR, 250_000),
    Algorithm("gaussSeidelGrid", gauss_seidel_grid, sweeps_and_grid, LINEAR, 120_000),
]
