"""The peers and inputs of `structures.arr`."""

import numpy as np
from common import LINEAR, N_LOG_N, Algorithm, Arguments, count, edges, weighted_edges
from numba import njit
from numpy.random import Generator

MAX_INT = 2**63 - 1


@njit(cache=True)
def find_halving(parents, x):
    while parents[x] != x:
        parents[x] = parents[parents[x]]
        x = parents[x]
    return x


@njit(cache=True)
def union_halving(n, pairs):
    firsts, seconds = pairs
    parents = np.arange(n)
    sets = n
    for i in range(len(firsts)):
        a, b = find_halving(parents, firsts[i]), find_halving(parents, seconds[i])
        if a != b:
            parents[a] = b
            sets -= 1
    return sets


@njit(cache=True)
def union(parents, ranks, a, b):
    """Joins the sets of a and b, and tells whether they were apart."""
    while parents[a] != a:
        a = parents[a]
    while parents[b] != b:
        b = parents[b]
    if a == b:
        return False
    if ranks[a] < ranks[b]:
        a, b = b, a
    parents[b] = a
    if ranks[a] == ranks[b]:
        ranks[a] += 1
    return True


@njit(cache=True)
def union_by_rank(n, pairs):
    firsts, seconds = pairs
    parents, ranks = np.arange(n), np.zeros(n, np.int64)
    sets = n
    for i in range(len(firsts)):
        if union(parents, ranks, firsts[i], seconds[i]):
            sets -= 1
    return sets


@njit(cache=True)
def kruskal(n, edge_list):
    firsts, seconds, weights = edge_list
    parents, ranks = np.arange(n), np.zeros(n, np.int64)
    total = 0.0
    for i in np.argsort(weights):
        if union(parents, ranks, firsts[i], seconds[i]):
            total += weights[i]
    return total


@njit(cache=True)
def fenwick(xs):
    tree = np.zeros(len(xs) + 1, np.int64)
    inversions = 0
    for x in xs[::-1]:
        i = x
        while i > 0:
            inversions += tree[i]
            i -= i & -i
        i = x + 1
        while i < len(tree):
            tree[i] += 1
            i += i & -i
    return inversions


@njit(cache=True)
def segment_tree(xs, operations):
    places, values, lows, highs = operations
    n = len(xs)
    tree = np.concatenate((np.zeros_like(xs), xs))
    for i in range(n - 1, 0, -1):
        tree[i] = min(tree[2 * i], tree[2 * i + 1])
    answers = np.empty(len(places), np.int64)
    for k in range(len(places)):
        i = places[k] + n
        tree[i] = values[k]
        while i > 1:
            i //= 2
            tree[i] = min(tree[2 * i], tree[2 * i + 1])
        best, lo, hi = MAX_INT, lows[k] + n, highs[k] + n
        while lo < hi:
            if lo & 1:
                best = min(best, tree[lo])
            if hi & 1:
                best = min(best, tree[hi - 1])
            lo, hi = (lo + 1) // 2, hi // 2
        answers[k] = best
    return answers


@njit(cache=True)
def slot(stored, key):
    i = key * 2654435761 % len(stored)
    while stored[i] != key and stored[i] != -1:
        i = (i + 1) % len(stored)
    return i


@njit(cache=True)
def hash_table(keys, queries):
    stored = np.full(2 * len(keys) + 1, -1)
    counts = np.zeros_like(stored)
    for key in keys:
        i = slot(stored, key)
        stored[i] = key
        counts[i] += 1
    answers = np.empty_like(queries)
    for k, query in enumerate(queries):
        answers[k] = counts[slot(stored, query)]
    return answers


@njit(cache=True)
def josephus(n):
    ring = np.arange(1, n + 1)
    turn = 1
    while n > 1:
        kept = 0
        for i in range(n):
            if turn == 3:
                turn = 1
            else:
                ring[kept] = ring[i]
                kept += 1
                turn += 1
        n = kept
    return ring[0]


def pairs(n: int, rng: Generator) -> Arguments:
    return n, edges(n, n, rng)


def permutation(n: int, rng: Generator) -> Arguments:
    return (rng.permutation(n),)


def updates_and_ranges(n: int, rng: Generator) -> Arguments:
    xs, values = rng.integers(0, 10**9, (2, n))
    lows, lasts = np.sort(rng.integers(0, n, (2, n)), axis=0)
    return xs, (rng.integers(0, n, n), values, lows, lasts + 1)


def keys_and_queries(n: int, rng: Generator) -> Arguments:
    universe = rng.integers(0, 10**9, n)
    return rng.choice(universe, n), rng.choice(universe, n)


ALGORITHMS = [
    Algorithm("unionHalving", union_halving, pairs, N_LOG_N, 200_000),
    Algorithm("unionByRank", union_by_rank, pairs, N_LOG_N, 200_000),
    Algorithm("kruskal", kruskal, weighted_edges, N_LOG_N, 20_000),
    Algorithm("fenwick", fenwick, permutation, N_LOG_N, 100_000),
    Algorithm("segmentTree", segment_tree, updates_and_ranges, N_LOG_N, 40_000),
    Algorithm("hashTable", hash_table, keys_and_queries, LINEAR, 150_000),
    Algorithm("josephus", josephus, count, LINEAR, 1_500_000),
]
