"""What all the cores can read, and copy, over as many bytes as a row touches.

The size decides which cache serves them. A copy counts its reads and its writes, and unlike a
kernel it writes to memory that is already mapped.
"""

from functools import partial

import numba
import numpy as np
from inputs import aligned
from numpy import ndarray as Array

from peers import Call


@numba.njit(parallel=True, fastmath=True)
def read_one_stream(xs: Array) -> float:
    total = 0.0
    for i in numba.prange(len(xs)):
        total += xs[i]
    return total


@numba.njit(parallel=True, fastmath=True)
def read_four_streams(a: Array, b: Array, c: Array, d: Array) -> float:
    total = 0.0
    for i in numba.prange(len(d)):
        total += a[i] + b[i] + c[i] + d[i]
    return total


@numba.njit(parallel=True)
def copy(source: Array, target: Array) -> None:
    for i in numba.prange(len(source)):
        target[i] = source[i]


def ones(size: int) -> Array:
    out = aligned((size // 8,), "float64")
    out.fill(1)
    return out


def reads(_: str, arguments: list[int]) -> list[Call]:
    xs = ones(arguments[0])
    return compiled(
        partial(read_one_stream, xs), partial(read_four_streams, *np.array_split(xs, 4))
    )


def copies(_: str, arguments: list[int]) -> list[Call]:
    return compiled(partial(copy, ones(arguments[0] // 2), ones(arguments[0] // 2)))


def compiled(*calls: Call) -> list[Call]:
    for call in calls:
        call()
    return list(calls)
