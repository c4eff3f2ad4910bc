"""The pieces from which a pass cuts a reduction into parts, and reduces the parts' results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...lang.dtypes import INT, DType
from ...lang.numbers import convert
from ...lang.operands import Atom, Const, Size, Var, as_size
from ...lang.primitives import PRIMITIVES
from ..builder import Builder
from ..nodes import Code, Compute, Loop, Reduction
from ..rewriting import fresh_copy


def unit_of(operation: str, dtype: DType) -> Const:
    """What an associative primitive leaves every operand unchanged by, even a negative zero."""
    unit = PRIMITIVES[operation].unit
    assert unit
    return Const(convert(unit(dtype), dtype), dtype)


def reduction_by(operation: str, value: Atom, unit: Atom | None = None) -> Reduction:
    """By a primitive that commutes."""
    total, left, right, both = (Var("total", value.dtype) for _ in range(4))
    combine: Code = [Compute(both, operation, (left, right))]
    unit = unit or unit_of(operation, value.dtype or INT)
    return Reduction([total], [value], [unit], [left], [right], combine, [both], commutes=True)


def for_a_part(reductions: Sequence[Reduction]) -> list[Reduction]:
    """The same reductions, with results of their own."""
    return [replace(r, results=[Var("part", v.dtype) for v in r.results]) for r in reductions]


def of_parts(reductions: Sequence[Reduction], parts: Mapping[Var, Atom]) -> list[Reduction]:
    """The same reductions, of the value that `parts` has for each result."""
    return [replace(r, values=[parts[v] for v in r.results], factors=()) for r in reductions]


def results_of(reductions: Sequence[Reduction]) -> list[Var]:
    return [result for reduction in reductions for result in reduction.results]


# A loop that must run in order, cut into chunks that need not: for filters and scans.


@dataclass(frozen=True)
class Chunks:
    """Of `length` iterations each. `index` counts them."""

    index: Var
    length: Size

    def each(self, count: Size, before: Code, loop: Loop, after: Code) -> Loop:
        """A map over the first `count` chunks of `loop`, with variables of its own."""
        out, start = Builder(), loop.start + as_size(self.index) * self.length
        stop = out.size("min", start + self.length, loop.stop)
        part = replace(loop, start=start, stop=stop, source=None, covers=self.length)
        out.emit(*before, part, *after)
        return fresh_copy(Loop(self.index, as_size(0), count, out.code, [], False, loop.source))
