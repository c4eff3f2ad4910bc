"""The peers and inputs of `endless.arr`."""

from math import gcd, log, sqrt

import numpy as np
from common import LINEAR, N_LOG_N, Algorithm, Arguments, Bound, count
from numba import njit
from numpy.random import Generator

MODULUS = 2147483647
# Each of n primes, of about n log n, is divided by the odd numbers up to its square root.
BY_ODD_NUMBERS = Bound("n sqrt(n log n)", lambda n: n * sqrt(n * log(n)))


@njit(cache=True)
def rejection_sampling(seed, n):
    xs, ys = np.empty(n), np.empty(n)
    kept = 0
    while kept < n:
        second = seed * 48271 % MODULUS
        x, y = 2 * seed / MODULUS - 1, 2 * second / MODULUS - 1
        seed = second * 48271 % MODULUS
        if x * x + y * y < 1:
            xs[kept], ys[kept] = x, y
            kept += 1
    return xs, ys


@njit(cache=True)
def newton(squares):
    roots = np.empty_like(squares)
    for i, a in enumerate(squares):
        x = a
        while abs(x * x - a) > 1e-12 * a:
            x = (x + a / x) / 2
        roots[i] = x
    return roots


@njit(cache=True)
def prime_stream(n):
    primes = np.empty(n, np.int64)
    primes[0] = 2
    found, k = 1, 3
    while found < n:
        d = 3
        while d * d <= k and k % d:
            d += 2
        if d * d > k:
            primes[found] = k
            found += 1
        k += 2
    return primes


@njit(cache=True)
def triples(n):
    a, b, c = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    found, p, q = 0, 2, 1
    while found < n:
        if (p - q) % 2 and gcd(p, q) == 1:
            a[found], b[found], c[found] = p * p - q * q, 2 * p * q, p * p + q * q
            found += 1
        p, q = (p, q + 1) if q + 1 < p else (p + 1, 1)
    return a, b, c


@njit(cache=True)
def cantor_pairs(n):
    firsts, seconds = np.empty(n, np.int64), np.empty(n, np.int64)
    d = k = 0
    for i in range(n):
        firsts[i], seconds[i] = d - k, k
        d, k = (d, k + 1) if k < d else (d + 1, 0)
    return firsts, seconds


@njit(cache=True)
def harmonic(total):
    terms, reached = 0, 0.0
    while reached < total:
        terms += 1
        reached += 1 / terms
    return terms


@njit(cache=True)
def vigenere(key, text):
    out = np.empty_like(text)
    k = 0
    for i, c in enumerate(text):
        out[i] = (c + key[k]) % 26
        k = k + 1 if k + 1 < len(key) else 0
    return out


def seed_and_count(n: int, rng: Generator) -> Arguments:
    return int(rng.integers(1, MODULUS)), n


def squares(n: int, rng: Generator) -> Arguments:
    return (rng.uniform(1, 100, n),)


def harmonic_number(n: int, rng: Generator) -> Arguments:
    return (log(n) + np.euler_gamma,)


def key_and_text(n: int, rng: Generator) -> Arguments:
    return rng.integers(0, 26, 7), rng.integers(0, 26, n)


ALGORITHMS = [
    Algorithm("rejectionSampling", rejection_sampling, seed_and_count, LINEAR, 400_000),
    Algorithm("newton", newton, squares, LINEAR, 200_000),
    Algorithm("primeStream", prime_stream, count, BY_ODD_NUMBERS, 10_000),
    Algorithm("triples", triples, count, N_LOG_N, 120_000),
    Algorithm("cantorPairs", cantor_pairs, count, LINEAR, 2_000_000),
    Algorithm("harmonic", harmonic, harmonic_number, LINEAR, 4_000_000),
    Algorithm("vigenere", vigenere, key_and_text, LINEAR, 2_000_000),
]
