"""The kernels of `kernels.fut`. Its C is compiled with `-ffast-math`, as parallel Numba is."""

from functools import cache
from pathlib import Path
from typing import Any

from peers import Call
from peers.futhark import Entry, Library


@cache
def library() -> Library:
    return Library(Path(__file__).with_name("kernels.fut"), fast_math=True)


def calls(kernel: str, arguments: list[Any]) -> list[Call]:
    names = [name for name in library().entries if name.partition("_")[0] == kernel]
    return [Entry(library(), name, arguments) for name in names]
