"""Keeps the combining step of a reduction of whole rows in sight.

Tensor IR has no such reduction: `row_sums` makes folds of it, in which the operator is fused with
the rows. So before that, on Core, it becomes two folds with new arguments:

    reduce i < n: row i         a = fold s from unit, r < n:
                                      op s (reduce i < min block (n - r): row (r + i))
                                b = fold s from a, p < length parts: op s parts[p]

With a `block` of 1 and no `parts`, this means the same. A task runs one step of the first fold,
with all its rows as the block, and the second fold joins the tasks' results.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from ...core_ir.fusion.producer_consumer import Absorbed
from ...core_ir.nodes import (
    Argument,
    Fold,
    Function,
    Input,
    Loop,
    Node,
    Nodes,
    Param,
    Reduce,
    reachable,
)
from ...core_ir.passes.regrouping import chunk_of, combine, partial_origin, reduces_rows
from ...core_ir.rewrite import Bindings, Rewrite, state_like
from ...core_ir.simplify import arrays, build
from ...lang.dtypes import INT
from ...lang.origin import Origin
from ...lang.signature import FlatType, Layout


@dataclass(frozen=True)
class RowReduction:
    """The origins of its two folds, and the positions of its arguments."""

    taking: Origin
    joining: Origin
    block: int
    parts: range


def expose_rows(
    function: Function, chunked: Collection[int], absorbed: Absorbed, found: list[RowReduction]
) -> Function:
    """`chunked` are the positions of such arguments. It adds to `found`."""
    lengths = {size for k in chunked for size in arrays.shape(function.arguments[k].parts[0])[:1]}
    rewrite = _Expose(list(function.arguments), set(reachable(tuple(lengths))), absorbed, found)
    return replace(rewrite.function(function), arguments=tuple(rewrite.arguments))


@dataclass
class _Expose(Rewrite):
    arguments: list[Argument]
    lengths: set[Node]
    absorbed: Absorbed
    found: list[RowReduction]
    made: set[Origin] = field(default_factory=set)

    def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
        if not reduces_rows(loop) or loop.origin in self.made:
            return super().loop(loop, scope)
        behind = reachable((loop.size,))
        if loop.free and not any(n in self.lengths or isinstance(n, Loop) for n in behind):
            return super().loop(loop, scope)  # inside a row, most likely, where it must be quick
        return dict(enumerate(self.all(self._folds(loop), scope)))

    def _folds(self, loop: Reduce) -> Nodes:
        taking = partial_origin(loop, self.absorbed)
        joining, inner = replace(taking), replace(taking)  # origins are told apart by identity
        first = len(self.arguments)
        block = self._argument("block", FlatType(INT, 0))
        parts = [
            self._argument("parts", FlatType(v.dtype, 1 + max(1, v.rank))) for v in loop.values
        ]
        positions = range(first + 1, len(self.arguments))
        self.found.append(RowReduction(taking, joining, first, positions))

        def fold(size: Node, index: Param, firsts: Nodes, rights: Nodes, origin: Origin) -> Nodes:
            state = tuple(map(state_like, loop.lefts, loop.units))
            nexts = combine(loop, state, rights)
            return arrays.results(Fold(size, index, state, firsts, nexts, (), origin))

        r = arrays.loop_index(loop.size)
        self.made.add(inner)
        taken = fold(loop.size, r, loop.units, chunk_of(loop, r, block, inner), taking)
        p = arrays.loop_index(arrays.size(parts[0]))
        others = tuple(  # a scalar comes as a table of one entry, see `drafts`
            arrays.index(part, p) if v.rank else arrays.index(arrays.index(part, p), build.ZERO)
            for part, v in zip(parts, loop.values, strict=True)
        )
        return fold(arrays.size(parts[0]), p, taken, others, joining)

    def _argument(self, name: str, flat_type: FlatType) -> Input:
        self.arguments.append(Argument.of(name, flat_type, Layout()))
        return self.arguments[-1].parts[0]
