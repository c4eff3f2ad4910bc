"""Every algorithm, and the check of its answers against its peer's."""

from collections.abc import Iterator
from typing import Any

import dynamic
import endless
import graphs
import heaps
import numerical
import numpy as np
import searches
import slices
import sorting
import structures
import sweeps
import tables
from common import Algorithm

import arrlang

THEMES = [
    graphs,
    heaps,
    structures,
    dynamic,
    tables,
    slices,
    sweeps,
    sorting,
    numerical,
    searches,
    endless,
]
ALGORITHMS: list[Algorithm] = [algorithm for theme in THEMES for algorithm in theme.ALGORITHMS]
SMALL_SIZES = (10, 37, 200)


def load(algorithm: Algorithm) -> arrlang.Function:
    """Exports the one definition, so that only errors of syntax or type can come from others."""
    source = algorithm.path.read_text(encoding="utf-8")
    # The header shares a line with the file's opening comment, so errors keep their line numbers.
    return arrlang.compile(f"module Main ({algorithm.name}) where {source}")[algorithm.name]


def arrays(answer: Any) -> Iterator[np.ndarray]:
    if isinstance(answer, tuple):
        for field in answer:
            yield from arrays(field)
    else:
        yield np.asarray(answer)


def compare(ours: Any, theirs: Any) -> None:
    for actual, expected in zip(arrays(ours), arrays(theirs), strict=True):
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(actual, expected, rtol=1e-8, atol=1e-12, strict=True)
        else:
            np.testing.assert_array_equal(actual, expected, strict=True)


def check(algorithm: Algorithm) -> arrlang.Function:
    """Arr's function, once it has agreed with the peer at the small sizes."""
    function = load(algorithm)
    for size in SMALL_SIZES:
        arguments = algorithm.arguments(size)
        compare(function(*arguments), algorithm.peer(*arguments))
    return function
