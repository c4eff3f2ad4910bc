"""The peers and inputs of `slices.arr`."""

from math import isqrt

import numpy as np
from common import (
    LINEAR,
    N_LOG_LOG_N,
    N_ROOT_N,
    QUADRATIC,
    Algorithm,
    Arguments,
    count,
    dominant_matrix,
    integers,
    sweeps_and_grid,
)
from numba import njit
from numpy.random import Generator


@njit(cache=True)
def sieve_slices(n):
    prime = np.ones(n + 1, np.bool_)
    prime[:2] = False
    p = 2
    while p * p <= n:
        if prime[p]:
            prime[p * p :: p] = False
        p += 1
    return np.flatnonzero(prime)


@njit(cache=True)
def reverse(xs, start, stop):
    for k in range((stop - start) // 2):
        xs[start + k], xs[stop - 1 - k] = xs[stop - 1 - k], xs[start + k]


@njit(cache=True)
def pancake_sort(xs):
    ys = xs.copy()
    for size in range(len(ys), 1, -1):
        reverse(ys, 0, np.argmax(ys[:size]) + 1)
        reverse(ys, 0, size)
    return ys


@njit(cache=True)
def next_permutation(steps, start):
    xs = start.copy()
    for _ in range(steps):
        i, j = len(xs) - 2, len(xs) - 1
        while xs[i] >= xs[i + 1]:
            i -= 1
        while xs[j] <= xs[i]:
            j -= 1
        xs[i], xs[j] = xs[j], xs[i]
        reverse(xs, i + 1, len(xs))
    return xs


@njit(cache=True)
def lu_blocks(a):
    m = a.copy()
    for k in range(len(m) - 1):
        pivot = m[k, k + 1 :]
        for i in range(k + 1, len(m)):
            m[i, k] = factor = m[i, k] / m[k, k]
            row = m[i, k + 1 :]
            for j in range(len(row)):
                row[j] -= factor * pivot[j]
    return m


@njit(cache=True)
def jacobi(steps, grid):
    u, new = grid.copy(), grid.copy()
    for _ in range(steps):
        for i in range(len(u) - 2):
            for j in range(len(u) - 2):
                new[i + 1, j + 1] = (
                    u[i, j + 1] + u[i + 2, j + 1] + u[i + 1, j] + u[i + 1, j + 2]
                ) / 4
        u, new = new, u
    return u


@njit(cache=True)
def stamp_patches(side, patch, places):
    rows, columns = places
    canvas = np.zeros((side, side))
    for k in range(len(rows)):
        top, left = rows[k], columns[k]
        for i in range(len(patch)):
            for j in range(len(patch)):
                canvas[top + i, left + j] += patch[i, j]
    return canvas


def steps_and_identity(n: int, rng: Generator) -> Arguments:
    return n, np.arange(n)


def matrix(n: int, rng: Generator) -> Arguments:
    return (dominant_matrix(n, rng),)


def patch_and_places(n: int, rng: Generator) -> Arguments:
    rows, columns = rng.integers(0, isqrt(n), (2, n))
    return isqrt(n) + 4, rng.random((5, 5)), (rows, columns)


ALGORITHMS = [
    Algorithm("sieveSlices", sieve_slices, count, N_LOG_LOG_N, 2_000_000),
    Algorithm("pancakeSort", pancake_sort, integers, QUADRATIC, 2500),
    Algorithm("nextPermutation", next_permutation, steps_and_identity, LINEAR, 700_000),
    Algorithm("luBlocks", lu_blocks, matrix, N_ROOT_N, 160_000),
    Algorithm("jacobi", jacobi, sweeps_and_grid, LINEAR, 600_000),
    Algorithm("stampPatches", stamp_patches, patch_and_places, LINEAR, 150_000),
]
