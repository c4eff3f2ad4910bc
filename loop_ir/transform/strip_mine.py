"""Strip mining: a loop becomes a loop over strips of its iterations.

    total = loop i < n: x[i]          loop k < strips: partials[k] := loop i in strip k: x[i]
                                      total = loop k < strips: partials[k]

Strips in order are always right. They may run at once unless the loop `is_sequential`. Threads, a
GPU's blocks, bands of rows, blocks of a summation tree and chunks of a filter are all such strips.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...lang.dtypes import INT
from ...lang.operands import Atom, Const, Size, Var, as_size
from ..analysis.queries import read_in, walk
from ..builder import Builder
from ..nodes import (
    Address,
    AddressOf,
    Arithmetic,
    Code,
    Compute,
    Load,
    Loop,
    Monoid,
    Reduction,
    Store,
)
from ..rewriting import deep_copy, substituted


def strip(out: Builder, loop: Loop, number: Size, length: Size | int) -> Loop:
    """The loop over one strip. Its reductions have results of their own."""
    start = loop.start + number * length
    stop = out.size("min", start + length, loop.stop)
    return replace(with_own_results(loop), start=start, stop=stop)


def with_own_results(loop: Loop) -> Loop:
    own = [replace(r, results=[Var("part", v.dtype) for v in r.results]) for r in loop.reductions]
    return replace(loop, reductions=own)


def of_parts(reductions: Sequence[Reduction], parts: Sequence[Atom]) -> list[Reduction]:
    """The same reductions, of the partial results of strips."""
    supply = iter(parts)
    return [replace(r, values=[next(supply) for _ in r.results], factors=()) for r in reductions]


@dataclass(frozen=True)
class Partials:
    """Where strips leave their results: an array for each of `loop`'s."""

    loop: Loop
    arrays: Sequence[Var]

    def store(self, values: Sequence[Atom], offset: Size) -> Code:
        return [Store(Address(a, offset), x) for a, x in zip(self.arrays, values, strict=True)]

    def load(self, out: Builder, offset: Size) -> list[Var]:
        pairs = zip(self.arrays, self.loop.results, strict=True)
        return [out.load(array, offset, result.dtype) for array, result in pairs]

    def combination(self, count: Size, first: Size | int = 0, stride: Size | int = 1) -> Loop:
        """The loop that gives the whole results."""
        out, index = Builder(), Var("strip", INT)
        totals = of_parts(self.loop.reductions, self.load(out, as_size(index) * stride + first))
        return Loop(index, as_size(0), count, out.code, totals, is_sequential=False)


def combine_into(out: Builder, loop: Loop, lefts: Sequence[Atom], rights: Sequence[Atom]) -> None:
    """Sets the results of a loop's reductions from two lists like them."""
    sides = (of_parts(loop.reductions, side) for side in (lefts, rights))
    for left, right in zip(*sides, strict=True):
        out.combine(left.monoid, left.results, left.values, right.values)


def by_primitive(operation: str, unit: Const) -> Monoid:
    """Of a primitive that commutes."""
    left, right, both = (Var("total", unit.dtype) for _ in range(3))
    combine: Code = [Compute(both, operation, (left, right))]
    return Monoid([unit], [left], [right], combine, [both], True, [operation])


def reduction_by(operation: str, value: Atom, unit: Const) -> Reduction:
    return Reduction([Var("total", value.dtype)], [value], by_primitive(operation, unit), [unit])


def from_zero(loop: Loop, start: Size, count: Size) -> Loop:
    """A copy that runs `count` iterations from `start`, and whose own index counts from 0."""
    copy, index = deep_copy(loop), Var(loop.index.name, INT)
    known = {loop.index: start + as_size(index)}
    for s in walk(copy.body):
        if isinstance(s, Load | Store | AddressOf):
            s.address = replace(s.address, offset=substituted(s.address.affine, known))
        elif isinstance(s, Arithmetic):
            s.value = substituted(s.value, known)
        elif isinstance(s, Loop):
            s.start, s.stop = substituted(s.start, known), substituted(s.stop, known)
    if loop.index in read_in([copy]):
        copy.body.insert(0, Arithmetic(loop.index, known[loop.index]))
    return replace(copy, index=index, start=as_size(0), stop=count)
