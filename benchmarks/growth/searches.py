"""The peers and inputs of `searches.arr`. A search's bound is its average on these inputs."""

from math import log, sqrt

import numpy as np
from common import (
    LINEAR,
    N_LOG_LOG_N,
    N_LOG_N,
    Algorithm,
    Arguments,
    Bound,
    count,
    integers,
    pattern_and_text,
)
from numba import njit
from numpy.random import Generator

# Each of n primes, of about n log n, is divided by the primes up to its square root.
BY_PRIMES = Bound("n sqrt(n / log n)", lambda n: n * sqrt(n / log(n)))


@njit(cache=True)
def first_match(xs):
    distances = np.empty(len(xs) - 1, np.int64)
    for i in range(len(distances)):
        j = i + 1
        while xs[j] < xs[i]:
            j += 1
        distances[i] = j - i
    return distances


@njit(cache=True)
def leaders(xs):
    found = []
    for i, x in enumerate(xs):
        for j in range(i + 1, len(xs)):
            if xs[j] > x:
                break
        else:
            found.append(x)
    return np.array(found, np.int64)


@njit(cache=True)
def membership(xs, queries):
    found = 0
    for query in queries:
        for x in xs:
            if x == query:
                found += 1
                break
    return found


@njit(cache=True)
def naive_match(needle, text):
    starts = []
    for i in range(len(text) - len(needle) + 1):
        for j in range(len(needle)):
            if needle[j] != text[i + j]:
                break
        else:
            starts.append(i)
    return np.array(starts, np.int64)


@njit(cache=True)
def binary_search(xs, queries):
    answers = np.empty_like(queries)
    for k, query in enumerate(queries):
        lo, hi = 0, len(xs)
        while lo < hi:
            mid = (lo + hi) // 2
            if xs[mid] < query:
                lo = mid + 1
            else:
                hi = mid
        answers[k] = lo
    return answers


@njit(cache=True)
def trial_division(n):
    primes = np.empty(n, np.int64)
    primes[0] = 2
    found, k = 1, 3
    while found < n:
        i = 0
        while primes[i] * primes[i] <= k and k % primes[i]:
            i += 1
        if primes[i] * primes[i] > k:
            primes[found] = k
            found += 1
        k += 2
    return primes


@njit(cache=True)
def sieve(n):
    prime = np.ones(n + 1, np.bool_)
    prime[:2] = False
    p = 2
    while p * p <= n:
        if prime[p]:
            for k in range(p * p, n + 1, p):
                prime[k] = False
        p += 1
    return np.flatnonzero(prime)


@njit(cache=True)
def collatz(n):
    most = 0
    for start in range(1, n + 1):
        k, steps = start, 0
        while k != 1:
            k = k // 2 if k % 2 == 0 else 3 * k + 1
            steps += 1
        most = max(most, steps)
    return most


def greatest_last(n: int, rng: Generator) -> Arguments:
    return (np.append(rng.permutation(n - 1), n),)


def few_values(n: int, rng: Generator) -> Arguments:
    return rng.integers(0, 16, n), rng.integers(0, 16, n)


def sorted_and_queries(n: int, rng: Generator) -> Arguments:
    xs, queries = rng.integers(0, 10**9, (2, n))
    return np.sort(xs), queries


ALGORITHMS = [
    Algorithm("firstMatch", first_match, greatest_last, N_LOG_N, 300_000),
    Algorithm("leaders", leaders, integers, N_LOG_N, 300_000),
    Algorithm("membership", membership, few_values, LINEAR, 300_000),
    Algorithm("naiveMatch", naive_match, pattern_and_text, LINEAR, 700_000),
    Algorithm("binarySearch", binary_search, sorted_and_queries, N_LOG_N, 70_000),
    Algorithm("trialDivision", trial_division, count, BY_PRIMES, 15_000),
    Algorithm("sieve", sieve, count, N_LOG_LOG_N, 2_000_000),
    Algorithm("collatz", collatz, count, N_LOG_N, 30_000),
]
