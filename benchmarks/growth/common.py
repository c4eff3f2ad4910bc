"""What describes an algorithm, and the inputs that several themes use."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isqrt, log
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Arguments = tuple[Any, ...]


@dataclass(frozen=True)
class Bound:
    text: str
    steps: Callable[[int], float]


LINEAR = Bound("n", lambda n: n)
N_LOG_LOG_N = Bound("n log log n", lambda n: n * log(log(n)))
N_LOG_N = Bound("n log n", lambda n: n * log(n))
N_ROOT_N = Bound("n^1.5", lambda n: n**1.5)
QUADRATIC = Bound("n^2", lambda n: n**2)
CUBIC = Bound("n^3", lambda n: n**3)


@dataclass(frozen=True)
class Algorithm:
    """`name` is a definition in the `.arr` file that is named after the peer's module.

    A size counts the input's elements, so elimination on a matrix of n entries takes n^1.5 steps.
    Where the input is one number, the size is how much it asks for. `size` is the larger of the
    two that are timed, and is meant to take the peer 2 to 20 ms.
    """

    name: str
    peer: Callable[..., Any]
    make: Callable[[int, Generator], Arguments]
    bound: Bound
    size: int

    @property
    def path(self) -> Path:
        return Path(__file__).with_name(f"{self.peer.__module__}.arr")

    def arguments(self, size: int) -> Arguments:
        return self.make(size, np.random.default_rng(0))


def count(n: int, rng: Generator) -> Arguments:
    return (n,)


def integers(n: int, rng: Generator) -> Arguments:
    return (rng.integers(0, 10**9, n),)


def two_texts(n: int, rng: Generator) -> Arguments:
    return rng.integers(0, 4, n), rng.integers(0, 4, n + n // 4)


def pattern_and_text(n: int, rng: Generator) -> Arguments:
    """The pattern is the middle tenth of the text."""
    text = rng.integers(0, 2, n)
    return text[n // 2 : n // 2 + n // 10].copy(), text


def sweeps_and_grid(n: int, rng: Generator) -> Arguments:
    return 10, rng.random((isqrt(n), isqrt(n)))


def dominant_matrix(n: int, rng: Generator) -> NDArray[np.float64]:
    """About n entries, with a diagonal so large that there is no need to pivot."""
    side = isqrt(n)
    return rng.random((side, side)) + side * np.eye(side)


def edges(n: int, number: int, rng: Generator) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """About `number` distinct edges among n vertices, in no order, with the lower end first."""
    low, high = np.sort(rng.integers(0, n, (2, number)), axis=0)
    return np.divmod(rng.permutation(np.unique((low * n + high)[low < high])), n)


def weighted_edges(n: int, rng: Generator) -> Arguments:
    low, high = edges(n, 3 * n, rng)
    return n, (low, high, rng.random(len(low)))


def both_ways(low: NDArray[Any], high: NDArray[Any], *labels: NDArray[Any]) -> Arguments:
    """The two arcs of each edge, as sources, targets and labels."""
    return np.append(low, high), np.append(high, low), *(np.tile(label, 2) for label in labels)


def adjacency(n: int, sources: NDArray[np.int64], *columns: NDArray[Any]) -> Arguments:
    """Where each vertex's arcs start, and the columns in the order of their sources."""
    order = np.argsort(sources, kind="stable")
    return np.searchsorted(sources[order], np.arange(n + 1)), *(c[order] for c in columns)
