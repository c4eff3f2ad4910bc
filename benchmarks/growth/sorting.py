"""The peers and inputs of `sorting.arr`. The bounds of quicksort and quickselect are averages."""

import numpy as np
from common import LINEAR, N_LOG_N, QUADRATIC, Algorithm, Arguments, integers
from numba import njit
from numpy.random import Generator


@njit(cache=True)
def merge_into(out, xs, ys):
    i = j = 0
    for k in range(len(out)):
        if j == len(ys) or (i < len(xs) and xs[i] <= ys[j]):
            out[k] = xs[i]
            i += 1
        else:
            out[k] = ys[j]
            j += 1


@njit(cache=True)
def merge(xs, ys):
    out = np.empty(len(xs) + len(ys), np.int64)
    merge_into(out, xs, ys)
    return out


@njit(cache=True)
def merge_sort(xs):
    runs, out = xs.copy(), np.empty_like(xs)
    width = 1
    while width < len(xs):
        for start in range(0, len(xs), 2 * width):
            middle, stop = start + width, start + 2 * width
            merge_into(out[start:stop], runs[start:middle], runs[middle:stop])
        runs, out = out, runs
        width *= 2
    return runs


@njit(cache=True)
def insertion_sort(xs):
    ys = xs.copy()
    for end in range(1, len(ys)):
        i, x = end, ys[end]
        while i > 0 and x < ys[i - 1]:
            ys[i] = ys[i - 1]
            i -= 1
        ys[i] = x
    return ys


@njit(cache=True)
def insertion_swaps(xs):
    ys = xs.copy()
    for end in range(1, len(ys)):
        i = end
        while i > 0 and ys[i] < ys[i - 1]:
            ys[i], ys[i - 1] = ys[i - 1], ys[i]
            i -= 1
    return ys


@njit(cache=True)
def quicksort(xs):
    ys = xs.copy()
    ranges = [(0, len(ys) - 1)]
    while ranges:
        lo, hi = ranges.pop()
        if lo >= hi:
            continue
        pivot, p = ys[hi], lo
        for j in range(lo, hi):
            if ys[j] < pivot:
                ys[p], ys[j] = ys[j], ys[p]
                p += 1
        ys[p], ys[hi] = ys[hi], ys[p]
        ranges.append((p + 1, hi))
        ranges.append((lo, p - 1))
    return ys


@njit(cache=True)
def quickselect(k, xs):
    """The partition is stable, as Arr's is, so that both meet the same pivots."""
    ys, spare = xs.copy(), np.empty_like(xs)
    while True:
        pivot = ys[0]
        smaller = rest = 0
        for y in ys[1:]:
            if y < pivot:
                ys[smaller] = y
                smaller += 1
            else:
                spare[rest] = y
                rest += 1
        if k == smaller:
            return pivot
        if k < smaller:
            ys = ys[:smaller]
        else:
            k, ys, spare = k - smaller - 1, spare[:rest], ys


@njit(cache=True)
def counting_sort(limit, xs):
    counts = np.zeros(limit, np.int64)
    for x in xs:
        counts[x] += 1
    out = np.empty_like(xs)
    start = 0
    for x in range(limit):
        out[start : start + counts[x]] = x
        start += counts[x]
    return out


@njit(cache=True)
def fisher_yates(draws, xs):
    ys = xs.copy()
    for i in range(len(ys) - 1, 0, -1):
        j = int(draws[i] * (i + 1))
        ys[i], ys[j] = ys[j], ys[i]
    return ys


def two_sorted(n: int, rng: Generator) -> Arguments:
    return tuple(np.sort(rng.integers(0, 10**9, (2, n))))


def middle_and_integers(n: int, rng: Generator) -> Arguments:
    return n // 2, *integers(n, rng)


def limit_and_keys(n: int, rng: Generator) -> Arguments:
    return n // 4, rng.integers(0, n // 4, n)


def draws_and_identity(n: int, rng: Generator) -> Arguments:
    return rng.random(n), np.arange(n)


ALGORITHMS = [
    Algorithm("merge", merge, two_sorted, LINEAR, 500_000),
    Algorithm("mergeSort", merge_sort, integers, N_LOG_N, 60_000),
    Algorithm("insertionSort", insertion_sort, integers, QUADRATIC, 5000),
    Algorithm("insertionSwaps", insertion_swaps, integers, QUADRATIC, 4000),
    Algorithm("quicksort", quicksort, integers, N_LOG_N, 70_000),
    Algorithm("quickselect", quickselect, middle_and_integers, LINEAR, 500_000),
    Algorithm("countingSort", counting_sort, limit_and_keys, LINEAR, 800_000),
    Algorithm("fisherYates", fisher_yates, draws_and_identity, LINEAR, 800_000),
]
