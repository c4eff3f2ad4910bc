"""The peers and inputs of `dynamic.arr`. Capacities and limits grow with the number of items."""

from math import isqrt

import numpy as np
from common import LINEAR, N_LOG_N, QUADRATIC, Algorithm, Arguments, integers, two_texts
from numba import njit
from numpy.random import Generator


@njit(cache=True)
def lcs_rows(xs, ys):
    above, row = np.zeros(len(ys) + 1, np.int64), np.zeros(len(ys) + 1, np.int64)
    for x in xs:
        left = 0
        for j in range(len(ys)):
            left = above[j] + 1 if x == ys[j] else max(left, above[j + 1])
            row[j + 1] = left
        above, row = row, above
    return above[-1]


@njit(cache=True)
def edit_rows(xs, ys):
    above, row = np.arange(len(ys) + 1), np.empty(len(ys) + 1, np.int64)
    for x in xs:
        row[0] = left = above[0] + 1
        for j in range(len(ys)):
            left = min(left + 1, above[j + 1] + 1, above[j] + (x != ys[j]))
            row[j + 1] = left
        above, row = row, above
    return above[-1]


@njit(cache=True)
def knapsack_rows(capacity, items):
    weights, values = items
    best, row = np.zeros(capacity + 1, np.int64), np.empty(capacity + 1, np.int64)
    for i in range(len(weights)):
        w, v = weights[i], values[i]
        for c in range(capacity + 1):
            row[c] = best[c] if c < w else max(best[c], best[c - w] + v)
        best, row = row, best
    return best[-1]


@njit(cache=True)
def knapsack_cells(capacity, items):
    weights, values = items
    best = np.zeros(capacity + 1, np.int64)
    for i in range(len(weights)):
        w, v = weights[i], values[i]
        for c in range(capacity, w - 1, -1):
            best[c] = max(best[c], best[c - w] + v)
    return best[-1]


@njit(cache=True)
def coin_change(coins, total):
    best = np.zeros(total + 1, np.int64)
    for amount in range(1, total + 1):
        fewest = amount
        for coin in coins:
            if coin <= amount:
                fewest = min(fewest, best[amount - coin])
        best[amount] = fewest + 1
    return best


@njit(cache=True)
def subset_sum(limit, xs):
    sums, row = np.zeros(limit + 1, np.bool_), np.empty(limit + 1, np.bool_)
    sums[0] = True
    for x in xs:
        row[:x] = sums[:x]
        new, old = row[x:], sums[x:]
        for total in range(len(new)):
            new[total] = old[total] | sums[total]
        sums, row = row, sums
    return sums


@njit(cache=True)
def lis_quadratic(xs):
    lengths = np.empty_like(xs)
    for i in range(len(xs)):
        longest = 0
        for j in range(i):
            longest = max(longest, lengths[j] if xs[j] < xs[i] else 0)
        lengths[i] = longest + 1
    return lengths.max()


@njit(cache=True)
def lis_patience(xs):
    tops = np.empty_like(xs)
    piles = 0
    for x in xs:
        i = np.searchsorted(tops[:piles], x)
        tops[i] = x
        piles = max(piles, i + 1)
    return piles


@njit(cache=True)
def rod_cutting(prices):
    best = np.zeros(len(prices) + 1, np.int64)
    for k in range(1, len(best)):
        most = 0
        for i in range(k):
            most = max(most, prices[i] + best[k - 1 - i])
        best[k] = most
    return best[-1]


@njit(cache=True)
def grid_path_rows(grid):
    row = np.cumsum(grid[0])
    for i in range(1, len(grid)):
        left = row[0]
        for j in range(len(row)):
            row[j] = left = min(left, row[j]) + grid[i, j]
    return row[-1]


def capacity_and_items(n: int, rng: Generator) -> Arguments:
    return 5 * n, (rng.integers(1, 40, n), rng.integers(1, 1000, n))


def coins_and_total(n: int, rng: Generator) -> Arguments:
    return np.array([1, 7, 23, 59, 101, 211]), n


def limit_and_terms(n: int, rng: Generator) -> Arguments:
    return 10 * n, rng.integers(n, 4 * n, n)


def prices(n: int, rng: Generator) -> Arguments:
    return (np.cumsum(rng.integers(0, 100, n)),)


def costs(n: int, rng: Generator) -> Arguments:
    return (rng.integers(0, 100, (isqrt(n), isqrt(n))),)


ALGORITHMS = [
    Algorithm("lcsRows", lcs_rows, two_texts, QUADRATIC, 1500),
    Algorithm("editRows", edit_rows, two_texts, QUADRATIC, 1800),
    Algorithm("knapsackRows", knapsack_rows, capacity_and_items, QUADRATIC, 1200),
    Algorithm("knapsackCells", knapsack_cells, capacity_and_items, QUADRATIC, 1200),
    Algorithm("coinChange", coin_change, coins_and_total, LINEAR, 800_000),
    Algorithm("subsetSum", subset_sum, limit_and_terms, QUADRATIC, 3000),
    Algorithm("lisQuadratic", lis_quadratic, integers, QUADRATIC, 5000),
    Algorithm("lisPatience", lis_patience, integers, N_LOG_N, 120_000),
    Algorithm("rodCutting", rod_cutting, prices, QUADRATIC, 4000),
    Algorithm("gridPathRows", grid_path_rows, costs, LINEAR, 4_000_000),
]
