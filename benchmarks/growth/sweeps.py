"""The peers and inputs of `sweeps.arr`. The inputs make a stack or deque grow with the size."""

import numpy as np
from common import LINEAR, N_LOG_N, Algorithm, Arguments, pattern_and_text
from numba import njit
from numpy.random import Generator


@njit(cache=True)
def monotonic_stack(xs):
    stack, answers = np.empty_like(xs), np.empty_like(xs)
    depth = 0
    for i in range(len(xs)):
        while depth and xs[stack[depth - 1]] <= xs[i]:
            depth -= 1
        answers[i] = stack[depth - 1] if depth else -1
        stack[depth] = i
        depth += 1
    return answers


@njit(cache=True)
def largest_rectangle(heights):
    n = len(heights)
    starts, tops = np.empty(n + 1, np.int64), np.empty(n + 1, np.int64)
    best = depth = 0
    for i in range(n + 1):
        start, h = i, heights[i] if i < n else 0
        while depth and tops[depth - 1] >= h:
            depth -= 1
            start = starts[depth]
            best = max(best, tops[depth] * (i - start))
        starts[depth], tops[depth] = start, h
        depth += 1
    return best


@njit(cache=True)
def window_maximum(k, xs):
    deque, answers = np.empty_like(xs), np.empty(len(xs) - k + 1, np.int64)
    front = back = 0
    for i in range(len(xs)):
        while front < back and xs[deque[back - 1]] <= xs[i]:
            back -= 1
        deque[back] = i
        back += 1
        if deque[front] <= i - k:
            front += 1
        if i >= k - 1:
            answers[i - k + 1] = xs[deque[front]]
    return answers


@njit(cache=True)
def merge_intervals(intervals):
    starts, ends = intervals
    lows, highs = np.empty_like(starts), np.empty_like(ends)
    done = 0
    for i in np.argsort(starts):
        if done and starts[i] <= highs[done - 1]:
            highs[done - 1] = max(highs[done - 1], ends[i])
        else:
            lows[done], highs[done] = starts[i], ends[i]
            done += 1
    return lows[:done], highs[:done]


@njit(cache=True)
def chain(points):
    hull = points[:0]
    for px, py in points:
        while len(hull) > 1:
            (ax, ay), (bx, by) = hull[-2], hull[-1]
            if (bx - ax) * (py - ay) - (by - ay) * (px - ax) > 0:
                break
            hull.pop()
        hull.append((px, py))
    return hull[:-1]


@njit(cache=True)
def convex_hull(points):
    xs, ys = points
    ordered = sorted([(xs[i], ys[i]) for i in range(len(xs))])
    hull = chain(ordered) + chain(ordered[::-1])
    return np.array([x for x, _ in hull]), np.array([y for _, y in hull])


@njit(cache=True)
def two_pointers(target, xs):
    lows, highs = np.empty(len(xs) // 2, np.int64), np.empty(len(xs) // 2, np.int64)
    i, j, found = 0, len(xs) - 1, 0
    while i < j:
        total = xs[i] + xs[j]
        if total < target:
            i += 1
        elif total > target:
            j -= 1
        else:
            lows[found], highs[found] = xs[i], xs[j]
            i, j, found = i + 1, j - 1, found + 1
    return lows[:found], highs[:found]


@njit(cache=True)
def brackets(text):
    stack = np.empty_like(text)
    depth = 0
    for i, c in enumerate(text):
        if c > 0:
            stack[depth] = c
            depth += 1
        elif depth and stack[depth - 1] == -c:
            depth -= 1
        else:
            return i
    return len(text)


@njit(cache=True)
def kadane(xs):
    best = ending = 0
    for x in xs:
        ending = max(0, ending + x)
        best = max(best, ending)
    return best


@njit(cache=True)
def run_lengths(xs):
    values, lengths = np.empty_like(xs), np.empty_like(xs)
    start = runs = 0
    while start < len(xs):
        stop = start + 1
        while stop < len(xs) and xs[stop] == xs[start]:
            stop += 1
        values[runs], lengths[runs] = xs[start], stop - start
        start, runs = stop, runs + 1
    return values[:runs], lengths[:runs]


@njit(cache=True)
def kmp(needle, text):
    m = len(needle)
    borders = np.zeros(m, np.int64)
    k = 0
    for i in range(1, m):
        while k and needle[k] != needle[i]:
            k = borders[k - 1]
        if needle[k] == needle[i]:
            k += 1
        borders[i] = k
    starts = []
    k = 0
    for i, c in enumerate(text):
        while k and needle[k] != c:
            k = borders[k - 1]
        if needle[k] == c:
            k += 1
        if k == m:
            starts.append(i + 1 - m)
            k = borders[k - 1]
    return np.array(starts, np.int64)


def rising(n: int, rng: Generator) -> Arguments:
    """With noise, so that elements leave a monotonic stack as well as pile up on it."""
    return (np.arange(n) + rng.integers(0, 20, n),)


def falling(n: int, rng: Generator) -> Arguments:
    return (rising(n, rng)[0][::-1].copy(),)


def width_and_falling(n: int, rng: Generator) -> Arguments:
    return 1 + n // 10, *falling(n, rng)


def intervals(n: int, rng: Generator) -> Arguments:
    starts = rng.integers(0, 10 * n, n)
    return ((starts, starts + rng.integers(0, 15, n)),)


def near_parabola(n: int, rng: Generator) -> Arguments:
    xs = rng.permutation(n)
    return ((xs, xs * xs + rng.integers(0, 10, n)),)


def target_and_distinct(n: int, rng: Generator) -> Arguments:
    xs = np.cumsum(rng.integers(1, 4, n))
    return int(xs[-1]), xs


def nested(n: int, rng: Generator) -> Arguments:
    """Brackets of three kinds, which open more often than they close. The last is wrong."""
    text, unclosed = [], []
    for kind, closes in zip(
        rng.integers(1, 4, n - 1).tolist(), rng.random(n - 1) < 0.4, strict=True
    ):
        if closes and unclosed:
            text.append(-unclosed.pop())
        else:
            text.append(kind)
            unclosed.append(kind)
    return (np.array([*text, -4]),)


def signed(n: int, rng: Generator) -> Arguments:
    return (rng.integers(-100, 100, n),)


def bits(n: int, rng: Generator) -> Arguments:
    return (rng.integers(0, 2, n),)


ALGORITHMS = [
    Algorithm("monotonicStack", monotonic_stack, falling, LINEAR, 500_000),
    Algorithm("largestRectangle", largest_rectangle, rising, LINEAR, 500_000),
    Algorithm("windowMaximum", window_maximum, width_and_falling, LINEAR, 500_000),
    Algorithm("mergeIntervals", merge_intervals, intervals, N_LOG_N, 60_000),
    Algorithm("convexHull", convex_hull, near_parabola, N_LOG_N, 50_000),
    Algorithm("twoPointers", two_pointers, target_and_distinct, LINEAR, 1_200_000),
    Algorithm("brackets", brackets, nested, LINEAR, 1_000_000),
    Algorithm("kadane", kadane, signed, LINEAR, 4_000_000),
    Algorithm("runLengths", run_lengths, bits, LINEAR, 1_000_000),
    Algorithm("kmp", kmp, pattern_and_text, LINEAR, 1_000_000),
]
